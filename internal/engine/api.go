// Package engine holds the database's state: tables, transactions, locks and index upkeep.
//
// A statement runs like this:
//
//	tx := session.Begin(ReadCommitted)
//	snap := tx.Snapshot()           // plan against snap.Catalog()
//	view, err := snap.Table(oid)    // read: needs no lock, and never waits
//	w, err := tx.Writer(ctx, view)  // write
//	err = tx.Commit(ctx)
//
// A statement that writes should LockTable(RowExclusive) before it takes its snapshot, and plan again if the catalog
// has changed meanwhile. Snapshots and views stay valid until their transaction ends, and need no release.
// After an error from a write, roll back to a savepoint or altogether.
// Waits and long loops end with context.Cause(ctx). A Session and all that comes from it serve one goroutine.
package engine

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/catalog"
	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

type (
	// OID identifies an object of the catalog.
	OID = catalog.OID
	// RowID identifies a version of a row. A transaction's own rows sort last, and get other ids when it commits.
	RowID = rowset.ID
	// RowSet is a dense set of row ids.
	RowSet = rowset.Set
)

// Evaluator computes an index's keys. It serves one goroutine at a time.
type Evaluator struct {
	Columns []int // the positions that Eval reads
	// Eval fills keys, one for each of the index's Keys, from a row indexed by position.
	// It returns false if the index's predicate leaves the row out.
	Eval func(row, keys []types.Value) (bool, error)
}

// Options configures an Engine. Zero values give the defaults.
type Options struct {
	FS         vfs.FS
	CacheBytes int64
	Logger     *slog.Logger
	// Compile is called for indexes that have an expression or a predicate, from any goroutine and during Open.
	Compile func(c *catalog.Catalog, index *catalog.Index) (Evaluator, error)
	// Bootstrap gives the objects of a new folder. It is called only for one.
	Bootstrap func() []catalog.Object
	// TailRows is how many new rows stay in memory before they are sealed. The other thresholds scale with it,
	// so that a test which sets it to 8 exercises all of upkeep.
	TailRows int
}

// Engine is an open data folder. It may be used concurrently.
type Engine struct{}

// Open opens or creates the data folder dir. Files of other names may lie in it.
func Open(dir string, opts Options) (*Engine, error) { panic("unwritten") }

// Close stops upkeep and closes the folder. All sessions must have been closed.
func (e *Engine) Close() error { panic("unwritten") }

// Failed is closed once the log cannot be written. Every later commit fails with Err, and the server should stop.
func (e *Engine) Failed() <-chan struct{} { panic("unwritten") }

// Err returns why Failed was closed, or nil.
func (e *Engine) Err() error { panic("unwritten") }

// Catalog returns the latest committed catalog.
func (e *Engine) Catalog() *catalog.Catalog { panic("unwritten") }

// NewOID returns an oid that no object has had.
func (e *Engine) NewOID() OID { panic("unwritten") }

// Settle waits until upkeep has nothing left to do for the tables, or for all if none is named.
func (e *Engine) Settle(ctx context.Context, tables ...OID) error { panic("unwritten") }

// Backup writes a consistent copy of the folder to w, as a tar archive.
func (e *Engine) Backup(ctx context.Context, w io.Writer) error { panic("unwritten") }

// Check reads every file, and verifies that indexes agree with their tables. The error joins all that it finds.
func (e *Engine) Check(ctx context.Context) error { panic("unwritten") }

// CacheStats returns the page cache's figures.
func (e *Engine) CacheStats() pages.Stats { panic("unwritten") }

// Build is the progress of an index build.
type Build struct {
	Session      int32
	Table, Index OID
	Concurrent   bool
	Phase        string
	Done, Total  int64 // rows
}

// Builds lists the index builds that sessions are running.
func (e *Engine) Builds() []Build { panic("unwritten") }

// Session owns locks, and runs one transaction at a time.
type Session struct {
	LockTimeout time.Duration // bounds each wait for a lock, unless it is zero
}

// NewSession starts a session. The id names it in messages and in Builds.
func (e *Engine) NewSession(id int32) *Session { panic("unwritten") }

// Close rolls back any open transaction and releases the session's locks.
func (s *Session) Close() { panic("unwritten") }

// Waiting reports whether the session is waiting for a lock. Any goroutine may call it.
func (s *Session) Waiting() bool { panic("unwritten") }

