package run

import (
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// slots are places in the frame.
type slots []*types.Value

func (c *Compiler) slots(cols []plan.Col) slots {
	s := make(slots, len(cols))
	for i, col := range cols {
		s[i] = c.Slot(col)
	}
	return s
}

func (s slots) appendTo(row []types.Value) []types.Value {
	for _, slot := range s {
		row = append(row, *slot)
	}
	return row
}

func (s slots) load(row []types.Value) {
	for i, slot := range s {
		*slot = row[i]
	}
}

func (s slots) copyFrom(from slots) {
	for i, slot := range s {
		*slot = *from[i]
	}
}

func (s slots) setNull() {
	for _, slot := range s {
		*slot = types.Null
	}
}

// rowStore keeps rows, in chunks so that growing copies nothing.
type rowStore struct {
	width, len int
	chunks     [][]types.Value
	memory     *Account
}

const chunkRows = 1024

func (c *Compiler) rowStore(width int) *rowStore {
	s := &rowStore{width: width, memory: c.Account()}
	c.OnClose(s.reset)
	return s
}

func (s *rowStore) reset() {
	s.len, s.chunks = 0, nil
	s.memory.Free()
}

func (s *rowStore) add(from slots) error {
	if s.len == 0 {
		s.chunks = append(s.chunks, nil)
	} else if s.len%chunkRows == 0 {
		s.chunks = append(s.chunks, make([]types.Value, 0, chunkRows*s.width))
	}
	chunk := &s.chunks[len(s.chunks)-1]
	*chunk = from.appendTo(*chunk)
	s.len++
	return s.memory.Add(sizeOf((*chunk)[len(*chunk)-s.width:]) + 1) // even a row of no columns costs something
}

func (s *rowStore) at(i int) []types.Value {
	return s.chunks[i/chunkRows][i%chunkRows*s.width:][:s.width]
}
