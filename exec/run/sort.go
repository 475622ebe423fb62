package run

import (
	"bytes"
	"cmp"

	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// sorter puts rows in the order of their keys, stably.
type sorter struct {
	p       *Program
	key     key
	columns Slots
	rows    *rowStore
	keys    keyList     // of rows
	entries []sortEntry // once they are sorted
	memory  *Account

	keep   int    // if positive, only so many first rows are wanted
	cutoff []byte // then no row from this key on can be among them
}

func (c *Compiler) sorter(keys []plan.SortKey, keep []plan.Col) *sorter {
	s := &sorter{p: c.Program, key: c.sortKey(keys), columns: c.Slots(keep), rows: c.rowStore(len(keep)), memory: c.Account()}
	c.OnClose(s.reset)
	return s
}

func (s *sorter) reset() {
	s.rows.reset()
	s.memory.Free()
	s.keys, s.entries, s.cutoff = keyList{}, nil, nil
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
	if s.keep > 0 && s.rows.len/2 >= max(s.keep, 32) {
		return s.trim()
	}
	return nil
}

func (s *sorter) addKeyed(key []byte) error {
	s.keys.add(key)
	return cmp.Or(s.memory.Add(sortEntrySize+len(key)), s.rows.add(s.columns))
}

// trim drops the rows that cannot be among the first, and leaves the frame as it found it.
func (s *sorter) trim() error {
	if err := s.sort(); err != nil {
		return err
	}
	defer s.columns.Load(s.columns.appendTo(nil))
	entries, rows, keys := s.entries[:s.keep], *s.rows, s.keys
	s.reset()
	for _, e := range entries {
		s.cutoff = keys.at(e.id)
		s.columns.Load(rows.at(e.id))
		if err := s.addKeyed(s.cutoff); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) sort() (err error) {
	s.entries, err = s.p.sortKeys(&s.keys)
	return err
}

// load puts the i-th row of the sorted ones into the frame.
func (s *sorter) load(i int) { s.columns.Load(s.rows.at(s.entries[i].id)) }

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
		s.columns.Load(s.pending)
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
