package run

import (
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// Slots are places in the frame.
type Slots []*types.Value

// Slots returns the places of some columns.
func (c *Compiler) Slots(cols []plan.Col) Slots {
	s := make(Slots, len(cols))
	for i, col := range cols {
		s[i] = c.Slot(col)
	}
	return s
}

func (s Slots) appendTo(row []types.Value) []types.Value {
	for _, slot := range s {
		row = append(row, *slot)
	}
	return row
}

// Load puts a row into the slots.
func (s Slots) Load(row []types.Value) {
	for i, slot := range s {
		*slot = row[i]
	}
}

// Compute puts the value of each expression into its slot, in order.
func (s Slots) Compute(exprs []Expr) (err error) {
	for i, slot := range s {
		if *slot, err = exprs[i].Eval(); err != nil {
			break
		}
	}
	return err
}

func (s Slots) copyFrom(from Slots) {
	for i, slot := range s {
		*slot = *from[i]
	}
}

func (s Slots) setNull() {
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

func (s *rowStore) add(from Slots) error {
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
