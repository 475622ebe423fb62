package engine

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/durable"
	"vorodb/internal/sqlerr"
)

// Pebble takes damage near the end of a write-ahead file, or anywhere in a manifest, for a write that a crash cut short,
// and it does not miss a write-ahead file that is gone. It would open an older state, and delete what that does not name.
//
// So each such file has a receipt beside it, with the length and the CRC-32C of what has been synced, both little-endian.
// A receipt is written after each sync, and is not synced itself: after a power cut it may vouch for less, but never for more.
// It is removed before its file is. A file with no receipt is taken as it is.
const (
	receiptSuffix = ".synced"
	receiptBytes  = 8 + 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (l logFS) needsReceipt(name string) bool {
	return strings.HasSuffix(name, ".log") || strings.HasPrefix(l.PathBase(name), "MANIFEST-")
}

// receiptedFile is a file that is written from its start, by one goroutine at a time.
type receiptedFile struct {
	vfs.File
	receipt vfs.File
	length  uint64
	crc     uint32
}

// withReceipt gives a new file a receipt, if it needs one.
func (l logFS) withReceipt(name string, create func() (vfs.File, error)) (vfs.File, error) {
	if err := l.removeReceipt(name); err != nil {
		return nil, err
	}
	file, err := create()
	if err != nil || !l.needsReceipt(name) {
		return file, err
	}
	f := &receiptedFile{File: file}
	if err = durable.SyncDir(l.FS, l.PathDir(name)); err == nil { // no receipt may outlive its file's name
		f.receipt, err = l.FS.Create(name+receiptSuffix, vfs.WriteCategoryUnspecified)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func (l logFS) removeReceipt(name string) error {
	if !l.needsReceipt(name) {
		return nil
	}
	switch err := l.FS.Remove(name + receiptSuffix); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	return durable.SyncDir(l.FS, l.PathDir(name))
}

func (f *receiptedFile) Write(b []byte) (int, error) {
	crc := crc32.Update(f.crc, castagnoli, b) // first, since a vfs.File may change b
	n, err := f.File.Write(b)
	if err == nil {
		f.length, f.crc = f.length+uint64(n), crc
	}
	return n, err
}

func (f *receiptedFile) Sync() error     { return f.record(f.File.Sync()) }
func (f *receiptedFile) SyncData() error { return f.record(f.File.SyncData()) }

func (f *receiptedFile) record(syncErr error) error {
	if syncErr == nil {
		receipt := binary.LittleEndian.AppendUint64(make([]byte, 0, receiptBytes), f.length)
		_, _ = f.receipt.WriteAt(binary.LittleEndian.AppendUint32(receipt, f.crc), 0) // the older one is still true
	}
	return syncErr
}

func (f *receiptedFile) Close() error { return errors.Join(f.File.Close(), f.receipt.Close()) }

// checkReceipts refuses a log that has lost anything that was synced. It changes nothing.
func checkReceipts(files vfs.FS, dir string) error {
	names, err := files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		if name, ok := strings.CutSuffix(name, receiptSuffix); ok && err == nil {
			err = checkReceipt(files, files.PathJoin(dir, name))
		}
	}
	return err
}

func checkReceipt(files vfs.FS, name string) error {
	text, err := durable.Read(files, name+receiptSuffix)
	if err != nil || len(text) < receiptBytes {
		return err
	}
	lost := func(how string) error {
		return sqlerr.New(sqlerr.DataCorrupted, "the log is damaged: %q %s; restore it or a backup, or to try "+
			"what is left, copy the data folder and remove %q", name, how, name+receiptSuffix)
	}
	file, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return lost("is missing")
	} else if err != nil {
		return err
	}
	defer file.Close()
	receipt, crc := []byte(text), crc32.New(castagnoli)
	_, err = io.CopyN(crc, file, int64(binary.LittleEndian.Uint64(receipt)))
	if errors.Is(err, io.EOF) || err == nil && crc.Sum32() != binary.LittleEndian.Uint32(receipt[8:]) {
		return lost("is not as it was written")
	}
	return err
}
