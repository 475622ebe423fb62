package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"vorodb/indexes"
	"vorodb/internal/catalog"
	"vorodb/internal/engine/keys"
	"vorodb/internal/engine/segment"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

// Build is the progress of an index build.
type Build struct {
	Session      int32
	Table, Index OID
	Concurrent   bool
	Phase        string
	Done, Total  int64 // rows
}

type progress struct {
	build Build
	phase atomic.Value
	done  atomic.Int64
}

func (p *progress) enter(phase string) {
	p.phase.Store(phase)
	p.done.Store(0)
}

// Builds lists the index builds that sessions are running.
func (e *Engine) Builds() (builds []Build) {
	for s := range e.sessions.Range {
		if p := s.(*Session).build.Load(); p != nil {
			b := p.build
			b.Phase, _ = p.phase.Load().(string)
			b.Done = p.done.Load()
			builds = append(builds, b)
		}
	}
	return builds
}

// builder writes parts.
type builder struct {
	engine   *Engine
	files    *[]*pages.File // gets each file that is written, even if a later step fails
	progress *progress
}

// keep records that p is in the file.
func (b builder) keep(p *part, file *pages.File) *part {
	*b.files = append(*b.files, file)
	p.file, p.id, p.bytes = file, file.ID(), file.Bytes()
	return p
}

// span returns an empty part over the view's rows from lo up to hi, which are all committed or all its own.
func (v *View) span(lo, hi RowID) *part {
	return &part{lo: lo, hi: hi, rows: v.storeOf(lo).live.Count(lo, hi)}
}

