package engine

import (
	"compress/gzip"
	"flag"
	"math/rand/v2"
	"os"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "write testdata/format1.tar.gz anew, which is wrong once format 1 is released")

// The folder has a segment with deleted rows, one with gaps, a tail, every kind of index and a used sequence.
func TestFormat1(t *testing.T) {
	const name = "testdata/format1.tar.gz"
	deleted := func(id int64) bool { return id < 200 && id%3 == 0 || id == 250 }
	if *rewrite {
		e := open(t, Options{TailRows: 128, NoUpkeep: true})
		for _, batch := range [][2]int64{{0, 200}, {200, 300}, {300, 310}} {
			atomically(e, func(c client) { c.load(batch[0], batch[1]) })
			atomically(e, func(c client) {
				for id := batch[0]; id < batch[1]; id++ {
					if deleted(id) {
						check(c.delete(id))
					}
				}
				must(c.NextValue(serialDef))
			})
			check(e.Settle(ctx))
		}
		file := must(os.Create(name))
		packer := gzip.NewWriter(file)
		check(e.Backup(ctx, packer))
		check(packer.Close())
		check(file.Close())
	}
	var want model
	for id := range int64(310) {
		if !deleted(id) {
			want = want.with(item(id, 0))
		}
	}
	file := must(os.Open(name))
	defer file.Close()
	atomically(open(t, Options{FS: unpack(must(gzip.NewReader(file)))}), func(c client) {
		verify(t, rand.New(rand.NewPCG(1, 1)), c.view(), want)
		equal(t, must(c.NextValue(serialDef)), 4)
	})
}
