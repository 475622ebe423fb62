package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/draw"

	"vorodb/internal/client"
	"vorodb/internal/kernel"
)

// waves returns a picture whose channels are each a wave of some length and direction.
func waves(seed uint64) *image.RGBA {
	r := rand.New(rand.NewPCG(seed, 0))
	picture := image.NewRGBA(image.Rect(0, 0, 160, 120))
	draw.Draw(picture, picture.Rect, image.Black, image.Point{}, draw.Src)
	for channel := range 3 {
		fx, fy, mean := r.Float64()-0.5, r.Float64()/2, 60+130*r.Float64()
		for i := range 160 * 120 {
			picture.Pix[4*i+channel] = uint8(mean + 60*math.Sin(fx*float64(i%160)+fy*float64(i/160)))
		}
	}
	return picture
}

func asPNG(t *testing.T, picture image.Image) []byte {
	var out bytes.Buffer
	if err := png.Encode(&out, picture); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func asJPEG(t *testing.T, picture image.Image, quality int) []byte {
	var out bytes.Buffer
	if err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: quality}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func saved(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func described(t *testing.T, content []byte) client.Vector {
	description, err := Describe(t.Context(), saved(t, "a", content))
	if err != nil {
		t.Fatal(err)
	}
	return description
}

func TestSmallerCopyFindsItsOriginal(t *testing.T) {
	var originals, copies []client.Vector
	for seed := range uint64(15) {
		original, smaller := waves(seed), image.NewRGBA(image.Rect(0, 0, 100, 75))
		draw.CatmullRom.Scale(smaller, smaller.Rect, original, original.Rect, draw.Src, nil)
		originals, copies = append(originals, described(t, asPNG(t, original))), append(copies, described(t, asJPEG(t, smaller, 60)))
	}
	for i, query := range copies {
		for j, other := range originals {
			if kernel.SquaredL2(query, other) < kernel.SquaredL2(query, originals[i]) {
				t.Errorf("the copy of picture %d is nearer to picture %d", i, j)
			}
		}
	}
}

func TestFlatRedHasOneColourAndNoTexture(t *testing.T) {
	red := image.NewPaletted(image.Rect(0, 0, 9, 9), color.Palette{color.RGBA{R: 255, A: 255}})
	want := make(client.Vector, Dimensions)
	want[(levels-1)*levels*levels] = 1
	if got := described(t, asPNG(t, red)); kernel.SquaredL2(got, want) > 1e-6 {
		t.Errorf("got %v", got)
	}
}

func TestOrientations(t *testing.T) {
	// The stored picture is read as three pixels by two, and is white only at its top left.
	stored := image.NewGray(image.Rect(0, 0, 48, 32))
	draw.Draw(stored, image.Rect(0, 0, 16, 16), image.White, image.Point{}, draw.Src)
	plain := asJPEG(t, stored, 90)
	for i, want := range []image.Point{{0, 0}, {2, 0}, {2, 1}, {0, 1}, {0, 0}, {1, 0}, {1, 2}, {0, 2}} {
		exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(i+1)) + "\x00\x00\x00\x00\x00\x00"
		path := saved(t, "a.jpg", slices.Concat(plain[:2], []byte(exif), plain[2:]))
		got, err := read(t.Context(), path, func(image.Point) image.Point { return image.Pt(3, 2) })
		if err != nil || got.RGBAAt(want.X, want.Y).R < 128 {
			t.Errorf("orientation %d: %v is not white: %v", i+1, want, err)
		}
	}
}

func TestAbsurdSizeIsRefusedUndecoded(t *testing.T) {
	content := asPNG(t, waves(0))
	binary.BigEndian.PutUint64(content[16:], 50_000<<32|50_000)
	binary.BigEndian.PutUint32(content[29:], crc32.ChecksumIEEE(content[12:29]))
	if _, err := Describe(t.Context(), saved(t, "a.png", content)); err == nil || !strings.HasPrefix(err.Error(), "50000 x 50000 pixels are refused") {
		t.Errorf("got %v", err)
	}
}

func TestSheetKeepsNamesAsText(t *testing.T) {
	var page strings.Builder
	query := saved(t, "a.png", asPNG(t, waves(0)))
	if err := WriteSheet(t.Context(), &page, []string{query}, []Match{{`/gone/"><script>.jpg`, 0.25}}); err != nil {
		t.Fatal(err)
	}
	got := page.String()
	if strings.Contains(got, "<script>") || !strings.Contains(got, "<b>0.250</b> &#34;&gt;&lt;script&gt;.jpg") || strings.Count(got, `src="data:image/jpeg`) != 1 {
		t.Errorf("got %.3000s", got)
	}
}

func TestLossyWebPKeepsItsColour(t *testing.T) {
	// A square of red 20, green 240 and blue 10.
	const green = "\x52\x49\x46\x46\x40\x00\x00\x00\x57\x45\x42\x50\x56\x50\x38\x20\x34\x00\x00\x00\x10\x02\x00\x9d\x01\x2a\x10\x00\x10\x00\x00\xc0\x12\x25\xa0\x02\x74\xba\x01\xf8\x01\xfa\x00\x03\xc8\x00\xfe\xed\xaf\xdf\xff\x66\x24\xd4\xb6\xa6\xff\xd9\x8a\x7f\xfb\xe3\xfb\xf4\x1b\x4c\xff\xbd\xff\x00\x00\x00"
	got, err := read(t.Context(), saved(t, "a.webp", []byte(green)), func(size image.Point) image.Point { return size })
	if err != nil {
		t.Fatal(err)
	}
	for channel, want := range []float64{20, 240, 10} {
		if math.Abs(float64(got.Pix[channel])-want) > 3 {
			t.Errorf("got %v", got.Pix[:3])
		}
	}
}