// Advisory names an advisory lock. Pair tells a key of two integers from a bigint with the same bits.
type Advisory struct {
	Database OID
	Key      int64
	Pair     bool
	Shared   bool
}

// LockAdvisory takes the lock until it is unlocked. Without wait, it reports whether the lock was free.
func (s *Session) LockAdvisory(ctx context.Context, a Advisory, wait bool) (bool, error) {
	panic("unwritten")
}

// UnlockAdvisory undoes one LockAdvisory, and reports whether there was one.
func (s *Session) UnlockAdvisory(a Advisory) bool { panic("unwritten") }

// UnlockAllAdvisory undoes every LockAdvisory.
func (s *Session) UnlockAllAdvisory() { panic("unwritten") }

// Isolation is a transaction's isolation level.
type Isolation uint8

// The isolation levels.
const (
	ReadCommitted Isolation = iota
	RepeatableRead
)

// Tx is a transaction.
type Tx struct {
	Isolation Isolation // may be changed before the first Snapshot
}

// Begin starts a transaction.
func (s *Session) Begin(isolation Isolation) *Tx { panic("unwritten") }

// Engine returns the transaction's engine.
func (tx *Tx) Engine() *Engine { panic("unwritten") }

// Commit makes the transaction durable and visible, or else rolls it back.
func (tx *Tx) Commit(ctx context.Context) error { panic("unwritten") }

// Rollback ends the transaction. It does nothing if that has ended already.
func (tx *Tx) Rollback() { panic("unwritten") }

// Savepoint marks the present state, and returns the mark's depth.
func (tx *Tx) Savepoint() int { panic("unwritten") }

// RollbackTo undoes all since the mark, and frees the locks taken since. The mark stays.
func (tx *Tx) RollbackTo(mark int) { panic("unwritten") }

// Release forgets the mark and those after it.
func (tx *Tx) Release(mark int) { panic("unwritten") }

// Catalog returns the latest committed catalog with the transaction's own changes, at any isolation level.
func (tx *Tx) Catalog() *catalog.Catalog { panic("unwritten") }

// Snapshot returns what a statement sees: committed rows as the isolation level says, and own writes so far.
func (tx *Tx) Snapshot() *Snapshot { panic("unwritten") }

// Latest is Snapshot as under READ COMMITTED, for checking constraints and rewriting tables.
func (tx *Tx) Latest() *Snapshot { panic("unwritten") }

// LockMode is one of PostgreSQL's table lock modes, under its number there.
type LockMode uint8

