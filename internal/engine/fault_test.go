package engine

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
)

var faults = flag.Int("faults", 100, "how many power cuts and IO errors TestFaults simulates")

// disk is a file system that meets one fault, at a chosen write or sync.
type disk struct {
	*vfs.MemFS
	kind faultKind
	rand *rand.Rand

	mu        sync.Mutex
	countdown int
	survivor  *vfs.MemFS // what is left after a power cut
	// outcomes are what the table may hold after a restart: the last acknowledged commit, and any attempted since.
	outcomes []model
	lastUsed int64 // the last sequence value that an acknowledged commit used
}

type faultKind int

const (
	powerCut faultKind = iota
	passingError
	fullDisk
	faultKinds
)

func (d *disk) inject(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() == errorfs.OpIsRead && d.kind != passingError {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch d.countdown--; {
	case d.countdown == 0 && d.kind == powerCut:
		d.cut()
	case d.countdown == 0 && d.kind == passingError:
		return syscall.EIO
	case d.countdown <= 0 && d.kind == fullDisk:
		return syscall.ENOSPC
	}
	return nil
}

func (d *disk) cut() {
	if d.survivor == nil {
		d.survivor = d.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * d.rand.IntN(3), RNG: d.rand})
	}
}

// record runs f unless the power is off.
func (d *disk) record(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.survivor == nil {
		f()
	}
}

func (d *disk) struck() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.countdown <= 0
}

// ioErrors are the SQLSTATEs of a failed operation on a file, the taking of the folder's lock included.
var ioErrors = []sqlerr.Code{sqlerr.IOError, sqlerr.DiskFull, sqlerr.ObjectInUse}

// survive runs f, which may panic with an IO error and nothing else.
func survive(f func()) {
	defer func() {
		r := recover()
		if err, _ := r.(error); r != nil && (err == nil || !slices.Contains(ioErrors, sqlerr.From(err).Code)) {
			panic(r)
		}
	}()
	f()
}

// run opens the folder and writes to it until a little after the fault, which may also strike during recovery.
func (d *disk) run(w *workload, opts Options, committed model) {
	opts.FS = errorfs.Wrap(d.MemFS, errorfs.InjectorFunc(d.inject))
	d.outcomes, w.engine = []model{committed}, nil
	survive(func() {
		w.engine = must(Open("data", opts))
		create(w.engine)
	})
	for after := 0; w.engine != nil && w.engine.Catalog().Table(items) != nil && w.engine.Err() == nil && after < 3; {
		survive(func() {
			c, m := w.transaction(committed)
			defer c.close()
			used := must(c.NextValue(serialDef))
			d.record(func() { d.outcomes = append(d.outcomes, m) })
			c.commit()
			committed = m
			d.record(func() { d.outcomes, d.lastUsed = []model{m}, used })
			if w.IntN(5) == 0 {
				check(w.engine.Settle(ctx))
			}
		})
		if d.struck() {
			after++
		}
	}
	if w.engine != nil {
		_ = w.engine.Close() // it reports the fault again
	}
	d.record(d.cut)
}

// After any fault, every acknowledged commit is there, none is there in part, and indexes agree with the table.
func TestFaults(t *testing.T) {
	const faultsPerFolder = 10
	for seed := range uint64(*faults / faultsPerFolder) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			w, files := &workload{Rand: r}, vfs.NewCrashableMem()
			opts := testOptions(Options{TailRows: 4 << r.IntN(4), NoUpkeep: seed%2 == 0})
			var committed model
			for range faultsPerFolder {
				d := &disk{MemFS: files, kind: faultKind(r.IntN(int(faultKinds))), countdown: 1 + r.IntN(300), rand: rand.New(rand.NewPCG(r.Uint64(), 0))}
				d.run(w, opts, committed)
				files = d.survivor.CrashClone(vfs.CrashCloneCfg{}) // the next round recovers too
				opts.FS = d.survivor
				committed = d.verify(t, r, must(Open("data", opts)))
			}
		})
	}
}

