package indexes

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"
	"golang.org/x/sync/errgroup"

	"vorodb/indexes/partition"
	"vorodb/indexes/points"
	"vorodb/indexes/space"
	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

const batchRows = 192

// partMemory bounds what a build holds of the rows of one part. Tests lower it.
var partMemory = 208 << 20

// PartRows returns how many rows Build puts in one part. Merging parts beyond that gains nothing.
func (m *Model) PartRows() int {
	const bookkeeping = 56
	return max(1, partMemory/(m.recordBytes()+bookkeeping+6*m.spec.Levels))
}

// recordBytes returns the size of what a build keeps of a vector: its codes, the vector itself, or in a VA-File its point.
func (m *Model) recordBytes() int {
	switch {
	case m.coded():
		return len(m.layout.Groups) * kernel.BlockBytes / kernel.BlockRows
	case m.spec.Method == VAFile:
		return 4 * len(m.space.Mean)
	}
	return 4 * m.space.Dim
}

// Build scans source once, and writes its rows to new parts: none if there is no row, and more than one only
// past PartRows. To merge parts or drop their dead rows, build anew from the rows that they cover.
func (m *Model) Build(ctx context.Context, store *pages.Store, source Source) (parts []*Part, err error) {
	var b *builder
	defer func() {
		if b != nil {
			_ = b.stop() // an earlier error is being returned
		}
		for i := 0; err != nil && i < len(parts); i++ {
			parts[i].file.MarkObsolete()
			parts[i].file.Release()
		}
		if err != nil {
			parts = nil
		}
	}()
	flush := func() error {
		full := b
		b = nil
		if err := full.stop(); err != nil {
			return err
		}
		part, err := full.write(ctx, store)
		if err == nil {
			parts = append(parts, part)
		}
		return err
	}
	limit := m.PartRows()
	err = source(func(row uint64, vector []float32) error {
		if b == nil {
			b = newBuilder(m, row, points.Cores(ctx))
		}
		if b.add(row, vector); b.part.count == limit {
			return flush()
		}
		return context.Cause(ctx)
	})
	if err == nil && b != nil {
		err = flush()
	}
	return parts, err
}

// builder makes one part. The caller's goroutine fills batches, and a worker for each core codes them.
type builder struct {
	*Model
	part    *Part
	batches []*batch
	filling *batch
	work    chan *batch
	spare   chan []float32 // the vectors of finished batches
	workers errgroup.Group
	seeds   [2]maphash.Seed

	locks []sync.Mutex // one for each cluster's extent, box and gaps
	gaps  points.Set   // [m][n] is the least of score n less score m over the points of cluster m
}

// batch is a run of rows whose vectors have the model's length.
type batch struct {
	vectors []float32
	rows    []row
	records []byte
	nodes   []uint16
	extent  space.Extent
}

// row is what a build learns of one row.
type row struct {
	id      uint64
	hash    [2]uint64 // of the vector: equal hashes of this length, under secret seeds, mean equal vectors
	length  float32   // of the residual
	cluster int32     // or one of the next constants
}

const (
	setAside = -1 - iota
	zeroVector
)

func newBuilder(m *Model, first uint64, cores int) *builder {
	count := m.centres.Len()
	b := &builder{
		Model: m,
		part:  &Part{model: m, first: first, clusters: make([]cluster, count)},
		work:  make(chan *batch, cores),
		spare: make(chan []float32, 2*cores+2),
		seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		locks: make([]sync.Mutex, count),
	}
	if m.uses(Hyperplane) || m.uses(Reduced) {
		b.gaps = points.Set{Dim: len(m.doubts), Data: slices.Repeat([]float32{math.MaxFloat32}, count*len(m.doubts))}
	}
	if width := m.space.Width; m.uses(Box) {
		empty := append(slices.Repeat([]float32{math.MaxFloat32}, width), slices.Repeat([]float32{-math.MaxFloat32}, width)...)
		b.part.boxes = points.Set{Dim: 2 * width, Data: slices.Repeat(empty, count)}
	}
	for range cores {
		w := &worker{builder: b, encoder: m.layout.NewEncoder(), scores: points.Make(batchRows, len(m.doubts)), residual: make([]float32, m.space.Width)}
		b.workers.Go(w.run)
	}
	return b
}

