package run

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
	"vorodb/planner/plan"
)

// keyLookup yields the ids in a range of an ordered index, or in one range for each element of a list.
type keyLookup struct {
	index     catalog.OID
	equal     []Expr
	low, high Expr
	listAt    int // which of equal is a list, or -1
	compare   func(a, b types.Value) int

	keyRange engine.KeyRange
	list     []types.Value // the elements still to look up
	cursor   engine.KeyCursor
	seeking  bool

	sorts  bool // the index's order is neither wanted nor that of the ids
	ids    []engine.RowID
	memory *Account
}

func (c *Compiler) keyLookup(n *plan.KeyLookup) *keyLookup {
	k := &keyLookup{index: n.Index.OID, listAt: -1, memory: c.Account()}
	k.keyRange = engine.KeyRange{Equal: make([]types.Value, len(n.Equal)), Descending: n.Descending}
	for i, test := range n.Equal {
		k.equal = append(k.equal, c.Expr(test.Value))
		if test.List {
			k.listAt, k.compare = i, test.Value.Type.Elem().Comparer()
		}
	}
	if n.Low != nil {
		k.low, k.keyRange.LowOpen = c.Expr(n.Low.Value), n.Low.Op == builtin.Greater
	}
	if n.High != nil {
		k.high, k.keyRange.HighOpen = c.Expr(n.High.Value), n.High.Op == builtin.Less
	}
	k.sorts = !n.Ordered && (k.listAt >= 0 || len(n.Equal) < len(n.Index.Keys))
	c.OnClose(func() { k.list, k.ids, k.cursor = nil, nil, engine.KeyCursor{} })
	return k
}

func (k *keyLookup) start(t *table) error {
	if !k.sorts {
		return k.seek(t)
	}
	k.ids = nil
	err := k.each(t, func(id engine.RowID) { k.ids = append(k.ids, id) })
	slices.Sort(k.ids)
	return cmp.Or(err, k.memory.Add(8*len(k.ids)))
}

func (k *keyLookup) next(t *table) (id engine.RowID, ok bool, err error) {
	if !k.sorts {
		return k.nextByKey(t)
	}
	if ok = len(k.ids) > 0; ok {
		id, k.ids = k.ids[0], k.ids[1:]
	}
	return id, ok, nil
}

func (k *keyLookup) seek(t *table) error {
	k.list, k.seeking = nil, false
	k.memory.Free()
	r := &k.keyRange
	if hasNull, err := evalAll(k.equal, r.Equal); hasNull || err != nil {
		return err
	}
	if ok, err := evalBound(&k.low, &r.Low); !ok {
		return err
	}
	if ok, err := evalBound(&k.high, &r.High); !ok {
		return err
	}
	if k.listAt < 0 {
		k.seeking = true
		return k.cursor.Seek(t.view, t.io, k.index, *r)
	}
	list := r.Equal[k.listAt].Array()
	if err := k.memory.Add(valueSize * list.Len()); err != nil {
		return err
	}
	k.list = slices.DeleteFunc(list.Values(), types.Value.IsNull)
	if err := limit.Sort(t.p.env.Session, k.list, k.compare); err != nil {
		return err
	}
	k.list = slices.CompactFunc(k.list, func(a, b types.Value) bool { return k.compare(a, b) == 0 })
	return nil
}

// evalBound reports false if no row can lie within the bound.
func evalBound(bound *Expr, value *types.Value) (ok bool, err error) {
	if bound.Missing() {
		return true, nil
	}
	*value, err = bound.Eval()
	return err == nil && !value.IsNull(), err
}

func (k *keyLookup) nextByKey(t *table) (engine.RowID, bool, error) {
	for {
		if k.seeking {
			if id, ok, err := k.cursor.Next(); ok || err != nil {
				return id, ok, err
			}
		}
		if err := t.p.Tick(); len(k.list) == 0 || err != nil {
			return 0, false, err
		}
		k.keyRange.Equal[k.listAt], k.list, k.seeking = k.list[0], k.list[1:], true
		if err := k.cursor.Seek(t.view, t.io, k.index, k.keyRange); err != nil {
			return 0, false, err
		}
	}
}

func (k *keyLookup) each(t *table, visit func(engine.RowID)) error {
	err := k.seek(t)
	for ok := true; ok && err == nil; {
		var id engine.RowID
		if id, ok, err = k.nextByKey(t); ok {
			visit(id)
			err = t.p.Tick()
		}
	}
	return err
}

// columnTest is a comparison that the engine applies to a whole scalar column.
type columnTest struct {
	plan.Test
	value Expr
	float bool
}

func (c *Compiler) columnTest(test plan.Test) columnTest {
	t := test.Value.Type
	return columnTest{test, c.Expr(test.Value), t.IsFloat() || test.List && t.Elem().IsFloat()}
}

func (c *columnTest) match(t *table, within *engine.RowSet) (*engine.RowSet, error) {
	v, err := c.value.Eval()
	if err != nil {
		return nil, err
	}
	values := slices.Values([]types.Value{v})
	if c.List && !v.IsNull() {
		values = v.Array().All()
	}
	if c.Column == plan.RowIDColumn {
		return rowsAmong(t.view, values, within), nil
	}
	var ranges []engine.Range
	for v := range values {
		if !v.IsNull() {
			ranges = append(ranges, c.ranges(v)...)
		}
	}
	if len(ranges) == 0 {
		return new(engine.RowSet), nil
	}
	return t.view.Match(t.io, c.Column, ranges, within)
}

func rowsAmong(view *engine.View, ids iter.Seq[types.Value], within *engine.RowSet) *engine.RowSet {
	set := new(engine.RowSet)
	for v := range ids {
		if id := engine.RowID(v.Int()); !v.IsNull() && view.Visible(id) && (within == nil || within.Contains(id)) {
			set.Add(id)
		}
	}
	return set
}

// ranges returns the values that compare with v as the test asks.
func (c *columnTest) ranges(v types.Value) (ranges []engine.Range) {
	least, greatest := types.Int(math.MinInt64), types.Int(math.MaxInt64)
	before, after := types.Int(v.Int()-1), types.Int(v.Int()+1)
	if c.float {
		least, greatest = types.Float(math.Inf(-1)), types.Float(math.NaN())
		before, after = types.Float(math.Nextafter(v.Float(), math.Inf(-1))), types.Float(math.Nextafter(v.Float(), math.Inf(1)))
		if math.IsNaN(v.Float()) {
			v, before = greatest, types.Float(math.Inf(1))
		} else if math.IsInf(v.Float(), 1) {
			after = greatest
		}
	}
	switch c.Op {
	case builtin.Equal:
		return []engine.Range{{Low: v, High: v}}
	case builtin.LessOrEqual:
		return []engine.Range{{Low: least, High: v}}
	case builtin.GreaterOrEqual:
		return []engine.Range{{Low: v, High: greatest}}
	}
	if c.Op != builtin.Greater && !v.Identical(least) {
		ranges = append(ranges, engine.Range{Low: least, High: before})
	}
	if c.Op != builtin.Less && !v.Identical(greatest) {
		ranges = append(ranges, engine.Range{Low: after, High: greatest})
	}
	return ranges
}
