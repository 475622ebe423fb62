// Package picture describes pictures by colour and texture, stores the descriptions in a table, and searches it.
//
// A description depends only on a small upright copy of the picture, so it barely changes when the
// picture is resized or compressed again. Changing how it is computed makes stored ones incomparable.
package picture

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // formats for image.Decode
	_ "image/png"
	"io"
	"math"
	"os"

	"github.com/bep/imagemeta"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"
	"golang.org/x/sync/semaphore"
)

// Limits on a picture, above what cameras make. They are checked before it is decoded.
const (
	maxPixels = 250_000_000
	maxSide   = 65_535
)

// decoding bounds the pixels that all cores hold at once.
var decoding = semaphore.NewWeighted(maxPixels)

// read returns the picture in a file, upright and on white, at the size that fit picks for its stored one.
func read(ctx context.Context, path string, fit func(image.Point) image.Point) (*image.RGBA, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file") // opening a pipe would wait for ever
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fromStart := func() io.ReadSeeker { return io.NewSectionReader(file, 0, math.MaxInt64) }
	config, format, err := image.DecodeConfig(fromStart())
	if errors.Is(err, image.ErrFormat) {
		return nil, errors.New("not a JPEG, PNG or WebP picture")
	} else if err != nil {
		return nil, err
	}
	pixels := int64(config.Width) * int64(config.Height)
	if pixels == 0 || pixels > maxPixels || max(config.Width, config.Height) > maxSide {
		return nil, fmt.Errorf("%d x %d pixels are refused: the most are %d in all, and %d a side", config.Width, config.Height, maxPixels, maxSide)
	}
	if err := decoding.Acquire(ctx, pixels); err != nil {
		return nil, err
	}
	defer decoding.Release(pixels)
	full, _, err := image.Decode(bufio.NewReader(fromStart()))
	if err != nil {
		return nil, err
	}
	if format == "webp" {
		widenLevels(full)
	}
	small := image.NewRGBA(image.Rectangle{Max: fit(full.Bounds().Size())})
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, full, full.Bounds(), draw.Over, nil)
	return upright(small, orientation(fromStart(), format)), nil
}

// widenLevels corrects a lossy WebP picture, whose samples span video's narrower range, where image.YCbCr takes them for JPEG's.
func widenLevels(picture image.Image) {
	if transparent, ok := picture.(*image.NYCbCrA); ok {
		picture = &transparent.YCbCr
	}
	widen := func(plane []uint8, from, to, span int) {
		for i, sample := range plane {
			plane[i] = uint8(min(max(to+(int(sample)-from)*255/span, 0), 255))
		}
	}
	if lossy, ok := picture.(*image.YCbCr); ok {
		widen(lossy.Y, 16, 0, 219)
		widen(lossy.Cb, 128, 128, 224)
		widen(lossy.Cr, 128, 128, 224)
	}
}

var metadataFormats = map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "webp": imagemeta.WebP}

// orientation returns the EXIF orientation, from 1 to 8. As viewers do, it takes damaged metadata for none.
func orientation(file io.ReadSeeker, format string) int {
	found := 1
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: file, ImageFormat: metadataFormats[format], Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Tag == "Orientation" && tag.Namespace == "IFD0" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			if value, ok := tag.Value.(uint16); ok && 1 <= value && value <= 8 {
				found = int(value)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return found
}

// upright undoes an orientation, which is some of: a mirror across, a mirror down, and a swap of the axes.
func upright(stored *image.RGBA, orientation int) *image.RGBA {
	across := [...]bool{2: true, 3: true, 7: true, 8: true}[orientation]
	down := [...]bool{3: true, 4: true, 6: true, 7: true, 8: false}[orientation]
	turn := func(x, y int) image.Point {
		if orientation >= 5 {
			return image.Pt(y, x)
		}
		return image.Pt(x, y)
	}
	size := stored.Rect.Size()
	result := image.NewRGBA(image.Rectangle{Max: turn(size.X, size.Y)})
	for y := range size.Y {
		for x := range size.X {
			from := image.Pt(x, y)
			if across {
				from.X = size.X - 1 - x
			}
			if down {
				from.Y = size.Y - 1 - y
			}
			to := turn(x, y)
			result.SetRGBA(to.X, to.Y, stored.RGBAAt(from.X, from.Y))
		}
	}
	return result
}
