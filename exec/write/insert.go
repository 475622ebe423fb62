package write

import (
	"vorodb/exec/run"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

type insert struct {
	*table
	p      *run.Program
	input  run.Operator
	values []assignment

	// ON CONFLICT
	arbiters []catalog.OID
	existing run.Slots
	columns  []int
	set      []assignment // nil for DO NOTHING
	where    run.Expr
}

func (s *Session) insert(c *run.Compiler, n *plan.Insert) run.Operator {
	op := &insert{table: s.table(c, s.env().Catalog, &n.Target), p: c.Program, input: c.Node(n.Input), values: assignments(c, n.Row)}
	if on := n.OnConflict; on != nil {
		for _, index := range on.Arbiters {
			op.arbiters = append(op.arbiters, index.OID)
		}
		op.existing, op.columns = c.Slots(on.Existing), op.allColumns()
		op.set, op.where = assignments(c, on.Set), c.Expr(on.Where)
	}
	return op
}

func (op *insert) Open() error {
	if err := op.open(op.p.Context, op.p.Snapshot); err != nil {
		return err
	}
	op.writer.Arbiters = op.arbiters
	return op.input.Open()
}

func (op *insert) Next() (bool, error) {
	for {
		if ok, err := op.input.Next(); !ok || err != nil {
			return false, err
		}
		if op.set != nil {
			clear(op.row) // of the row that the last conflict updated
		}
		if err := assign(op.row, op.values); err != nil {
			return false, err
		}
		if err := op.complete(); err != nil {
			return false, err
		}
		if stored, err := op.store(); stored || err != nil {
			return err == nil, err
		}
	}
}

// store inserts the row or deals with its conflict, and reports whether any row was stored.
func (op *insert) store() (bool, error) {
	for {
		id, conflict, err := op.writer.Insert(op.p.Context, op.row)
		switch {
		case err != nil:
			return false, op.session.hideKey(err, op.def)
		case !conflict:
			return true, op.collect(op.p.Context, nil, op.row)
		case op.writer.Wrote(id) && op.set != nil:
			return false, errTwice()
		case op.session.tx.Isolation == engine.RepeatableRead && !op.view.Visible(id) && !op.writer.Wrote(id):
			return false, errConcurrentUpdate()
		case op.set == nil:
			return false, nil
		}
		switch _, outcome, err := op.writer.Lock(op.p.Context, id, engine.ForNoKeyUpdate, engine.Block); {
		case err != nil:
			return false, err
		case outcome == engine.SelfModified:
			return false, errTwice()
		case outcome == engine.Locked:
			return op.updateExisting(id)
		}
		// The row in the way has changed, and may have let go of the key.
	}
}

func (op *insert) updateExisting(id engine.RowID) (bool, error) {
	if err := op.fetch(id, op.columns); err != nil {
		return false, err
	}
	op.existing.Load(op.old)
	if holds, err := op.where.Holds(); !holds {
		return false, err
	}
	if err := assign(op.row, op.set); err != nil {
		return false, err
	}
	return true, op.update(op.p.Context, id)
}

func errTwice() error {
	return sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
		WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}

func errConcurrentUpdate() error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update")
}
