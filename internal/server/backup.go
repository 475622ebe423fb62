package server

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/exec"
	"vorodb/internal/durable"
)

// Backup copies a running server's data into dir, which must be new, and returns the bytes copied.
// The server sends a tar archive over a replication connection, which only a superuser may open.
func Backup(ctx context.Context, source *pgconn.Config, dir string) (bytes int64, err error) {
	target := folder{vfs.Default, dir}
	if isNew, err := target.isNew(); err != nil || !isNew {
		return 0, cmp.Or(err, fmt.Errorf("%s holds a database already", dir))
	}
	source = source.Copy()
	source.RuntimeParams["replication"], source.RuntimeParams["statement_timeout"] = "true", "0"
	conn, err := pgconn.ConnectConfig(ctx, source)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)

	err = target.stage(ctx, func(staging string) error {
		archive, sink := io.Pipe()
		var receiver sync.WaitGroup
		defer receiver.Wait()
		defer archive.Close()
		receiver.Go(func() {
			_, err := conn.CopyTo(ctx, sink, exec.BackupCommand)
			sink.CloseWithError(err)
		})
		if bytes, err = target.unpack(staging, tar.NewReader(archive)); err == nil {
			_, err = io.Copy(io.Discard, archive) // the copy is good only if the server says so at the end
		}
		return err
	})
	return bytes, err
}

func (f folder) unpack(root string, archive *tar.Reader) (bytes int64, err error) {
	dirs := map[string]bool{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return 0, err
		}
		if !filepath.IsLocal(header.Name) || header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
			return 0, fmt.Errorf("the server sent %q, which does not belong in a data folder", header.Name)
		}
		path := filepath.Join(root, header.Name)
		dir := path
		if header.Typeflag == tar.TypeReg {
			dir = filepath.Dir(path)
		}
		dirs[dir], dirs[filepath.Dir(dir)] = true, true
		if err = f.fs.MkdirAll(dir, 0o700); err == nil && header.Typeflag == tar.TypeReg {
			err = durable.Write(f.fs, path, archive)
		}
		if err != nil {
			return 0, err
		}
		bytes += header.Size
	}
	for dir := range dirs {
		if err := durable.SyncDir(f.fs, dir); err != nil {
			return 0, err
		}
	}
	return bytes, nil
}
