package exec

import (
	"math"

	"vorodb/internal/types"
	"vorodb/planner/command"
	"vorodb/wire"
)

// declare is DECLARE. The cursor takes the snapshot and the parameters of the portal that runs it.
func (p *portal) declare(c *command.Declare) error {
	s := p.session
	if !c.Hold {
		if err := s.requireBlock("DECLARE CURSOR", true); err != nil {
			return err
		}
	}
	if err := s.checkWritable(c.Query); err != nil {
		return err
	}
	// A statement of its own keeps the cursor's plan apart from later uses of a prepared DECLARE.
	st := &statement{query: p.statement.query, source: p.statement.source, plan: c.Query}
	cursor, err := s.addPortal(c.Name, st, c.Query, p.snapshot, p.params)
	if err != nil {
		return err
	}
	cursor.cursor, cursor.scroll, cursor.tag, cursor.count = c, c.Scroll, "SELECT", 0
	if c.Binary {
		cursor.formats = wire.Formats{1}
	}
	return nil
}

// fetch is FETCH or MOVE.
func (p *portal) fetch(c *command.Fetch) error {
	cursor, err := p.session.portal("cursor", c.Name)
	if err != nil {
		return err
	}
	if cursor == p || !cursor.returnsRows || cursor.plan.Utility != nil {
		return cursor.errCannotRun()
	}
	if !p.simple && !c.Move && !sameResults(p.results, cursor.results) {
		return errResultChanged()
	}
	if !cursor.started {
		if err := cursor.start(true); err != nil {
			return err
		}
	}
	visit := func(row []types.Value) error { return p.add(row...) }
	if p.tag = "FETCH"; c.Move {
		p.tag, visit = "MOVE", skip
	} else if p.simple { // nothing can suspend it, so the rows need not be kept
		p.formats, p.simple, visit = cursor.formats, false, p.send
		p.session.conn.Describe(fields(p.results, p.formats))
		defer func() { p.returnsRows = false }()
	}
	p.count, err = cursor.move(c.Direction, c.Count, visit)
	return err
}

// move goes where FETCH says, and visits the rows that FETCH returns.
func (p *portal) move(direction command.Direction, n int64, visit func([]types.Value) error) (count int64, err error) {
	switch {
	case direction == command.Forward && n > 0:
		return p.advance(1, n, visit)
	case direction == command.Forward && n < 0:
		return p.advance(-1, -n, visit)
	case direction != command.Absolute:
		n = p.position + min(n, math.MaxInt64-p.position)
	case n < 0: // counted from the end
		if _, _, err := p.seek(math.MaxInt64); err != nil {
			return 0, err
		}
		n += p.position
	}
	row, ok, err := p.seek(n)
	if !ok || err != nil {
		return 0, err
	}
	return 1, visit(row)
}

// closeCursor is CLOSE, of all cursors but the running portal if name is empty.
func (p *portal) closeCursor(name string) error {
	if name == "" {
		p.session.closePortals(func(other *portal) bool { return other != p })
		return nil
	}
	cursor, err := p.session.portal("cursor", name)
	if err == nil {
		cursor.close()
	}
	return err
}

func (p *portal) holdable() bool { return p.cursor != nil && p.cursor.Hold }

// hold reads a cursor's remaining rows, so that it can outlive its transaction.
func (p *portal) hold() error {
	if !p.started {
		if err := p.start(true); err != nil {
			return err
		}
	}
	return p.materialize()
}
