package run

import (
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// key turns values into bytes that compare as the values do. Sorts, hash joins and grouping all work on those.
type key struct {
	parts []keyPart
	buf   []byte
}

type keyPart struct {
	value            Expr
	encode           func([]byte, types.Value) []byte
	desc, nullsFirst bool
}

func (c *Compiler) keyEncoder(t types.Type) func([]byte, types.Value) []byte {
	encode := t.KeyEncoder()
	if encode == nil {
		c.fail(sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", t.Base()))
	}
	return encode
}

func (c *Compiler) exprKey(exprs []*plan.Expr) (k key) {
	for _, e := range exprs {
		k.parts = append(k.parts, keyPart{value: c.Expr(e), encode: c.keyEncoder(e.Type)})
	}
	return k
}

func (c *Compiler) sortKey(keys []plan.SortKey) (k key) {
	for _, by := range keys {
		encode := c.keyEncoder(c.columns.Get(by.Col).Type)
		k.parts = append(k.parts, keyPart{Expr{slot: c.Slot(by.Col)}, encode, by.Desc, by.NullsFirst})
	}
	return k
}

func (c *Compiler) columnKey(cols []plan.Col) key { return c.sortKey(ascending(cols)) }

func ascending(cols []plan.Col) []plan.SortKey {
	keys := make([]plan.SortKey, len(cols))
	for i, col := range cols {
		keys[i].Col = col
	}
	return keys
}

// eval returns the present row's key, which the next call overwrites, and whether any of its values is NULL.
func (k *key) eval() (encoded []byte, hasNull bool, err error) {
	buf := k.buf[:0]
	for i := range k.parts {
		part := &k.parts[i]
		v, err := part.value.Eval()
		switch start := len(buf); {
		case err != nil:
			return nil, false, err
		case v.IsNull() && part.nullsFirst:
			buf, hasNull = append(buf, 0), true
		case v.IsNull():
			buf, hasNull = append(buf, 0xff), true
		default:
			if buf = part.encode(buf, v); part.desc {
				for j := start + 1; j < len(buf); j++ {
					buf[j] = ^buf[j]
				}
			}
		}
	}
	k.buf = buf
	return buf, hasNull, nil
}

// ofColumns is eval for a key of plain columns, which cannot fail.
func (k *key) ofColumns() []byte {
	encoded, _, _ := k.eval()
	return encoded
}