func (b *builder) add(id uint64, vector []float32) {
	p := b.part
	p.count, p.last = p.count+1, id
	p.rows.Add(id)
	switch {
	case vector == nil:
		p.nulls.Add(id)
		return
	case len(vector) != b.space.Dim || len(vector) == 0:
		p.aside = append(p.aside, id)
		return
	case b.filling == nil:
		b.filling = &batch{rows: make([]row, 0, batchRows)}
		b.batches = append(b.batches, b.filling)
		select {
		case b.filling.vectors = <-b.spare:
		default:
		}
	}
	t := b.filling
	t.rows, t.vectors = append(t.rows, row{id: id}), append(t.vectors, vector...)
	if len(t.rows) == batchRows {
		b.work <- t
		b.filling = nil
	}
}

// stop returns once every batch is coded.
func (b *builder) stop() error {
	if b.filling != nil {
		b.work <- b.filling
	}
	close(b.work)
	return b.workers.Wait()
}

// row and record return what is kept of the i-th row of all batches.
func (b *builder) row(i uint32) *row { return &b.batches[i/batchRows].rows[i%batchRows] }

func (b *builder) record(i uint32) []byte {
	size := b.recordBytes()
	return b.batches[i/batchRows].records[int(i%batchRows)*size:][:size]
}

type worker struct {
	*builder
	mapper   space.Mapper
	encoder  *kernel.Encoder
	scores   points.Set
	residual []float32
}

// run takes every batch even after a failure, so that nobody waits for it.
func (w *worker) run() (err error) {
	for t := range w.work {
		err = cmp.Or(err, w.code(t))
		w.spare <- t.vectors[:0]
		t.vectors = nil
	}
	return err
}

func (w *worker) code(t *batch) (err error) {
	defer sqlerr.Catch(&err)
	vectors, size := points.Set{Dim: w.space.Dim, Data: t.vectors}, w.recordBytes()
	w.mapper.Rows(&w.space, vectors)
	if w.scorer != nil {
		w.scorer.Apply(w.scores.Data, w.mapper.Points.Data)
	}
	t.records = make([]byte, len(t.rows)*size)
	for i := range t.rows {
		r, vector, record := &t.rows[i], vectors.At(i), t.records[i*size:][:size]
		point, extent := w.mapper.Points.At(i), w.mapper.Extents[i]
		t.extent.Include(extent)
		switch {
		case !extent.Valid():
			if r.cluster = setAside; w.spec.Metric == kernel.Cosine && f32.MaxAbs(vector) == 0 {
				r.cluster = zeroVector
			}
		case w.spec.Method == VAFile:
			copy(record, view[byte](point))
		default:
			r.cluster = int32(w.place(point, w.scores.At(i), extent))
			r.hash = [2]uint64{maphash.Bytes(w.seeds[0], view[byte](vector)), maphash.Bytes(w.seeds[1], view[byte](vector))}
			centre := w.centres.At(int(r.cluster))
			if r.length = w.layout.Distance(point, centre); w.coded() {
				f32.Sub(w.residual, point, centre)
				w.encoder.Encode(view[kernel.Code](record), w.residual)
			} else {
				copy(record, view[byte](vector))
			}
		}
		t.nodes = w.nodesOf(t.nodes, point, max(int(r.cluster), 0))
	}
	return nil
}

// place picks a point's cluster, and widens that cluster's bounds to hold it.
func (w *worker) place(point, scores []float32, extent space.Extent) int {
	var m int
	if w.spec.Method == VPTree {
		m = w.vpTree.Leaf(point)
	} else {
		m = partition.Least(scores[:w.centres.Len()])
	}
	w.locks[m].Lock()
	defer w.locks[m].Unlock()
	w.part.clusters[m].extent.Include(extent)
	if w.gaps.Dim > 0 {
		kernel.Lower(w.gaps.At(m), scores, -scores[m]-w.doubt(point))
	}
	if w.part.boxes.Dim > 0 {
		box := w.part.boxes.At(m)
		for j, x := range point {
			box[j], box[len(point)+j] = min(box[j], x), max(box[len(point)+j], x)
		}
	}
	return m
}
