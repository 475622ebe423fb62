package engine

import (
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
)

// reserveValues is how many values of a sequence are logged ahead, and so may be skipped after a crash.
const reserveValues = 32

// position is a sequence's last_value and is_called.
type position struct {
	Value  int64
	Called bool
}

// counter is a sequence's state. Engine.mu guards it.
type counter struct {
	position
	logged   position          // where it would go on after a crash
	reserved int               // how many steps lie between the two
	def      *catalog.Sequence // by which those steps were counted
	group    *group            // that logs it
}

func newCounter(p position) *counter { return &counter{position: p, logged: p} }

// withCounter runs f on a sequence's counter. If f returns true, the transaction must not commit before that is logged.
func (tx *Tx) withCounter(seq *catalog.Sequence, f func(*counter) (log bool, err error)) error {
	e := tx.Engine()
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := tx.counters[seq.OID]; c != nil {
		_, err := f(c)
		return err
	}
	c := e.counters[seq.OID]
	if c == nil {
		return errNoRelation(seq.OID)
	}
	log, err := f(c)
	if log {
		c.group = e.group
		e.group.counters[seq.OID] = c
	}
	if c.group != nil && (tx.reservation == nil || c.group.number > tx.reservation.number) {
		tx.reservation = c.group
	}
	return err
}

// stepsLeft returns how often a sequence can advance from value before it passes its bound.
func stepsLeft(seq *catalog.Sequence, value int64) uint64 {
	switch {
	case seq.Increment > 0 && value < seq.Max:
		return uint64(seq.Max-value) / uint64(seq.Increment)
	case seq.Increment < 0 && value > seq.Min:
		return uint64(value-seq.Min) / uint64(-seq.Increment)
	}
	return 0
}

// NextValue advances a sequence. No rollback undoes that.
func (tx *Tx) NextValue(seq *catalog.Sequence) (value int64, err error) {
	err = tx.withCounter(seq, func(c *counter) (bool, error) {
		first, last, end := seq.Min, seq.Max, "maximum"
		if seq.Increment < 0 {
			first, last, end = last, first, "minimum"
		}
		switch {
		case !c.Called:
		case stepsLeft(seq, c.Value) > 0:
			c.Value += seq.Increment
		case seq.Cycle:
			c.Value = first
		default:
			return false, sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded,
				`nextval: reached %s value of sequence "%s" (%d)`, end, seq.Name, last)
		}
		c.Called, value = true, c.Value
		if c.def == seq && c.reserved > 0 {
			c.reserved--
			return false, nil
		}
		c.def, c.reserved = seq, int(min(stepsLeft(seq, value), reserveValues))
		c.logged = position{value + int64(c.reserved)*seq.Increment, true}
		return true, nil
	})
	return value, err
}

// SetValue is setval. No rollback undoes it.
func (tx *Tx) SetValue(seq *catalog.Sequence, value int64, called bool) error {
	if value < seq.Min || value > seq.Max {
		return sqlerr.New(sqlerr.NumericValueOutOfRange,
			`setval: value %d is out of bounds for sequence "%s" (%d..%d)`, value, seq.Name, seq.Min, seq.Max)
	}
	return tx.withCounter(seq, func(c *counter) (bool, error) {
		*c = *newCounter(position{value, called})
		return true, nil
	})
}

// RestartSequence makes value the next one, as part of the transaction.
func (tx *Tx) RestartSequence(seq *catalog.Sequence, value int64) {
	if tx.counters == nil {
		tx.counters = map[OID]*counter{}
	}
	tx.counters[seq.OID] = newCounter(position{Value: value})
}

// LastValue returns a sequence's last_value and is_called.
func (tx *Tx) LastValue(seq *catalog.Sequence) (value int64, called bool) {
	value = seq.Start
	_ = tx.withCounter(seq, func(c *counter) (bool, error) { // a sequence that was dropped meanwhile looks unused
		value, called = c.Value, c.Called
		return false, nil
	})
	return value, called
}
