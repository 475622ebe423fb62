package run

import (
	"unsafe"

	"vorodb/internal/types"
)

// Budget is the memory that a run may hold.
type Budget interface {
	// Reserve takes bytes from the budget, or fails with SQLSTATE 53200.
	Reserve(bytes int64) error
	// Release gives bytes back.
	Release(bytes int64)
}

const (
	reserveStep = 256 << 10 // so that small queries never touch the budget, which is shared
	huge        = 1 << 20   // a single value or result row of this size counts, though nothing keeps it
	valueSize   = int(unsafe.Sizeof(types.Null))
)

// meter counts the memory of one run against its budget.
type meter struct {
	budget         Budget
	used, reserved int64
}

func (m *meter) add(bytes int64) error {
	m.used += bytes
	short := m.used - m.reserved
	if short < reserveStep || m.budget == nil {
		return nil
	}
	if err := m.budget.Reserve(short); err != nil {
		return err
	}
	m.reserved += short
	return nil
}

func (m *meter) release() {
	if m.reserved > 0 {
		m.budget.Release(m.reserved)
	}
	*m = meter{}
}

// Account is the memory that one structure holds.
type Account struct {
	meter *meter
	bytes int64
}

// Account opens an account with the run's budget. The end of the run empties it.
func (c *Compiler) Account() *Account {
	a := &Account{meter: &c.memory}
	c.OnClose(a.Free)
	return a
}

// Add records more bytes, and fails if the budget does not have them.
func (a *Account) Add(bytes int) error {
	a.bytes += int64(bytes)
	return a.meter.add(int64(bytes))
}

// Free records that the structure holds nothing any more.
func (a *Account) Free() {
	a.meter.used -= a.bytes
	a.bytes = 0
}

func sizeOf(values []types.Value) int {
	size := valueSize * len(values)
	for _, v := range values {
		size += v.Len()
	}
	return size
}
