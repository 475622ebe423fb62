package run

import (
	"time"

	"vorodb/internal/engine"
	"vorodb/pages"
)

// measure wraps an operator for EXPLAIN ANALYZE. Its figures are sums over all loops.
type measure struct {
	Operator
	loops, rows    int64
	startup, total time.Duration
	beforeFirst    bool

	// For a scan.
	removed int64
	io      pages.Counter
	search  *engine.Search
}

func (m *measure) Open() error {
	m.loops++
	m.beforeFirst = true
	defer m.since(time.Now())
	return m.Operator.Open()
}

func (m *measure) Next() (bool, error) {
	start := time.Now()
	ok, err := m.Operator.Next()
	m.since(start)
	if m.beforeFirst = false; ok {
		m.rows++
	}
	return ok, err
}

func (m *measure) since(start time.Time) {
	elapsed := time.Since(start)
	if m.total += elapsed; m.beforeFirst {
		m.startup += elapsed
	}
}
