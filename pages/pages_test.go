package pages

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"vorodb/internal/sqlerr"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openStore(t testing.TB, fs vfs.FS, dir string, cachePages int) *Store {
	s := must(Open(fs, dir, int64(cachePages)*Size))
	t.Cleanup(func() { s.Close() })
	return s
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(b))
	return b
}

func write(s *Store, data []byte) (*File, error) {
	w := s.Create()
	for piece := range slices.Chunk(data, 5000) {
		_, _ = w.Write(piece)
	}
	return w.Finish()
}

func rawBytes(fs vfs.FS, name string) []byte { return must(io.ReadAll(must(fs.Open(name)))) }

func setRawBytes(fs vfs.FS, name string, b []byte) {
	f := must(fs.Create(name, vfs.WriteCategoryUnspecified))
	must(f.Write(slices.Clone(b)))
	f.Close()
}

func TestConcurrentReadsSeeWhatWasWritten(t *testing.T) {
	data := randomBytes(300*Size - 17)
	for _, cachePages := range []int{0, 8, 100, 1000} {
		s := openStore(t, vfs.NewMem(), "pages", cachePages)
		f := must(write(s, data))
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 1000 {
					offset := random.IntN(len(data))
					length := min(random.IntN(1<<random.IntN(18)), len(data)-offset)
					if got := must(f.ReadAt(nil, int64(offset), length)); !bytes.Equal(got, data[offset:][:length]) {
						t.Errorf("cache of %d pages: wrong %d bytes at %d", cachePages, length, offset)
					}
				}
			})
		}
		readers.Wait()
		if f.Release(); s.Stats().CachedBytes != 0 || s.Stats().OpenFiles != 0 {
			t.Errorf("after the last release: %+v", s.Stats())
		}
	}
}

func TestAlignment(t *testing.T) {
	w := openStore(t, vfs.NewMem(), "pages", 8).Create()
	first := w.Align()
	must(w.Write([]byte("a")))
	w.Pad(64)
	must(w.Write([]byte("b")))
	second := w.Align()
	must(w.Write([]byte("c")))
	f := must(w.Finish())
	b := must(f.Read(nil, 0, 2))
	if first != 0 || second != 1 || f.Pages() != 2 || string([]byte{b[0], b[1], b[64], b[Size]}) != "a\x00bc" {
		t.Errorf("pages %d and %d of %d", first, second, f.Pages())
	}
	if got := must(f.ReadUncached(nil, Size, 2)); string(got) != "c\x00" {
		t.Errorf("uncached read gives %q", got)
	}
	for _, bad := range [][2]int{{-1, 1}, {0, -1}, {1, 2}, {2, 1}} {
		if _, err := f.Read(nil, bad[0], bad[1]); !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("Read%v: %v", bad, err)
		}
	}
}

// Values that straddle pages, and scans of the same pages, must not need a cache of twice the size.
func TestCacheEndsUpHoldingEverything(t *testing.T) {
	const pages, valueSize = 2000, 3136
	s := openStore(t, vfs.NewMem(), "pages", pages*5/4)
	f := must(write(s, make([]byte, pages*Size)))
	pass := func() int64 {
		before := s.Stats().PagesRead
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(pages * Size / valueSize) {
			must(f.ReadAt(nil, int64(i)*valueSize, valueSize))
		}
		for first := 0; first < pages; first += 100 {
			must(f.Read(nil, first, 100))
		}
		return s.Stats().PagesRead - before
	}
	pass()
	if pass(); pass() != 0 {
		t.Errorf("a third pass read the disk: %+v", s.Stats())
	}
	if n := testing.AllocsPerRun(100, func() { must(f.Read(nil, 7, 1)) }); n != 0 {
		t.Errorf("a hit allocates %v times", n)
	}
}

func TestBurstOfMissesStaysNearTheCacheSize(t *testing.T) {
	const cachePages = 256
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that ristretto's goroutine falls behind
	s := openStore(t, vfs.NewMem(), "pages", cachePages)
	f := must(write(s, make([]byte, 10*cachePages*Size)))
	for page := range f.Pages() {
		must(f.Read(nil, page, 1))
		if held := s.Stats().CachedBytes; held > cachePages*Size*11/10 {
			t.Fatalf("%d pages are held after %d reads", held/Size, page)
		}
	}
}

