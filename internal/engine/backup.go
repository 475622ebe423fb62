package engine

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/durable"
)

// Backup writes a consistent copy of the folder to w, as a tar archive. Its last entry is the file FORMAT,
// so that a copy which was cut short is no data folder.
func (e *Engine) Backup(ctx context.Context, w io.Writer) error {
	session := e.NewSession(0)
	defer session.Close()
	s, counters, err := e.checkpoint(session)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(cancellable{ctx, w})
	add := func(name string, size int64, write func(io.Writer) (int64, error)) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now()})
		if err == nil {
			_, err = write(archive)
		}
		return err
	}
	for _, st := range s.stores.Values() {
		for _, sh := range st.shelves {
			if sh.damage != nil {
				return sh.damage
			}
		}
		for f := range st.files() {
			if err := add(path.Join(pagesFolder, f.ID().String()), f.Bytes(), f.WriteTo); err != nil {
				return err
			}
		}
	}
	memory := vfs.NewMem()
	if err := e.writeState(memory, s, counters); err != nil {
		return err
	}
	names, err := memory.List(logFolder)
	if err != nil {
		return err
	}
	for _, name := range names {
		name = path.Join(logFolder, name)
		data, err := durable.Read(memory, name)
		if err == nil {
			err = add(name, int64(len(data)), strings.NewReader(data).WriteTo)
		}
		if err != nil {
			return err
		}
	}
	if err := add(formatFile, int64(len(format)), strings.NewReader(format).WriteTo); err != nil {
		return err
	}
	return archive.Close()
}

// checkpoint returns a durable state, and the sequences as they were then.
func (e *Engine) checkpoint(session *Session) (s *state, counters map[OID]*counter, err error) {
	session.latest()
	counters = map[OID]*counter{}
	err = e.commit(func(next *state) {
		s = next
		for oid, c := range e.counters {
			counters[oid] = newCounter(c.position)
		}
	})
	return s, counters, err
}

// writeState writes a new log that holds s.
func (e *Engine) writeState(files vfs.FS, s *state, counters map[OID]*counter) error {
	log, err := pebble.Open(logFolder, e.logOptions(files))
	if err != nil {
		return err
	}
	b := log.NewBatch()
	var objects []edit
	for object := range s.catalog.All() {
		objects = append(objects, edit{oid: object.Head().OID, object: object})
	}
	for _, st := range s.stores.Values() {
		logStore(b, st.table.oid, nil, st)
	}
	logCounters(b, maps.All(counters))
	if err = encodeEdits(objects); err == nil {
		logCatalog(b, objects, e.lastOID.Load())
		err = b.Commit(pebble.Sync)
	}
	return errors.Join(err, log.Close())
}

type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(b []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.w.Write(b)
}
