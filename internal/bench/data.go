package bench

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"vorodb/internal/client"
	"vorodb/internal/transfer"
)

// Data is a set of vectors to search, and queries that resemble them. A row's id is its position in Base.
type Data struct {
	Name          string
	Base, Queries []client.Vector
}

// ReadData reads a pair of files. An empty query is base with ".query." in place of ".base.".
func ReadData(base, query string) (*Data, error) {
	folder, file := filepath.Split(base)
	if query == "" {
		if !strings.Contains(file, ".base.") {
			return nil, fmt.Errorf("name the file of queries: %s is not called NAME.base.fvecs", file)
		}
		query = folder + strings.Replace(file, ".base.", ".query.", 1)
	}
	d := &Data{}
	d.Name, _, _ = strings.Cut(file, ".")
	var err error
	if d.Base, err = transfer.ReadVectors(base); err != nil {
		return nil, err
	}
	if d.Queries, err = transfer.ReadVectors(query); err != nil {
		return nil, err
	}
	if len(d.Queries[0]) != d.dim() {
		return nil, fmt.Errorf("%s has %d dimensions, but %s has %d", base, d.dim(), query, len(d.Queries[0]))
	}
	return d, nil
}

// shapes are the kinds of generated data. Each returns a function that fills in one vector.
var shapes = map[string]func(r *rand.Rand, dim int) func(client.Vector){
	"uniform": func(r *rand.Rand, _ int) func(client.Vector) {
		return func(v client.Vector) {
			for i := range v {
				v[i] = r.Float32()
			}
		}
	},
	"clustered": func(r *rand.Rand, dim int) func(client.Vector) { return mixture(r, dim, 0, 1) },
	"far":       func(r *rand.Rand, dim int) func(client.Vector) { return mixture(r, dim, 10_000, 1) },
	"repeated":  func(r *rand.Rand, dim int) func(client.Vector) { return mixture(r, dim, 0, 0.5) },
}

// Shapes lists the kinds of data that Generate makes.
func Shapes() []string { return slices.Sorted(maps.Keys(shapes)) }

// mixture draws from Gaussians around offset, whose spread falls from one dimension to the next as that
// of embeddings does. Only the given share of vectors is spread at all; the others repeat a mean.
func mixture(r *rand.Rand, dim int, offset, share float64) func(client.Vector) {
	const gaussians = 30
	scales := make([]float64, dim)
	for rank, i := range r.Perm(dim) {
		scales[i] = 4 / float64(4+rank)
	}
	means := make([]float64, gaussians*dim)
	for i := range means {
		means[i] = offset + 2*r.NormFloat64()*scales[i%dim]
	}
	return func(v client.Vector) {
		mean, spread := means[r.IntN(gaussians)*dim:], 0.0
		if r.Float64() < share {
			spread = 1
		}
		for i := range v {
			v[i] = float32(mean[i] + spread*r.NormFloat64()*scales[i])
		}
	}
}

// Generate makes the seeded data that a description like "clustered:100000x64" names.
func Generate(description string) (*Data, error) {
	const queries = 1000
	name, size, _ := strings.Cut(description, ":")
	var rows, dim int
	_, err := fmt.Sscanf(size, "%dx%d", &rows, &dim)
	if err != nil || shapes[name] == nil || rows < 1 || dim < 1 || dim > client.MaxDimensions {
		return nil, fmt.Errorf("%q is not SHAPE:ROWSxDIMENSIONS, with a shape among %v", description, Shapes())
	}
	fill := shapes[name](rand.New(rand.NewPCG(1, uint64(dim))), dim)
	vectors := make([]client.Vector, queries+rows)
	for i := range vectors {
		vectors[i] = make(client.Vector, dim)
		fill(vectors[i])
	}
	return &Data{Name: name, Base: vectors[queries:], Queries: vectors[:queries]}, nil
}

func (d *Data) dim() int { return len(d.Base[0]) }

func (d *Data) String() string { return fmt.Sprintf("%s (%d x %d)", d.Name, len(d.Base), d.dim()) }

// fingerprint tells sets of rows apart, so that a kept table is reused only for its own.
func (d *Data) fingerprint() string {
	var sum uint32
	var buf []byte
	for _, v := range d.Base {
		buf = v.AppendWire(buf[:0])
		sum = crc32.Update(sum, crc32.IEEETable, buf)
	}
	return fmt.Sprintf("%08x", sum)
}

// tags is the number of values in the column that filters test.
const tags = 10_000

// tagOf spreads ids evenly over the tags, with no regard to their vectors.
func tagOf(id int) int { return int(uint64(id) * 0x9e3779b97f4a7c15 >> 32 * tags >> 32) }
