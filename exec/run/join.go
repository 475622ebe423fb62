package run

import "vorodb/planner/plan"

// join yields, for each left row in turn, its matches among the right side's candidates. So it keeps the order of
// its left side. The right side is either a plan that runs afresh for each left row, or a hashTable.
type join struct {
	p           *Program
	kind        plan.JoinKind
	left, right Operator
	on          Expr
	leftOut     Slots
	rightOut    Slots
	table       *hashTable // the right side, if it is buffered

	inRow     bool // a left row is in the frame, and has candidates left
	matched   bool
	leftEnded bool
	leftover  int // in a full join, the next right row that may have had no match
}

func (c *Compiler) join(n *plan.Join, g goal) Operator {
	j := &join{p: c.Program, kind: n.Kind, left: c.node(n.Left, g.loose()), right: c.Node(n.Right), on: c.Expr(n.On)}
	if n.Kind == plan.LeftJoin || n.Kind == plan.FullJoin {
		j.rightOut = c.Slots(plan.Outputs(n.Right))
	}
	if n.Kind == plan.FullJoin {
		j.leftOut = c.Slots(plan.Outputs(n.Left))
	}
	if n.Buffered {
		j.table = c.hashTable(n, j.right)
		j.right = j.table
	}
	return j
}

func (j *join) Open() error {
	j.inRow, j.leftEnded, j.leftover = false, false, 0
	if j.table != nil {
		j.table.restart()
	}
	return j.left.Open()
}

func (j *join) Next() (bool, error) {
	for !j.leftEnded {
		if !j.inRow {
			if err := j.nextLeft(); err != nil {
				return false, err
			}
			continue
		}
		found, err := j.nextMatch()
		if err != nil {
			return false, err
		}
		j.inRow = found && j.kind != plan.SemiJoin && j.kind != plan.AntiJoin
		if found && j.kind != plan.AntiJoin {
			j.matched = true
			return true, nil
		}
		if !found && !j.matched && j.kind != plan.InnerJoin && j.kind != plan.SemiJoin {
			j.rightOut.setNull()
			return true, nil
		}
	}
	if j.kind != plan.FullJoin {
		return false, nil
	}
	return j.nextLeftover()
}

func (j *join) nextLeft() error {
	ok, err := j.left.Next()
	if j.inRow, j.leftEnded, j.matched = ok, !ok, false; !ok || err != nil {
		return err
	}
	return j.right.Open()
}

func (j *join) nextMatch() (bool, error) {
	for {
		if ok, err := j.right.Next(); !ok || err != nil {
			return false, err
		}
		if ok, err := j.on.Holds(); ok || err != nil {
			if j.kind == plan.FullJoin {
				j.table.matched[j.table.current] = true
			}
			return ok, err
		}
	}
}

func (j *join) nextLeftover() (bool, error) {
	t := j.table
	if err := t.prepare(); err != nil {
		return false, err
	}
	for ; j.leftover < t.rows.len; j.leftover++ {
		if !t.matched[j.leftover] {
			j.leftOut.setNull()
			t.columns.Load(t.rows.at(j.leftover))
			j.leftover++
			return true, j.p.Tick()
		}
	}
	return false, nil
}

// hashTable holds a join's right side. As an Operator it yields the rows whose key is the left row's.
type hashTable struct {
	p             *Program
	input         Operator
	built         *memo
	leftKey, key  key
	columns       Slots
	rows          *rowStore
	keys          *keySet
	chains        []chain // by the key's number
	following     []int   // by row: the next with the same key, or -1
	matched       []bool
	ready         bool // known to be up to date in this pass over the left side
	current, next int
}

type chain struct{ first, last int }

func (c *Compiler) hashTable(n *plan.Join, input Operator) *hashTable {
	needs := plan.NeedsOf(&plan.Project{Input: n.Right, Exprs: n.RightKeys})
	t := &hashTable{
		p: c.Program, input: input, built: c.memo(needs), leftKey: c.exprKey(n.LeftKeys), key: c.exprKey(n.RightKeys),
		columns: c.Slots(n.Keep), rows: c.rowStore(len(n.Keep)), keys: c.keySet(),
	}
	c.OnClose(t.reset)
	return t
}

func (t *hashTable) reset() {
	t.rows.reset()
	t.keys.reset()
	t.chains, t.following, t.matched = nil, nil, nil
}

func (t *hashTable) restart() {
	t.ready = false
	clear(t.matched)
}

func (t *hashTable) prepare() error {
	if t.ready {
		return nil
	}
	if t.ready = true; !t.built.stale() {
		return nil
	}
	t.reset()
	return Each(t.input, t.add)
}

func (t *hashTable) add() error {
	const bookkeeping = 25
	key, _, err := t.key.eval()
	if err != nil {
		return err
	}
	id, isNew, err := t.keys.add(key)
	if err != nil {
		return err
	}
	if row := t.rows.len; isNew {
		t.chains = append(withRoom(t.chains, 1), chain{row, row})
	} else {
		t.following[t.chains[id].last], t.chains[id].last = row, row
	}
	t.following, t.matched = append(withRoom(t.following, 1), -1), append(t.matched, false)
	if err := t.keys.memory.Add(bookkeeping); err != nil {
		return err
	}
	return t.rows.add(t.columns)
}

// unique reports whether each key has one row. That has the key's number, which spares a look at the chains.
func (t *hashTable) unique() bool { return t.rows.len == t.keys.len() }

func (t *hashTable) Open() error {
	if err := t.prepare(); err != nil {
		return err
	}
	key, hasNull, err := t.leftKey.eval()
	switch id, ok := t.keys.find(key); {
	case !ok || hasNull:
		t.next = -1
	case t.unique():
		t.next = id
	default:
		t.next = t.chains[id].first
	}
	return err
}

func (t *hashTable) Next() (bool, error) {
	if t.next < 0 {
		return false, nil
	}
	if t.current, t.next = t.next, -1; !t.unique() {
		t.next = t.following[t.current]
	}
	t.columns.Load(t.rows.at(t.current))
	return true, t.p.Tick()
}
