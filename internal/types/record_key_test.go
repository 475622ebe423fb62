package types

import (
	"bytes"
	"math"
	"testing"
)

// Sorts rely on this, and anonymous records of different types can meet in one column.
func TestNoRecordKeyIsAPrefixOfAnother(t *testing.T) {
	key := func(typ Type, v Value) []byte {
		record, err := NewShape([]Field{{Type: typ}}).Record(nil, []Value{v})
		if err != nil {
			t.Fatal(err)
		}
		return Record.KeyEncoder()(nil, record)
	}
	short, long := key(Text, String("")), key(Int8, Int(math.MinInt64+1<<32))
	if bytes.HasPrefix(long, short) {
		t.Errorf("%x starts with %x", long, short)
	}
}
