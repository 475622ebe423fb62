package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/durable"
)

// contents returns the files of the folder "data".
func contents(files vfs.FS) map[string]string {
	all := map[string]string{"data/" + formatFile: format}
	for _, dir := range []string{"data/" + logFolder, "data/" + pagesFolder} {
		for _, name := range must(files.List(dir)) {
			all[dir+"/"+name] = must(durable.Read(files, dir+"/"+name))
		}
	}
	return all
}

func folderOf(all map[string]string) vfs.FS {
	files := vfs.NewMem()
	for name, text := range all {
		check(files.MkdirAll(files.PathDir(name), 0o700))
		check(durable.Write(files, name, strings.NewReader(text)))
	}
	return files
}

// Whichever file of the log is removed, cut or changed, the folder opens with every commit or is refused with its rows intact.
func TestDamagedLogLosesNothingSilently(t *testing.T) {
	const rows = 120
	opts := testOptions(Options{TailRows: 32, NoUpkeep: true})
	for start := range int64(3) { // each start moves the commits of the last into a file that the manifest names
		e := must(Open("data", opts))
		create(e)
		for id := 40 * start; id < 40*start+40; id += 10 {
			atomically(e, func(c client) { c.load(id, id+10) })
		}
		check(e.Settle(ctx))
		if start == 1 { // Pebble turns to another write-ahead file, and keeps this one for reuse
			check(e.log.Flush())
		}
		check(e.Close())
	}
	sound := contents(opts.FS)
	opts.Bootstrap = nil
	refused := 0
	try := func(what string, damage func(all map[string]string)) {
		all := maps.Clone(sound)
		damage(all)
		opts.FS = folderOf(all)
		e, err := Open("data", opts)
		if err == nil {
			if atomically(e, func(c client) { err = e.Check(ctx); equal(t, c.view().Rows(), rows) }); err != nil {
				t.Errorf("%s: %v", what, err)
			}
			check(e.Close())
			return
		}
		refused++
		after := contents(opts.FS)
		for name, text := range all {
			if (strings.HasSuffix(name, ".sst") || strings.HasSuffix(name, ".pages")) && after[name] != text {
				t.Errorf("%s: %s is lost, and the error is %v", what, name, err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sound)) {
		text := sound[name]
		if !strings.HasPrefix(name, "data/"+logFolder) {
			continue
		}
		try("no "+name, func(all map[string]string) { delete(all, name) })
		for at := len(text) - 1; at >= 0; at -= 1 + (len(text)-at)*2 {
			try(fmt.Sprint(name, " cut at ", at), func(all map[string]string) { all[name] = text[:at] })
			try(fmt.Sprint(name, " changed at ", at), func(all map[string]string) { all[name] = text[:at] + string([]byte{text[at] ^ 1}) + text[at+1:] })
		}
	}
	equal(t, refused > 20, true)
}
