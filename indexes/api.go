// Package indexes finds the exact nearest neighbours of a vector.
//
// An index is one Model, trained on a sample, and any number of immutable Parts that cover disjoint rows.
// It knows nothing of visibility: a search asks its Table about each row before the row is offered.
package indexes

import (
	"context"

	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// Source calls yield for rows in ascending order of id, and returns the first error. The vector is nil for a NULL,
// may have any length, and need only be valid during the call.
type Source func(yield func(row uint64, vector []float32) error) error

// Model is what an index has learnt from a sample. Any model gives exact answers for any rows; a stale one is only slow.
type Model struct{ file *pages.File }

// Train scans source once, and writes a model to a new file. The source may be empty.
func Train(ctx context.Context, store *pages.Store, spec Spec, source Source) (*Model, error) {
	panic("unwritten")
}

// OpenModel reads a model. It keeps file, but takes no reference of its own.
func OpenModel(file *pages.File) (*Model, error) { panic("unwritten") }

// File returns the model's file. The caller owns the one reference to it.
func (m *Model) File() *pages.File { return m.file }

// Spec returns what the model was trained with.
func (m *Model) Spec() Spec { panic("unwritten") }

// Rows returns the number of vectors that the source held when the model was trained.
func (m *Model) Rows() int { panic("unwritten") }

// PartRows returns how many rows Build puts in one part. Merging parts beyond that gains nothing.
func (m *Model) PartRows() int { panic("unwritten") }

// Build scans source once, and writes its rows to new parts: none if there is no row, and more than one only
// past PartRows. To merge parts or drop their dead rows, build anew from the rows that they cover.
func (m *Model) Build(ctx context.Context, store *pages.Store, source Source) ([]*Part, error) {
	panic("unwritten")
}

// Open reads the directory of a part that m built. It keeps file, but takes no reference of its own.
func (m *Model) Open(file *pages.File) (*Part, error) { panic("unwritten") }

// Part is an immutable index over some rows.
type Part struct{ file *pages.File }

// File returns the part's file. The caller owns the one reference to it.
func (p *Part) File() *pages.File { return p.file }

// Len returns the number of rows that the part covers, NULLs included.
func (p *Part) Len() int { panic("unwritten") }

// Span returns the least and the greatest row id that the part covers.
func (p *Part) Span() (first, last uint64) { panic("unwritten") }

// Nulls returns the part's rows that have no vector, which no search yields. The caller must not change the set.
func (p *Part) Nulls() *RowSet { panic("unwritten") }

// Table is a search's view of the indexed rows.
type Table interface {
	// Allow reports whether the row is visible and passes the filter. It is asked only of the few rows that no bound rules out.
	Allow(row uint64) (bool, error)
	// Vector returns the vector of an allowed row, in memory that never changes or else in *buffer, which it may grow.
	Vector(row uint64, buffer *[]float32) ([]float32, error)
}

// Stats counts the work of searches, for EXPLAIN.
type Stats struct {
	ClustersRead int64
	RowsRead     int64 // whose codes or vectors were in what was read of the index
	Distances    int64 // between full vectors
}

// Search is one query. Set its fields and Reset its Collector; then, in any order, Run it on an index and Offer it
// the rows that no part covers (best last); then take Sorted. It may be reused, and then allocates nothing.
type Search struct {
	Collector
	Query   []float32
	Metric  kernel.Metric
	Weights *kernel.Weights // if not nil, the distance is Mahalanobis's, and Metric is L2

	Table Table
	Rows  *RowSet // if not nil, only these rows are wanted; the fewer, the less is read

	// Any of these makes Run approximate; it still fills the collector. The caller leaves them zero under a filter.
	Recall float64 // the mean recall to aim at; 0 and 1 are exact
	Probes int     // how many of the nearest clusters to read
	Level  int     // the depth in the indexing tree whose cluster answers

	IO    *pages.Counter
	Stats Stats // only ever added to
}

// Offer computes the distance of an allowed row and collects it. A vector of the wrong length is pgvector's error.
func (s *Search) Offer(row uint64, vector []float32) error {
	distance, err := s.Distance(vector)
	if err == nil {
		s.Add(Neighbor{distance, row})
	}
	return err
}

// Distance returns the distance from the query to vector.
func (s *Search) Distance(vector []float32) (float64, error) {
	if len(vector) != len(s.Query) {
		return 0, sqlerr.New(sqlerr.DataException, "different vector dimensions %d and %d", len(vector), len(s.Query))
	}
	s.Stats.Distances++
	if s.Weights != nil {
		return s.Weights.Distance(vector, s.Query), nil
	}
	return s.Metric.Distance(vector, s.Query), nil
}

// Run collects from the parts, which one model of the search's metric built, what offering all their allowed rows would.
func (s *Search) Run(ctx context.Context, parts []*Part) error { panic("unwritten") }

// Cost estimates the nanoseconds that Run takes to find k rows when a share of all rows, from 0 to 1, is allowed.
func Cost(parts []*Part, k int, share float64) float64 { panic("unwritten") }

// ScanCost estimates the nanoseconds that offering rows vectors of dim dimensions takes.
func ScanCost(rows float64, dim int) float64 { return rows * (5 + float64(dim)/4) }

// Cluster describes one cluster. Rows counts deleted rows too, until their parts are rebuilt.
type Cluster struct {
	Rows   int
	Radius float64
	Centre []float32
}

// Clusters describes the clusters of the index that has these parts. A VA-File has none.
func (m *Model) Clusters(parts []*Part) []Cluster { panic("unwritten") }

// Members calls yield with each row that is in a cluster, and that cluster's number, in no order.
func (p *Part) Members(yield func(row uint64, cluster int) error) error { panic("unwritten") }

// Size is the room that one component of an index takes.
type Size struct {
	Component string // such as "centres", "bounds", "codes" or "row ids"
	Bytes     int64
}

// Sizes breaks down the size of the index that has these parts.
func (m *Model) Sizes(parts []*Part) []Size { panic("unwritten") }
