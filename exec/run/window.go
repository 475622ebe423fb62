package run

import (
	"bytes"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// window sorts its input, and then computes each row's results by loading whichever rows they depend on.
type window struct {
	*sorter
	input        Operator
	partitionKey key
	peerKey      key
	calls        []*windowCall

	row              int
	partition, peers span
	peerGroups       int // so far in the partition
}

// span is the sorted rows from start up to end.
type span struct{ start, end int }

type windowCall struct {
	aggregateCall
	name                   string
	frame                  plan.Frame
	startOffset, endOffset Expr

	state  builtin.State
	memory *Account // of state
	fed    span
	result types.Value // over fed
}

func (c *Compiler) window(n *plan.Window) Operator {
	keys := append(ascending(n.PartitionBy), n.OrderBy...)
	w := &window{sorter: c.sorter(keys, n.Keep), input: c.Node(n.Input), partitionKey: c.columnKey(n.PartitionBy), peerKey: c.sortKey(keys)}
	for _, call := range n.Calls {
		wc := &windowCall{name: call.Name, frame: call.Frame, startOffset: c.Expr(call.Frame.Start.Offset), endOffset: c.Expr(call.Frame.End.Offset)}
		if call.Func != nil {
			wc.name, wc.memory = "", c.Account()
			wc.aggregateCall = c.aggregateCall(call.AggregateCall, wc.memory)
		} else {
			wc.out, wc.args = c.Slot(call.Col), c.Exprs(call.Args)
		}
		w.calls = append(w.calls, wc)
		c.OnClose(func() { wc.state = nil })
	}
	return w
}

func (w *window) Open() error {
	w.reset()
	w.row, w.partition, w.peers = -1, span{}, span{}
	for _, call := range w.calls {
		call.state = nil
	}
	if err := Each(w.input, w.add); err != nil {
		return err
	}
	return w.sort()
}

func (w *window) Next() (_ bool, err error) {
	if w.row++; w.row == len(w.entries) {
		return false, nil
	}
	if w.row == w.partition.end {
		w.partition, w.peerGroups = w.runFromHere(&w.partitionKey), 0
	}
	if w.row == w.peers.end {
		w.peers = w.runFromHere(&w.peerKey)
		w.peerGroups++
	}
	for _, call := range w.calls {
		w.load(w.row)
		if *call.out, err = w.compute(call); err != nil {
			return false, err
		}
	}
	w.load(w.row)
	return true, w.p.Tick()
}

// runFromHere returns the rows that share the present one's key.
func (w *window) runFromHere(k *key) span {
	w.load(w.row)
	first, run := bytes.Clone(k.ofColumns()), span{w.row, w.row + 1}
	for ; run.end < len(w.entries); run.end++ {
		if w.load(run.end); !bytes.Equal(k.ofColumns(), first) {
			break
		}
	}
	return run
}

func (w *window) compute(call *windowCall) (types.Value, error) {
	start, size := w.partition.start, w.partition.end-w.partition.start
	switch call.name {
	case "row_number":
		return types.Int(int64(w.row - start + 1)), nil
	case "rank":
		return types.Int(int64(w.peers.start - start + 1)), nil
	case "dense_rank":
		return types.Int(int64(w.peerGroups)), nil
	case "percent_rank":
		return types.Float(float64(w.peers.start-start) / float64(max(size-1, 1))), nil
	case "cume_dist":
		return types.Float(float64(w.peers.end-start) / float64(size)), nil
	case "ntile":
		return ntile(&call.args[0], w.row-start, size)
	case "lag":
		return w.shifted(call.args, -1)
	case "lead":
		return w.shifted(call.args, 1)
	}
	frame, err := w.frameOf(call)
	switch {
	case err != nil:
		return types.Null, err
	case call.name == "first_value":
		return w.valueAt(&call.args[0], frame.start, frame)
	case call.name == "last_value":
		return w.valueAt(&call.args[0], frame.end-1, frame)
	case call.name == "nth_value":
		n, err := positive(&call.args[1], call.name, sqlerr.InvalidArgumentForNthValueFunction)
		if n == 0 {
			return types.Null, err
		}
		return w.valueAt(&call.args[0], frame.start+n-1, frame)
	}
	return w.aggregateOver(call, frame)
}

// positive evaluates an argument that must be above zero. It returns 0 for NULL, and with an error.
func positive(arg *Expr, function string, code sqlerr.Code) (int, error) {
	v, err := arg.Eval()
	if err != nil || v.IsNull() {
		return 0, err
	}
	if v.Int() <= 0 {
		return 0, sqlerr.New(code, "argument of %s must be greater than zero", function)
	}
	return int(v.Int()), nil
}

func ntile(arg *Expr, row, rows int) (types.Value, error) {
	buckets, err := positive(arg, "ntile", sqlerr.InvalidArgumentForNtileFunction)
	if buckets == 0 {
		return types.Null, err
	}
	small, large := rows/buckets, rows%buckets // so many buckets get a row more, and come first
	if row < large*(small+1) {
		return types.Int(int64(row/(small+1) + 1)), nil
	}
	return types.Int(int64((row-large)/small + 1)), nil
}

func (w *window) shifted(args []Expr, direction int) (types.Value, error) {
	row := w.row + direction
	if len(args) > 1 {
		by, err := args[1].Eval()
		if err != nil || by.IsNull() {
			return types.Null, err
		}
		row = w.row + direction*int(by.Int())
	}
	if len(args) > 2 && (row < w.partition.start || row >= w.partition.end) {
		return args[2].Eval()
	}
	return w.valueAt(&args[0], row, w.partition)
}

func (w *window) valueAt(e *Expr, row int, within span) (types.Value, error) {
	if row < within.start || row >= within.end {
		return types.Null, nil
	}
	w.load(row)
	return e.Eval()
}

func (w *window) frameOf(call *windowCall) (frame span, err error) {
	current := w.peers
	if call.frame.Rows {
		current = span{w.row, w.row + 1}
	}
	if frame.start, err = w.edge(call.frame.Start.Kind, &call.startOffset, current.start, w.partition.start, "starting"); err != nil {
		return frame, err
	}
	frame.end, err = w.edge(call.frame.End.Kind, &call.endOffset, current.end, w.partition.end, "ending")
	frame.end = max(frame.start, frame.end)
	return frame, err
}

func (w *window) edge(kind plan.BoundKind, offset *Expr, current, unbounded int, which string) (int, error) {
	switch kind {
	case plan.Unbounded:
		return unbounded, nil
	case plan.CurrentRow:
		return current, nil
	}
	v, err := offset.Eval()
	switch {
	case err != nil:
		return 0, err
	case v.IsNull():
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", which)
	case v.Int() < 0:
		return 0, sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
	}
	by := int(min(v.Int(), int64(len(w.entries))))
	if kind == plan.Preceding {
		by = -by
	}
	return min(max(current+by, w.partition.start), w.partition.end), nil
}

// aggregateOver carries its state on while the frame only grows.
func (w *window) aggregateOver(call *windowCall, frame span) (types.Value, error) {
	if call.state != nil && frame == call.fed {
		return call.result, nil
	}
	if call.state == nil || frame.start != call.fed.start || frame.end < call.fed.end {
		call.state, call.fed = call.newState(), span{frame.start, frame.start}
		call.memory.Free()
	}
	for ; call.fed.end < frame.end; call.fed.end++ {
		w.load(call.fed.end)
		if err := call.feed(call.state); err != nil {
			return types.Null, err
		}
		if err := w.p.Tick(); err != nil {
			return types.Null, err
		}
	}
	result, err := call.state.Result()
	call.result = result
	return result, err
}