// verify returns the outcome that a recovered engine holds, and closes that.
func (d *disk) verify(t *testing.T, r *rand.Rand, e *Engine) model {
	defer e.Close()
	create(e)
	c := begin(e, ReadCommitted)
	defer c.close()
	_, rows := scan(c.view(), nil)
	i := slices.IndexFunc(d.outcomes, func(m model) bool {
		return slices.EqualFunc(m.rows, rows, sameRow) && len(c.view().Def().Columns) == len(itemsDef.Columns)+len(m.extra)
	})
	if i < 0 {
		t.Fatalf("after fault %d the table holds\n%s\nand the last commit left\n%s", d.kind, describe(rows), describe(d.outcomes[0].rows))
	}
	verify(t, r, c.view(), d.outcomes[i])
	if next := must(c.NextValue(serialDef)); next <= d.lastUsed {
		t.Fatalf("the sequence gives %d after %d", next, d.lastUsed)
	}
	check(e.Check(ctx))
	return d.outcomes[i]
}

// If the power is cut while Pebble turns to a new manifest, then whichever unsynced names survive, the folder opens.
func TestLogSurvivesACutAtItsMarker(t *testing.T) {
	files := vfs.NewCrashableMem()
	check(must(Open("data", testOptions(Options{FS: files}))).Close())
	var mu sync.Mutex
	var survivors []*vfs.MemFS
	marked := false // whether the last operation made a marker
	cut := errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		for seed := uint64(0); marked && seed < 16; seed++ {
			survivors = append(survivors, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(seed, 0))}))
		}
		marked = op.Kind == errorfs.OpCreate && strings.Contains(op.Path, "marker.")
		return nil
	})
	check(must(Open("data", testOptions(Options{FS: errorfs.Wrap(files, cut)}))).Close())
	equal(t, len(survivors) > 0, true)
	for _, survivor := range survivors {
		check(must(Open("data", testOptions(Options{FS: survivor}))).Close())
	}
}

// onDisk makes a real folder with 100 items, all in files, and returns the file of each shelf.
func onDisk(t *testing.T) (dir string, opts Options, files map[OID]string) {
	dir, opts, files = t.TempDir(), testOptions(Options{FS: vfs.Default, TailRows: 64, NoUpkeep: true}), map[OID]string{}
	e := must(Open(dir, opts))
	create(e)
	atomically(e, func(c client) { c.load(0, 100) })
	for _, sh := range e.published.Load().store(items).shelves {
		files[sh.index] = filepath.Join(dir, pagesFolder, sh.parts[0].id.String())
	}
	check(e.Close())
	return dir, opts, files
}

func flipByte(name string, offset int) {
	data := must(os.ReadFile(name))
	data[(offset+len(data))%len(data)] ^= 1
	check(os.WriteFile(name, data, 0o600))
}

func TestDamagedTableIsReported(t *testing.T) {
	dir, opts, files := onDisk(t)
	flipByte(files[0], 0)
	e := must(Open(dir, opts))
	defer e.Close()
	err := e.Check(ctx)
	wantCode(t, err, sqlerr.DataCorrupted)
	equal(t, err.Error(), fmt.Sprintf(`table "items": invalid page 0 in file %q`, filepath.Base(files[0])))
	wantCode(t, e.Backup(ctx, io.Discard), sqlerr.DataCorrupted)
	atomically(e, func(c client) { check(c.Truncate(ctx, items)) })
	equal(t, e.Check(ctx), nil)
}

func TestDamagedIndexCanBeRebuilt(t *testing.T) {
	dir, opts, files := onDisk(t)
	flipByte(files[byVec], -1)
	check(os.Remove(files[byID]))
	e := must(Open(dir, opts))
	defer e.Close()
	atomically(e, func(c client) {
		wantCode(t, c.insert(item(5, 0)), sqlerr.DataCorrupted)
		_, err := c.view().Nearest(ctx, &Search{Index: byVec, Query: make([]float32, dims), K: 1}, nil)
		wantCode(t, err, sqlerr.DataCorrupted)
		check(errors.Join(c.BuildIndex(ctx, indexDefs[0], false), c.BuildIndex(ctx, indexDefs[3], false)))
	})
	equal(t, e.Check(ctx), nil)
}