// The lock modes.
const (
	AccessShare LockMode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// LockTable locks a table, or any other object, until the transaction ends.
func (tx *Tx) LockTable(ctx context.Context, oid OID, mode LockMode) error { panic("unwritten") }

// TryLockTable is LockTable that does not wait. It reports whether it got the lock.
func (tx *Tx) TryLockTable(oid OID, mode LockMode) bool { panic("unwritten") }

// LockName keeps other transactions from locking the name until this one ends. Look it up in tx.Catalog() afterwards.
func (tx *Tx) LockName(ctx context.Context, class catalog.Class, parent OID, name string) error {
	panic("unwritten")
}

// LockAdvisory takes the lock until the transaction ends. Without wait, it reports whether the lock was free.
func (tx *Tx) LockAdvisory(ctx context.Context, a Advisory, wait bool) (bool, error) {
	panic("unwritten")
}

// Put adds or replaces objects. A new stored table or sequence gets its storage; a new index must come through
// BuildIndex instead. The caller holds the locks that PostgreSQL would: AccessExclusive to change a table's columns.
// Columns may be added (older rows have Column.Missing) or dropped freely; another type needs Rewrite.
func (tx *Tx) Put(objects ...catalog.Object) { panic("unwritten") }

// Delete removes an object, and its storage with it.
func (tx *Tx) Delete(oid OID) { panic("unwritten") }

// BuildIndex puts the index in the catalog and builds it, or builds it anew. It locks the table against writers:
// throughout, or if concurrently, at most for a moment at the end. Duplicates in a unique index give 23505.
func (tx *Tx) BuildIndex(ctx context.Context, index *catalog.Index, concurrently bool) error {
	panic("unwritten")
}

// Truncate locks a table and empties it.
func (tx *Tx) Truncate(ctx context.Context, table OID) error { panic("unwritten") }

// Rewrite replaces old's table with convert of each of old's rows, and rebuilds its indexes. Lock the table, take old
// from tx.Latest(), Put the new definitions of the table and its indexes, and then call it. Convert gets a row by
// position under the old definition, and returns one under the new; it may reuse the slice.
func (tx *Tx) Rewrite(ctx context.Context, old *View, convert func(row []types.Value) ([]types.Value, error)) error {
	panic("unwritten")
}

// NextValue advances a sequence. No rollback undoes that.
func (tx *Tx) NextValue(seq *catalog.Sequence) (int64, error) { panic("unwritten") }

// SetValue is setval. No rollback undoes it.
func (tx *Tx) SetValue(seq *catalog.Sequence, value int64, called bool) error { panic("unwritten") }

// RestartSequence makes value the next one, as part of the transaction.
func (tx *Tx) RestartSequence(seq *catalog.Sequence, value int64) { panic("unwritten") }

// LastValue returns a sequence's last_value and is_called.
func (tx *Tx) LastValue(seq *catalog.Sequence) (value int64, called bool) { panic("unwritten") }

// Snapshot is an unchanging view of the database.
type Snapshot struct{}

// Catalog returns the definitions as of the snapshot's taking.
func (s *Snapshot) Catalog() *catalog.Catalog { panic("unwritten") }

// Table returns the rows of a stored table.
func (s *Snapshot) Table(oid OID) (*View, error) { panic("unwritten") }

// Size returns the bytes that a table or an index takes, and 0 for anything else.
func (s *Snapshot) Size(oid OID) int64 { panic("unwritten") }

// View is one table in one snapshot. Columns are named by position. A nil *pages.Counter counts nothing.
type View struct{}

// Def returns the table's definition.
func (v *View) Def() *catalog.Table { panic("unwritten") }

// Rows returns the exact number of rows, in constant time.
func (v *View) Rows() int { panic("unwritten") }

// Visible reports whether the row is in the view.
func (v *View) Visible(id RowID) bool { panic("unwritten") }

// Value returns one column of a row.
func (v *View) Value(c *pages.Counter, id RowID, column int) (types.Value, error) { panic("unwritten") }

// Fetch sets out[i] to columns[i] of a row.
func (v *View) Fetch(c *pages.Counter, id RowID, columns []int, out []types.Value) error {
	panic("unwritten")
}

// Sample returns up to n rows spread evenly over the table, in order.
func (v *View) Sample(n int) []RowID { panic("unwritten") }

// Stats describes a column, as estimated from a sample.
type Stats struct {
	NullFraction float64
	Distinct     float64
	Width        float64       // mean bytes
	Sample       []types.Value // up to 1,024 values, sorted, with repeats and no NULL; nil for wide or unordered types
}

// Stats returns a column's statistics. They are kept until a tenth of the table has changed.
func (v *View) Stats(column int) *Stats { panic("unwritten") }

// Scanner reads rows in order of id, a batch at a time. The zero Scanner is ready for Reset, which reuses its memory.
type Scanner struct {
	IDs     []RowID
	Columns [][]types.Value // Columns[i][j] is the i-th chosen column of row IDs[j]; the next batch overwrites the slices
}

// Reset starts a scan of the chosen columns, over the view's rows that are in within, or all if that is nil.
func (s *Scanner) Reset(v *View, c *pages.Counter, columns []int, within *RowSet) { panic("unwritten") }

// Next reads the next batch, which is never empty. Batches start small and grow.
func (s *Scanner) Next() (bool, error) { panic("unwritten") }

// Range is the scalars from Low to High, both included. Floats are in SQL's order, where NaN is greatest.
type Range struct{ Low, High types.Value }

// Match returns the view's rows, among within unless that is nil, whose column lies in one of the ranges.
// The column's type must be a scalar one (Width > 0). NULL matches nothing.
func (v *View) Match(c *pages.Counter, column int, ranges []Range, within *RowSet) (*RowSet, error) {
	panic("unwritten")
}

// KeyRange chooses entries of a btree. Every key column is stored ascending with NULLs last, whatever was declared.
type KeyRange struct {
	Equal []types.Value // the leading key columns; here NULL equals NULL
	// Low and High bound the next key column, unless they are NULL. With either, or NotNull, its NULLs are left out.
	Low, High         types.Value
	LowOpen, HighOpen bool
	NotNull           bool
	Descending        bool
}

// KeyCursor yields rows in order of key, and then of id. The zero KeyCursor is ready for Seek, which reuses its memory.
type KeyCursor struct{}

// Seek starts on a range of an ordered index. Values are encoded as the index's Key.Type.
func (k *KeyCursor) Seek(v *View, c *pages.Counter, index OID, r KeyRange) error { panic("unwritten") }

// Next returns the next row of the view.
func (k *KeyCursor) Next() (RowID, bool, error) { panic("unwritten") }

// Neighbor is a row at a distance. Neighbors sort by distance, with NaN last, and then by id.
type Neighbor struct {
	Distance float64
	ID       RowID
}

// Search asks for the nearest rows. Rows whose vector is NULL are never among them.
type Search struct {
	Index   OID // a vector index, whose key is searched; or 0 to scan Column
	Column  int
	Metric  kernel.Metric
	Weights *kernel.Weights // replaces the metric L2, if set
	Query   []float32
	K       int
	After   *Neighbor // only what sorts after it, if set
	Radius  *float64  // only distances up to and including it, if set

	Within *RowSet                   // only these rows, if set
	Filter func(RowID) (bool, error) // only rows that pass, if set; called on the caller's goroutine, for few rows

	Recall        float64 // 0 or 1 for the exact answer
	Probes, Level int     // 0 for the exact answer

	Counter                 *pages.Counter
	ClustersRead, Distances int64 // Nearest adds to them
}

// Nearest appends to dst the first s.K rows that qualify, in order. A row of another length than the query is an error.
func (v *View) Nearest(ctx context.Context, s *Search, dst []Neighbor) ([]Neighbor, error) {
	panic("unwritten")
}

// Writer changes one table for one statement. Rows are indexed by position, dropped columns included.
type Writer struct {
	// Arbiters are ON CONFLICT's unique indexes. They are checked first, and only they give a Conflict.
	Arbiters []OID
}

// Writer starts writing to the table of a statement's view. It takes the lock RowExclusive.
func (tx *Tx) Writer(ctx context.Context, v *View) (*Writer, error) { panic("unwritten") }

// Locker is Writer for SELECT FOR UPDATE and foreign keys: it takes only RowShare, and serves only Lock and Fetch.
func (tx *Tx) Locker(ctx context.Context, v *View) (*Writer, error) { panic("unwritten") }

// Insert adds a copy of the row and returns its id. It waits for transactions that hold one of its unique keys.
// If an arbiter has the key, it adds nothing and returns the row that is in the way, with conflict set.
// Any other duplicate is PostgreSQL's 23505. Indexes of deferrable constraints are not checked: see CheckUnique.
// Many rows go straight to segments, so memory stays bounded.
func (w *Writer) Insert(ctx context.Context, row []types.Value) (id RowID, conflict bool, err error) {
	panic("unwritten")
}

// CheckUnique returns 23505 if more than one row has the key that row has in the index.
func (w *Writer) CheckUnique(ctx context.Context, index OID, row []types.Value) error {
	panic("unwritten")
}

// RowLock is the strength of a row lock.
type RowLock uint8

// The row locks, weakest first.
const (
	ForKeyShare RowLock = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// Wait says what to do about a row that another transaction has locked.
type Wait uint8

// The ways to wait.
const (
	Block Wait = iota
	SkipLocked
	NoWait
)

// Outcome is the result of locking a row.
type Outcome uint8

// The outcomes.
const (
	Locked       Outcome = iota
	Moved                // others updated the row, and its newest version is locked: Fetch that and check it again
	Gone                 // another transaction deleted it, or it was skipped
	SelfModified         // this transaction has updated or deleted it
)

// Lock locks a row, and returns its newest version. Under REPEATABLE READ, a change by others gives 40001.
func (w *Writer) Lock(ctx context.Context, id RowID, mode RowLock, wait Wait) (RowID, Outcome, error) {
	panic("unwritten")
}

// Fetch is View.Fetch for any row that Lock or Insert returned, even one newer than the view.
func (w *Writer) Fetch(id RowID, columns []int, out []types.Value) error { panic("unwritten") }

// Wrote reports whether this transaction made the row after the view was taken.
func (w *Writer) Wrote(id RowID) bool { panic("unwritten") }

// Delete removes a row that is locked ForUpdate.
func (w *Writer) Delete(id RowID) error { panic("unwritten") }

// Update replaces a row that is locked ForNoKeyUpdate, or ForUpdate if a key changes. It returns the new version.
func (w *Writer) Update(ctx context.Context, id RowID, row []types.Value) (RowID, error) {
	panic("unwritten")
}