func TestCounter(t *testing.T) {
	s := openStore(t, vfs.NewMem(), "pages", 1000)
	f, other := must(write(s, make([]byte, 100*Size))), must(write(s, make([]byte, 100*Size)))
	var c Counter
	for i, step := range []struct {
		file         *File
		first, count int
		restart      bool
		want         [4]int64 // random, sequential, hits, misses
	}{
		{f, 10, 10, false, [4]int64{1, 9, 0, 10}},
		{f, 20, 5, false, [4]int64{1, 14, 0, 15}},     // goes on from the last
		{f, 12, 2, false, [4]int64{1, 14, 0, 15}},     // counted already
		{other, 25, 5, false, [4]int64{2, 18, 0, 20}}, // another file
		{f, 23, 6, false, [4]int64{3, 21, 0, 24}},     // only its last four are new
		{f, 10, 10, true, [4]int64{4, 30, 10, 24}},
	} {
		if step.restart {
			c.Restart()
		}
		must(step.file.Read(&c, step.first, step.count))
		if got := [4]int64{c.Random, c.Sequential, c.Hits, c.Misses}; got != step.want {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
}

func TestDamagedPageIsNamedAndSparesItsNeighbours(t *testing.T) {
	fs := vfs.NewMem()
	s := openStore(t, fs, "pages", 100)
	must(write(s, randomBytes(5*Size))).Release()
	raw := rawBytes(fs, s.path(1))
	raw[3*Size+99] ^= 1
	setRawBytes(fs, s.path(1), raw)
	f := must(s.Open(1))
	must(f.Read(nil, 2, 1))
	_, err := f.Read(nil, 2, 2)
	for _, err := range []error{err, f.Verify()} {
		if !sqlerr.Is(err, sqlerr.DataCorrupted) || err.Error() != `invalid page 3 in file "00000001.pages"` {
			t.Errorf("got %v", err)
		}
	}
	setRawBytes(fs, s.path(2), raw)
	if _, err := s.Open(2); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("a file under another's name: %v", err)
	}
}

func TestLifeOfAFile(t *testing.T) {
	dir := t.TempDir() + "/pages"
	s := openStore(t, vfs.Default, dir, 8)
	kept, dropped, stray := must(write(s, nil)), must(write(s, []byte("x"))), must(write(s, nil))
	s.Create().Abort()
	if info := must(os.Stat(s.path(dropped.ID()))); info.Size() != dropped.Bytes() || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("size %d, mode %v", info.Size(), info.Mode())
	}
	dropped.MarkObsolete()
	must(s.Open(dropped.ID())).Release()
	if b := must(dropped.ReadUncached(nil, 0, 1)); string(b) != "x" {
		t.Errorf("an obsolete file that is still held gives %q", b)
	}
	dropped.Release()
	stray.Release()
	if ids := must(s.List()); len(ids) != 2 {
		t.Errorf("the folder holds %v", ids)
	}
	s.Close()
	s = openStore(t, vfs.Default, dir, 8)
	if err := s.Sweep(map[ID]bool{kept.ID(): true}); err != nil || !slices.Equal(must(s.List()), []ID{kept.ID()}) {
		t.Errorf("Sweep leaves %v, %v", must(s.List()), err)
	}
	if id := must(write(s, nil)).ID(); id <= stray.ID() {
		t.Errorf("id %d is used again", id)
	}
}

// Each operation fails in turn. Finish must report it, or else the file must survive a power cut.
func TestFullDisk(t *testing.T) {
	data := randomBytes(70 * Size)
	for failAt := 1; ; failAt++ {
		disk, left := vfs.NewCrashableMem(), -1
		s := openStore(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(errorfs.Op) error {
			if left--; left == 0 {
				return syscall.ENOSPC
			}
			return nil
		})), "pages", 8)
		left = failAt
		f, err := write(s, data)
		if err != nil {
			if ids := must(disk.List("pages")); !sqlerr.Is(err, sqlerr.DiskFull) || !errors.Is(err, syscall.ENOSPC) || len(ids) > 0 {
				t.Fatalf("operation %d: %v, leaving %v", failAt, err, ids)
			}
			continue
		}
		after := must(openStore(t, disk.CrashClone(vfs.CrashCloneCfg{}), "pages", 8).Open(f.ID()))
		if !bytes.Equal(must(after.Read(nil, 0, after.Pages())), data) || failAt < 5 {
			t.Fatalf("operation %d: the file is not durable", failAt)
		}
		if left > 0 {
			return
		}
	}
}

// FuzzDamage overwrites and cuts a file. Whatever is then read must be what was written, or XX001.
func FuzzDamage(f *testing.F) {
	const size = 2*Size + 2*sumSize + footerSize
	for _, at := range []int{0, Size, 2 * Size, size - footerSize, size - 1} {
		f.Add(uint16(at), []byte{0xaa}, uint16(size))
	}
	f.Add(uint16(0), []byte{}, uint16(Size+sumSize+footerSize))
	f.Add(uint16(0), []byte{}, uint16(3))
	data := randomBytes(2 * Size)
	f.Fuzz(func(t *testing.T, at uint16, patch []byte, length uint16) {
		fs := vfs.NewMem()
		s := openStore(t, fs, "pages", 8)
		must(write(s, data)).Release()
		raw := rawBytes(fs, s.path(1))
		copy(raw[int(at)%size:], patch)
		setRawBytes(fs, s.path(1), raw[:min(int(length), size)])
		file, err := s.Open(1)
		var got []byte
		if err == nil {
			got, err = file.Read(nil, 0, 2)
		}
		if !bytes.Equal(got, data) && (!sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), "00000001.pages")) {
			t.Errorf("wrong bytes, with error %v", err)
		}
	})
}

func BenchmarkHit(b *testing.B) {
	const pages = 4096
	f := must(write(openStore(b, vfs.NewMem(), "pages", 2*pages), make([]byte, pages*Size)))
	for page := 0; b.Loop(); page = (page + 1021) % pages {
		must(f.ReadAt(nil, int64(page)*Size+64, 240))
	}
}
