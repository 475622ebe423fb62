package picture

import (
	"context"
	"image"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"vorodb/internal/client"
)

const (
	side         = 64 // of the square copy that is described
	levels       = 4  // of each of red, green and blue
	scales       = 4
	orientations = 6

	colourDimensions  = levels * levels * levels
	textureDimensions = 2 * scales * orientations
	// Dimensions is the length of a description: the colour histogram, then the texture.
	Dimensions = colourDimensions + textureDimensions
)

// Describe returns the description of the picture in a file.
func Describe(ctx context.Context, path string) (client.Vector, error) {
	small, err := read(ctx, path, func(image.Point) image.Point { return image.Pt(side, side) })
	if err != nil {
		return nil, err
	}
	description := make(client.Vector, 0, Dimensions)
	for _, x := range append(histogram(small), texture(small)...) {
		// Square roots keep the largest values from drowning the others, and give each half a length near 1.
		description = append(description, float32(math.Sqrt(x)))
	}
	return description, nil
}

// histogram returns the share of each colour. A pixel is split among the eight nearest, so that
// a slight change of colour cannot move it from one bin to another.
func histogram(small *image.RGBA) []float64 {
	bins := make([]float64, colourDimensions)
	for pixel := range slices.Chunk(small.Pix, 4) {
		for corner := range 8 {
			bin, share := 0, 1.0/(side*side)
			for channel := range 3 {
				position := float64(pixel[channel]) * (levels - 1) / 255
				level := min(int(position), levels-2) + corner>>channel&1
				bin, share = bin*levels+level, share*(1-math.Abs(position-float64(level)))
			}
			bins[bin] += share
		}
	}
	return bins
}

// gabor holds the filters' gains at each frequency: Gaussians an octave and 30 degrees apart.
var gabor = sync.OnceValue(func() [][side * side]float64 {
	filters := make([][side * side]float64, scales*orientations)
	frequency := func(i int) float64 { return float64((i+side/2)%side-side/2) / side }
	for f := range filters {
		centre := 0.3 / float64(int(1)<<(f/orientations))
		sin, cos := math.Sincos(math.Pi * float64(f%orientations) / orientations)
		for i := 1; i < side*side; i++ { // the mean brightness, at 0, is no texture
			fx, fy := frequency(i%side), frequency(i/side)
			along, aside := fx*cos+fy*sin-centre, fy*cos-fx*sin
			filters[f][i] = math.Exp(-(along*along + aside*aside) / (2 * 0.28 * 0.28 * centre * centre))
		}
	}
	return filters
})

// texture returns the mean and the deviation of the size of each Gabor filter's response,
// as Manjunath and Ma's descriptor has them.
func texture(small *image.RGBA) (features []float64) {
	// gain brings the features of an ordinary photograph to a sum near 1, the histogram's.
	const gain = 2.0 / (side * side)
	spectrum := make([]complex128, side*side)
	for i := range spectrum {
		p := small.Pix[4*i:]
		spectrum[i] = complex((0.299*float64(p[0])+0.587*float64(p[1])+0.114*float64(p[2]))/255, 0)
	}
	transform(spectrum, fourier.CoefficientsRadix2)
	response, sizes := make([]complex128, side*side), make([]float64, side*side)
	for _, filter := range gabor() {
		for i := range response {
			response[i] = spectrum[i] * complex(filter[i], 0)
		}
		transform(response, fourier.SequenceRadix2)
		for i, x := range response {
			sizes[i] = cmplx.Abs(x)
		}
		mean, deviation := stat.MeanStdDev(sizes, nil)
		features = append(features, mean, deviation)
	}
	floats.Scale(gain, features)
	return features
}

// transform applies an in-place Fourier transform to the rows of a square, and then to its columns.
func transform(square []complex128, fft func([]complex128) []complex128) {
	for range 2 {
		for row := range slices.Chunk(square, side) {
			fft(row)
		}
		for y := range side {
			for x := range y {
				square[y*side+x], square[x*side+y] = square[x*side+y], square[y*side+x]
			}
		}
	}
}
