package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/btree"

	"vorodb/indexes/points"
	"vorodb/internal/catalog"
	"vorodb/internal/engine/lock"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

const defaultCacheBytes = 1 << 30

// Options configures an Engine. Zero values give the defaults.
type Options struct {
	FS         vfs.FS
	CacheBytes int64
	Logger     *slog.Logger
	// Compile is called for indexes that have an expression or a predicate, from any goroutine and during Open.
	Compile func(c *catalog.Catalog, index *catalog.Index) (Evaluator, error)
	// Bootstrap gives the objects of a new folder. It is called only for one. Without it, the folder must exist.
	Bootstrap func() []catalog.Object
	// TailRows is how many new rows stay in memory before they are sealed. The other thresholds scale with it,
	// so that a test which sets it to 8 exercises all of upkeep.
	TailRows int
	// NoUpkeep leaves all upkeep to Settle.
	NoUpkeep bool
}

// Engine is an open data folder. It may be used concurrently.
type Engine struct {
	opts   Options
	limits limits
	folder io.Closer // its lock
	files  *pages.Store
	log    *pebble.DB

	published atomic.Pointer[state]
	lastOID   atomic.Uint32
	locks     lock.Manager
	tickets   atomic.Uint64
	sessions  sync.Map // of *Session

	mu       sync.Mutex
	head     *state // after the last commit, which may not be durable yet
	group    *group // takes the commits until the log's writer takes it
	counters map[OID]*counter
	garbage  []garbage

	wake       chan struct{} // for the log's writer
	logWriter  sync.WaitGroup
	upkeep     sync.WaitGroup
	stopUpkeep context.CancelFunc

	failure atomic.Pointer[sqlerr.Error]
	failed  chan struct{}
	stuck   chan struct{} // closed when Pebble cannot be called any more
	stick   func()
}

// Open opens or creates the data folder dir.
func Open(dir string, opts Options) (*Engine, error) {
	opts.FS, opts.Logger = cmp.Or(opts.FS, vfs.Default), cmp.Or(opts.Logger, slog.Default())
	e := &Engine{opts: opts, limits: newLimits(cmp.Or(opts.TailRows, defaultTailRows)), counters: map[OID]*counter{},
		wake: make(chan struct{}, 1), failed: make(chan struct{}), stuck: make(chan struct{})}
	e.stick = sync.OnceFunc(func() { close(e.stuck) })
	var err error
	if e.folder, err = claimFolder(opts.FS, dir, opts.Bootstrap != nil); err != nil {
		return nil, err
	}
	if err := e.open(dir); err != nil {
		return nil, errors.Join(err, e.release())
	}
	var ctx context.Context
	ctx, e.stopUpkeep = context.WithCancel(points.Background(context.Background()))
	for in := lane(0); in < laneCount && !opts.NoUpkeep; in++ {
		e.upkeep.Go(func() { e.keepUp(ctx, in) })
	}
	return e, nil
}

func (e *Engine) open(dir string) (err error) {
	fs := e.opts.FS
	if e.files, err = pages.Open(fs, fs.PathJoin(dir, pagesFolder), cmp.Or(e.opts.CacheBytes, defaultCacheBytes)); err != nil {
		return err
	}
	if err = e.openLog(fs.PathJoin(dir, logFolder)); err == nil {
		e.head, err = e.recover()
	}
	if err != nil {
		return logError(err)
	}
	e.group = e.newGroup(1)
	e.logWriter.Go(func() {
		if err := e.guard(e.writeLog); err != nil {
			_ = e.fail(err)
		}
	})
	if e.head == nil {
		return e.bootstrap()
	}
	e.published.Store(e.head)
	return e.sweep(e.head)
}

func (e *Engine) bootstrap() error {
	ids, err := e.files.List()
	if err != nil {
		return err
	}
	if len(ids) > 0 || e.opts.Bootstrap == nil {
		return sqlerr.New(sqlerr.DataCorrupted, "the data folder's log is missing or empty")
	}
	e.head = &state{seq: 1, catalog: new(catalog.Catalog), stores: new(btree.Map[OID, *store])}
	e.published.Store(e.head)
	e.lastOID.Store(uint32(catalog.FirstOID) - 1)
	session := e.NewSession(0)
	defer session.Close()
	tx := session.Begin(ReadCommitted)
	tx.Put(e.opts.Bootstrap()...)
	return tx.Commit(context.Background())
}

// Close stops upkeep and closes the folder. All sessions must have been closed.
func (e *Engine) Close() error {
	e.stopUpkeep()
	e.upkeep.Wait()
	err := e.commit(func(*state) {
		for oid, c := range e.counters {
			if c.logged != c.position { // so that no value is skipped
				c.logged, c.reserved, e.group.counters[oid] = c.position, 0, c
			}
		}
	})
	e.collect()
	return errors.Join(err, e.release())
}

func (e *Engine) release() error {
	close(e.wake)
	e.logWriter.Wait()
	var errs []error
	select {
	case <-e.stuck:
	default:
		if e.log != nil {
			errs = append(errs, e.guard(e.log.Close))
		}
	}
	if e.files != nil {
		errs = append(errs, e.files.Close())
	}
	return errors.Join(append(errs, e.folder.Close())...)
}

// Failed is closed once the log cannot be written. Every later commit fails with Err, and the server should stop.
func (e *Engine) Failed() <-chan struct{} { return e.failed }

// Err returns why Failed was closed, or nil.
func (e *Engine) Err() error {
	if err := e.failure.Load(); err != nil {
		return new(*err) // callers add to the errors that they get
	}
	return nil
}

// fail stops all commits. After a failed write or sync, nothing tells what the log holds but reading it again.
func (e *Engine) fail(cause error) error {
	if e.failure.CompareAndSwap(nil, logError(cause)) {
		e.opts.Logger.Error("the log cannot be written", "error", cause)
		close(e.failed)
	}
	return e.Err()
}

// NewOID returns an oid that no object has had.
func (e *Engine) NewOID() OID { return OID(e.lastOID.Add(1)) }

// CacheStats returns the page cache's figures.
func (e *Engine) CacheStats() pages.Stats { return e.files.Stats() }