// segment writes the live rows of p to it.
func (b builder) segment(ctx context.Context, v *View, p *part) error {
	w := segment.NewWriter(b.engine.files)
	defer w.Abort()
	ids, live := w.Column(true), &v.storeOf(p.lo).live
	for id := live.Next(p.lo); p.rows < int(p.hi-p.lo) && id < p.hi; id = live.Next(id + 1) {
		ids.Add(types.Int(int64(id - p.lo)))
	}
	var s Scanner
	for position, def := range v.Def().Columns {
		column := w.Column(def.Dropped || def.Type.Width() > 0)
		if def.Dropped {
			continue
		}
		s.Reset(v, nil, []int{position}, nil)
		err := s.each(ctx, p.lo, p.hi, func() error {
			for _, value := range s.Columns[0] {
				column.Add(value)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	file, err := w.Finish()
	if err == nil {
		b.keep(p, file.File).segment = file
	}
	return err
}

// run writes to p at most about n entries, which fill gives in order.
func (b builder) run(p *part, n int, fill func(add func(keys.Entry)) error) error {
	w := keys.NewWriter(b.engine.files, n)
	defer w.Abort()
	if err := fill(func(e keys.Entry) { w.Add(keys.Entry{Key: e.Key, Row: e.Row - p.lo}) }); err != nil {
		return err
	}
	file, err := w.Finish()
	if file != nil {
		b.keep(p, file.File).run, err = keys.Open(file)
	}
	return err
}

// mergeRuns writes to p the entries of the parts that it covers.
func (b builder) mergeRuns(ctx context.Context, v *View, p *part, parts []*part) error {
	var cursor keys.Cursor
	if err := (&shelf{parts: parts}).seek(&cursor); err != nil {
		return err
	}
	return b.run(p, p.rows, func(add func(keys.Entry)) error {
		return cursor.Each(func(e keys.Entry) error {
			if e.Row >= rowset.Private || v.Visible(e.Row) { // other writers must go on seeing own dead keys
				add(e)
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return nil
		})
	})
}

// runs builds an ordered index over the rows from lo up to hi, sorting a bounded number at a time.
func (b builder) runs(ctx context.Context, v *View, x *indexer, lo, hi RowID) (shelf, error) {
	b.progress.enter("building index: scanning table")
	sh := shelf{index: x.def.OID, kind: keyShelf}
	var entries []keys.Entry
	var bytes int64
	flush := func(end RowID) error {
		p := v.span(lo, end)
		err := sortEntries(ctx, entries)
		if err == nil && len(entries) > 0 {
			err = b.run(p, len(entries), func(add func(keys.Entry)) error {
				for _, e := range entries {
					add(e)
				}
				return nil
			})
		}
		if p.rows > 0 {
			sh.parts = append(sh.parts, p)
		}
		lo, entries, bytes = end, entries[:0], 0
		return err
	}
	err := v.eachKey(ctx, x, lo, hi, func(id RowID, key string) error {
		if b.progress.done.Add(1); key != "" {
			entries, bytes = append(entries, keys.Entry{Key: key, Row: id}), bytes+int64(keyOverhead+len(key))
		}
		if bytes >= 2*b.engine.limits.spill.bytes {
			return flush(id + 1)
		}
		return nil
	})
	if err == nil {
		err = flush(hi)
	}
	return sh, err
}

func sortEntries(ctx context.Context, entries []keys.Entry) (err error) {
	comparisons := 0
	slices.SortFunc(entries, func(a, b keys.Entry) int {
		if err != nil { // a run of equals ends the sort quickly
			return 0
		}
		if comparisons++; comparisons%4096 == 0 {
			err = context.Cause(ctx)
		}
		return keys.Compare(a, b)
	})
	return err
}

// runInMemory is an ordered index over the rows from lo up to hi, as one open part or none.
func (v *View) runInMemory(x *indexer, lo, hi RowID) (shelf, error) {
	sh := shelf{index: x.def.OID, kind: keyShelf}
	err := v.eachKey(context.Background(), x, lo, hi, func(id RowID, key string) error {
		sh.addKey(id, key)
		return nil
	})
	return sh, err
}

// IndexSpec returns how a vector index is to be built, or the error in its options.
func IndexSpec(index *catalog.Index) (indexes.Spec, error) {
	var options []string
	for _, o := range index.Options {
		options = append(options, o.Name+"="+o.Value)
	}
	return indexes.ParseSpec(index.Method, index.Metric(), options)
}

// source yields the vectors of the rows from lo up to hi, which are final ids.
func (b builder) source(ctx context.Context, v *View, x *indexer, lo, hi RowID, phase string) indexes.Source {
	return func(yield func(RowID, []float32) error) error {
		b.progress.enter(phase)
		var r vectorReader
		if err := r.reset(v, nil, x.def.OID, 0); err != nil {
			return err
		}
		return r.each(ctx, lo, hi, nil, func(id RowID, vector []float32) error {
			b.progress.done.Add(1)
			return yield(id, vector)
		})
	}
}

// train builds a vector index over all of the view's rows, under a new model.
func (b builder) train(ctx context.Context, v *View, x *indexer) (sh shelf, err error) {
	sh = shelf{index: x.def.OID, kind: vectorShelf}
	spec, err := IndexSpec(x.def)
	if err != nil || v.Rows() == 0 {
		return sh, err
	}
	end := v.final(v.own.next)
	if sh.model, err = indexes.Train(ctx, b.engine.files, spec, b.source(ctx, v, x, 0, end, "building index: training")); err != nil {
		return sh, err
	}
	*b.files = append(*b.files, sh.model.File())
	sh.training = training{sh.model.File().ID(), v.Rows(), end}
	sh.parts, err = b.vectors(ctx, v, x, sh.model, 0, end)
	return sh, err
}

// vectors builds parts that cover the rows from lo up to hi, which are final ids.
func (b builder) vectors(ctx context.Context, v *View, x *indexer, model *indexes.Model, lo, hi RowID) ([]*part, error) {
	built, err := model.Build(ctx, b.engine.files, b.source(ctx, v, x, lo, hi, "building index: loading tuples"))
	if err != nil {
		return nil, err
	}
	parts := []*part{{lo: lo, hi: hi}}
	for i, vectors := range built {
		if i > 0 {
			parts[i-1].hi, _ = vectors.Span()
			parts = append(parts, &part{lo: parts[i-1].hi, hi: hi})
		}
		b.keep(parts[i], vectors.File()).vectors = vectors
	}
	for _, p := range parts {
		p.rows = v.base.live.Count(p.lo, p.hi) + v.own.live.Count(v.actual(p.lo), v.actual(p.hi))
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return p.rows == 0 }), nil
}
