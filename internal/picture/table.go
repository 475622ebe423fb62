package picture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"vorodb/internal/client"
	"vorodb/internal/sqlerr"
)

// batchPictures are stored at a time, so that an interrupted import keeps most of its work.
const batchPictures = 256

var extensions = []string{".jpg", ".jpeg", ".png", ".webp"}

// Imported says what an import of a folder did.
type Imported struct {
	Added, Known int
	Unread       []error // one for each file or folder that could not be read
}

// Import adds the pictures under folder that the table lacks. If there is no such table it makes one, indexed by method.
func Import(ctx context.Context, conn *pgx.Conn, folder string, table pgx.Identifier, method string, log io.Writer) (result Imported, err error) {
	paths, err := result.list(folder)
	if err != nil {
		return result, err
	}
	known, nextID, err := stored(ctx, conn, table, method)
	if err != nil {
		return result, err
	}
	found := len(paths)
	paths = slices.DeleteFunc(paths, func(path string) bool { return known[path] })
	result.Known = found - len(paths)
	bar := client.Progress(log, "pictures", int64(len(paths)))
	defer bar.Close()
	for batch := range slices.Chunk(paths, batchPictures) {
		descriptions, failures := make([]client.Vector, len(batch)), make([]error, len(batch))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, path := range batch {
			group.Go(func() error {
				descriptions[i], failures[i] = Describe(ctx, path)
				return bar.Add(1)
			})
		}
		if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
			return result, err
		}
		var rows [][]any
		for i, path := range batch {
			if failures[i] != nil {
				result.Unread = append(result.Unread, fmt.Errorf("%q: %w", path, failures[i]))
			} else {
				rows, nextID = append(rows, []any{nextID, path, descriptions[i]}), nextID+1
			}
		}
		if _, err := conn.CopyFrom(ctx, table, []string{"id", "path", "feat"}, pgx.CopyFromRows(rows)); err != nil {
			return result, err
		}
		result.Added += len(rows)
	}
	return result, nil
}

// list returns the absolute paths of the pictures under folder.
func (r *Imported) list(folder string) (paths []string, err error) {
	root, err := filepath.Abs(folder)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			r.Unread = append(r.Unread, err)
		case entry.IsDir() || !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
		case !utf8.ValidString(path):
			r.Unread = append(r.Unread, fmt.Errorf("%q: the name is not UTF-8", path))
		default:
			paths = append(paths, path)
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = errors.Join(append(r.Unread, fmt.Errorf("%s holds no file named *%s", folder, strings.Join(extensions, ", *")))...)
	}
	return paths, err
}

// stored returns the paths in the table and the next id, after making the table if it is missing.
func stored(ctx context.Context, conn *pgx.Conn, table pgx.Identifier, method string) (known map[string]bool, nextID int64, err error) {
	if err := client.CreateExtension(ctx, conn); err != nil {
		return nil, 0, err
	}
	known = map[string]bool{}
	var id int64
	var path string
	name := table.Sanitize()
	rows, _ := conn.Query(ctx, "SELECT id, path FROM "+name)
	_, err = pgx.ForEachRow(rows, []any{&id, &path}, func() error {
		known[path], nextID = true, max(nextID, id+1)
		return nil
	})
	if client.Code(err) == sqlerr.UndefinedTable {
		create := fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, path text NOT NULL UNIQUE, feat vector(%d) NOT NULL)", name, Dimensions)
		if method != "none" {
			create += fmt.Sprintf("; CREATE INDEX ON %s USING %s (feat vector_l2_ops)", name, pgx.Identifier{method}.Sanitize())
		}
		_, err = conn.Exec(ctx, create)
	}
	return known, nextID, notPictures(table, err)
}

// notPictures explains the errors that a table of something else causes.
func notPictures(table pgx.Identifier, err error) error {
	if code := client.Code(err); code == sqlerr.UndefinedColumn || code == sqlerr.DataException {
		return fmt.Errorf("%s is not a table of pictures: %w", table.Sanitize(), err)
	}
	return err
}

// Match is a stored picture and its distance from the query.
type Match struct {
	Path     string
	Distance float64
}

// Similar returns the stored pictures nearest to the first example. Further examples are relevance
// feedback: the search moves to the mean of them all, and weighs most the features on which they agree.
func Similar(ctx context.Context, conn *pgx.Conn, table pgx.Identifier, examples []string, limit int) ([]Match, error) {
	args, values := make([]any, len(examples)), make([]string, len(examples))
	for i, path := range examples {
		description, err := Describe(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		args[i], values[i] = description.Literal(), fmt.Sprintf("($%d::text::vector)", i+1)
	}
	query := "SELECT path, feat <-> $1::text::vector"
	if len(examples) > 1 {
		query = "WITH liked (v) AS (VALUES " + strings.Join(values, ", ") + ") " +
			"SELECT path, mahalanobis(feat, (SELECT avg(v) FROM liked), (SELECT inverse_variance(v) FROM liked))"
	}
	rows, _ := conn.Query(ctx, fmt.Sprintf("%s FROM %s ORDER BY 2 LIMIT %d", query, table.Sanitize(), limit), args...)
	matches, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Match])
	return matches, notPictures(table, err)
}
