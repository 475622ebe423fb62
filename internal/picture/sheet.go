package picture

import (
	"bytes"
	"context"
	_ "embed" // for the template
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/jpeg"
	"io"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const thumbnailSide = 320

//go:embed sheet.html
var sheetText string

type tile struct {
	Path, Name, Caption string
	Thumbnail           template.URL
	Problem             error
}

// WriteSheet writes a page that shows the examples and their matches. It holds its own thumbnails, and loads nothing.
func WriteSheet(ctx context.Context, w io.Writer, examples []string, matches []Match) error {
	sheet, err := template.New("sheet").Parse(sheetText)
	if err != nil {
		return err
	}
	var tiles []tile
	for i, path := range examples {
		tiles = append(tiles, tile{Path: path, Caption: []string{"query", "liked"}[min(i, 1)]})
	}
	for _, m := range matches {
		tiles = append(tiles, tile{Path: m.Path, Caption: fmt.Sprintf("%.3f", m.Distance)})
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range tiles {
		group.Go(func() error {
			t := &tiles[i]
			t.Name = filepath.Base(t.Path)
			t.Thumbnail, t.Problem = thumbnail(ctx, t.Path)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return sheet.Execute(w, map[string][]tile{"Examples": tiles[:len(examples)], "Matches": tiles[len(examples):]})
}

func thumbnail(ctx context.Context, path string) (template.URL, error) {
	small, err := read(ctx, path, func(size image.Point) image.Point {
		size = size.Mul(thumbnailSide).Div(max(size.X, size.Y, thumbnailSide))
		return image.Pt(max(size.X, 1), max(size.Y, 1))
	})
	if err != nil {
		return "", err
	}
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, small, &jpeg.Options{Quality: 85})
	return template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes())), err
}
