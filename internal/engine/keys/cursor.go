package keys

import (
	"github.com/tidwall/btree"

	"vorodb/pages"
)

// Bounds is the keys from Low up to but not including High. An empty High is no limit.
type Bounds struct {
	Low, High  string
	Exact      bool // only Low itself, in ascending order; High is ignored
	Descending bool
}

func (b *Bounds) above(key string) bool {
	if b.Exact {
		return key > b.Low
	}
	return b.High != "" && key >= b.High
}

// Cursor yields the entries of several runs in order. The zero Cursor is ready for Reset, which reuses its memory.
type Cursor struct {
	bounds  Bounds
	counter *pages.Counter
	sources []*source // the first active have an entry to give, and are in the order of those
	active  int
	started bool
}

type source struct {
	head Entry
	run  *Run
	base uint64

	position int // in a file
	iterator btree.IterG[Entry]
}

// Reset empties the cursor.
func (c *Cursor) Reset(counter *pages.Counter, b Bounds) {
	c.bounds, c.counter, c.active, c.started = b, counter, 0, false
}

// Add includes a run whose rows count from base. All calls must come before Next.
func (c *Cursor) Add(run *Run, base uint64) error {
	if ok, err := run.mayHold(c.counter, &c.bounds); !ok {
		return err
	}
	if c.active == len(c.sources) {
		c.sources = append(c.sources, new(source))
	}
	s := c.sources[c.active]
	s.run, s.base = run, base
	ok, err := c.seek(s)
	if ok {
		copy(c.sources[1:], c.sources[:c.active])
		c.sources[0] = s
		c.active++
		c.sink()
	}
	return err
}

// seek gives s its first head.
func (c *Cursor) seek(s *source) (ok bool, err error) {
	b := &c.bounds
	if s.run.file == nil {
		s.iterator.Init(s.run.tree, false)
		switch {
		case !b.Descending:
			ok = s.iterator.Seek(Entry{Key: b.Low})
		case b.High != "" && s.iterator.Seek(Entry{Key: b.High}):
			ok = s.iterator.Prev()
		default:
			s.iterator.Init(s.run.tree, false)
			ok = s.iterator.Last()
		}
		return ok && c.accept(s, s.iterator.Item()), nil
	}
	switch {
	case !b.Descending:
		s.position, err = s.run.search(c.counter, b.Low)
	case b.High != "":
		s.position, err = s.run.search(c.counter, b.High)
		s.position--
	default:
		s.position = s.run.Len() - 1
	}
	if err != nil {
		return false, err
	}
	return c.load(s)
}

// step gives s its next head.
func (c *Cursor) step(s *source) (bool, error) {
	switch {
	case s.run.file == nil && c.bounds.Descending:
		return s.iterator.Prev() && c.accept(s, s.iterator.Item()), nil
	case s.run.file == nil:
		return s.iterator.Next() && c.accept(s, s.iterator.Item()), nil
	case c.bounds.Descending:
		s.position--
	default:
		s.position++
	}
	return c.load(s)
}

func (c *Cursor) load(s *source) (bool, error) {
	if s.position < 0 || s.position >= s.run.Len() {
		return false, nil
	}
	key, err := s.run.file.Columns[keyColumn].Value(c.counter, s.position)
	if err != nil || !c.accept(s, Entry{Key: key.Text()}) {
		return false, err
	}
	row, err := s.run.file.Columns[rowColumn].Value(c.counter, s.position)
	s.head.Row = s.base + uint64(row.Int())
	return err == nil, err
}

// accept makes e the head of s, and reports whether it is within the bounds.
func (c *Cursor) accept(s *source, e Entry) bool {
	s.head = Entry{e.Key, s.base + e.Row}
	if c.bounds.Descending {
		return e.Key >= c.bounds.Low
	}
	return !c.bounds.above(e.Key)
}

// sink moves the first source to its place. Runs are few, and those of rising keys do not interleave.
func (c *Cursor) sink() {
	s := c.sources[:c.active]
	for i := 1; i < len(s) && Compare(s[i-1].head, s[i].head) > 0 != c.bounds.Descending; i++ {
		s[i-1], s[i] = s[i], s[i-1]
	}
}

// Next returns the next entry.
func (c *Cursor) Next() (Entry, bool, error) {
	if c.started && c.active > 0 {
		s := c.sources[0]
		ok, err := c.step(s)
		if err != nil {
			return Entry{}, false, err
		}
		if ok {
			c.sink()
		} else {
			c.active--
			copy(c.sources, c.sources[1:c.active+1])
			c.sources[c.active] = s
		}
	}
	if c.started = true; c.active == 0 {
		return Entry{}, false, nil
	}
	return c.sources[0].head, true, nil
}

// Each calls yield with the remaining entries, and returns the first error.
func (c *Cursor) Each(yield func(Entry) error) error {
	for {
		entry, ok, err := c.Next()
		if ok {
			err = yield(entry)
		}
		if !ok || err != nil {
			return err
		}
	}
}
