package run

import (
	"bytes"
	"cmp"
	endian "encoding/binary"
	"slices"

	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// sorter puts rows in the order of their keys, stably.
type sorter struct {
	p       *Program
	key     key
	columns slots
	rows    *rowStore
	entries []sortEntry
	tails   []byte // of the keys that are longer than an entry's prefix
	memory  *Account

	keep   int    // if positive, only so many first rows are wanted
	cutoff []byte // then no row from this key on can be among them
}

const (
	prefixLen     = 16
	sortEntrySize = 40
)

type sortEntry struct {
	high, low uint64 // the key's first bytes, which decide most comparisons
	tail      int
	tailLen   int
	row       int
}

func (c *Compiler) sorter(keys []plan.SortKey, keep []plan.Col) *sorter {
	s := &sorter{p: c.Program, key: c.sortKey(keys), columns: c.slots(keep), rows: c.rowStore(len(keep)), memory: c.Account()}
	c.OnClose(s.reset)
	return s
}

func (s *sorter) reset() {
	s.rows.reset()
	s.memory.Free()
	s.entries, s.tails, s.cutoff = nil, nil, nil
}

// add takes the row that is in the frame.
func (s *sorter) add() error {
	key := s.key.ofColumns()
	if s.cutoff != nil && bytes.Compare(key, s.cutoff) >= 0 {
		return nil
	}
	if err := s.addKeyed(key); err != nil {
		return err
	}
	if s.keep > 0 && len(s.entries)/2 >= max(s.keep, 32) {
		return s.trim()
	}
	return nil
}

func (s *sorter) addKeyed(key []byte) error {
	var prefix [prefixLen]byte
	tail := key[copy(prefix[:], key):]
	high, low := endian.BigEndian.Uint64(prefix[:]), endian.BigEndian.Uint64(prefix[8:])
	s.entries = append(s.entries, sortEntry{high, low, len(s.tails), len(tail), s.rows.len})
	s.tails = append(s.tails, tail...)
	return cmp.Or(s.memory.Add(sortEntrySize+len(tail)), s.rows.add(s.columns))
}

// trim drops the rows that cannot be among the first, and leaves the frame as it found it.
func (s *sorter) trim() error {
	if err := s.sort(); err != nil {
		return err
	}
	defer s.columns.load(s.columns.appendTo(nil))
	entries, rows, tails := s.entries[:s.keep], *s.rows, s.tails
	s.reset()
	for _, e := range entries {
		s.cutoff = endian.BigEndian.AppendUint64(endian.BigEndian.AppendUint64(s.cutoff[:0], e.high), e.low)
		s.cutoff = append(s.cutoff, tails[e.tail:][:e.tailLen]...)
		s.columns.load(rows.at(e.row))
		if err := s.addKeyed(s.cutoff); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) sort() (err error) {
	slices.SortFunc(s.entries, func(a, b sortEntry) int {
		if err != nil { // cancelled: a run of equals ends the sort quickly
			return 0
		}
		err = s.p.Tick()
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		return cmp.Or(bytes.Compare(s.tails[a.tail:][:a.tailLen], s.tails[b.tail:][:b.tailLen]), a.row-b.row)
	})
	return err
}

// load puts the i-th row of the sorted ones into the frame.
func (s *sorter) load(i int) { s.columns.load(s.rows.at(s.entries[i].row)) }

// sortOp sorts each run of rows that agree in the presorted keys. With no such keys, the whole input is one run.
type sortOp struct {
	*sorter
	input     Operator
	presorted key
	goal      goal
	wanted    int64 // rows of the input: one more than the goal, to see the last run end

	next    int
	runKey  []byte
	pending []types.Value // the first row of the next run
	started bool
	ended   bool
}

func (c *Compiler) sort(n *plan.Sort, g goal) Operator {
	s := &sortOp{sorter: c.sorter(n.Keys[n.Presorted:], n.Keep), presorted: c.sortKey(n.Keys[:n.Presorted]), goal: g}
	var below goal
	if n.Presorted > 0 {
		below.rows = &s.wanted
	}
	s.input = c.node(n.Input, below)
	return s
}

func (s *sortOp) Open() error {
	s.reset()
	s.next, s.started, s.ended, s.keep = 0, false, false, 0
	if s.wanted = s.goal.count(); s.wanted >= 0 {
		if s.goal.firm {
			s.keep = int(s.wanted)
		}
		s.wanted++
	}
	return s.input.Open()
}

func (s *sortOp) Next() (bool, error) {
	for s.next == len(s.entries) {
		if s.ended {
			return false, nil
		}
		if err := s.readRun(); err != nil {
			return false, err
		}
	}
	s.load(s.next)
	s.next++
	return true, s.p.Tick()
}

func (s *sortOp) readRun() error {
	s.reset()
	s.next = 0
	if s.started {
		s.columns.load(s.pending)
		if err := s.add(); err != nil {
			return err
		}
	}
	for {
		ok, err := s.input.Next()
		if err != nil {
			return err
		}
		if !ok {
			s.ended = true
			return s.sort()
		}
		key := s.presorted.ofColumns()
		if !s.started {
			s.started, s.runKey = true, append(s.runKey[:0], key...)
		} else if !bytes.Equal(key, s.runKey) {
			s.runKey, s.pending = append(s.runKey[:0], key...), s.columns.appendTo(s.pending[:0])
			return s.sort()
		}
		if err := s.add(); err != nil {
			return err
		}
	}
}