// Were the id of a missing file given out again, the damaged index would take another's file for its own.
func TestMissingFileKeepsItsID(t *testing.T) {
	dir, opts, files := onDisk(t)
	table := files[0]
	delete(files, 0)
	for _, name := range must(filepath.Glob(filepath.Join(dir, pagesFolder, "*"))) {
		if name != table {
			check(os.Remove(name))
		}
	}
	e := must(Open(dir, opts))
	defer e.Close()
	for _, index := range indexDefs {
		atomically(e, func(c client) { check(c.BuildIndex(ctx, index, false)) })
	}
	for _, name := range files {
		_, err := os.Stat(name)
		equal(t, errors.Is(err, os.ErrNotExist), true)
	}
	equal(t, e.Check(ctx), nil)
}

func TestObjectThatCannotBeStoredFailsOnlyItsCommit(t *testing.T) {
	e := open(t, Options{})
	c := begin(e, ReadCommitted)
	defer c.close()
	c.Put(&catalog.Role{Header: catalog.Header{OID: serial + 1, Name: "late"}, ValidUntil: time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)})
	equal(t, c.Commit(ctx) == nil, false)
	equal(t, e.Err(), nil)
}

func TestFolderIsGuarded(t *testing.T) {
	dir, opts, files := onDisk(t)
	check(os.Chmod(dir, 0o755))
	e := must(Open(dir, opts))
	equal(t, must(os.Stat(dir)).Mode().Perm(), 0o700)
	_, err := Open(dir, opts)
	wantCode(t, err, sqlerr.ObjectInUse)
	check(e.Close())

	check(os.RemoveAll(filepath.Join(dir, logFolder)))
	_, err = Open(dir, opts)
	wantCode(t, err, sqlerr.DataCorrupted)
	must(os.Stat(files[0]))

	later := t.TempDir()
	check(os.WriteFile(filepath.Join(later, formatFile), []byte("vorodb 2\n"), 0o600))
	_, err = Open(later, opts)
	wantCode(t, err, sqlerr.ObjectNotInPrerequisiteState)
	equal(t, len(must(os.ReadDir(later))), 1)
}

// unpack returns a file system whose folder "data" holds a backup.
func unpack(backup io.Reader) vfs.FS {
	files, archive := vfs.NewMem(), tar.NewReader(backup)
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		name := "data/" + entry.Name
		check(files.MkdirAll(name[:strings.LastIndex(name, "/")], 0o700))
		f := must(files.Create(name, vfs.WriteCategoryUnspecified))
		must(f.Write(must(io.ReadAll(archive))))
		check(f.Close())
	}
}

// meddler changes the database whenever the backup is written to.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(b []byte) (int, error) {
	m.meddle()
	return m.Buffer.Write(b)
}

func TestBackupIsConsistent(t *testing.T) {
	w := &workload{Rand: rand.New(rand.NewPCG(1, 2)), engine: open(t, Options{TailRows: 16})}
	var committed model
	step := func() {
		c, m := w.transaction(committed)
		c.commit()
		committed = m
	}
	for range 30 {
		step()
	}
	atomically(w.engine, func(c client) { must(c.NextValue(serialDef)) })
	want, backup := committed, &meddler{meddle: step}
	check(w.engine.Backup(ctx, backup))
	atomically(open(t, Options{FS: unpack(backup)}), func(c client) {
		verify(t, w.Rand, c.view(), want)
		equal(t, must(c.NextValue(serialDef)), 2)
	})
}

func FuzzParseRows(f *testing.F) {
	f.Add(appendRows(nil, []row{item(1, 1), nil, item(2, 2)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if rows, ok := parseRows(data); ok {
			again, _ := parseRows(appendRows(nil, rows))
			equal(t, slices.EqualFunc(rows, again, sameRow), true)
		}
	})
}
