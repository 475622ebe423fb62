package types

import (
	"fmt"
	"regexp"
	"strconv"
)

// A tid holds a row id, and shows it as PostgreSQL's 32-bit block and 16-bit offset, counted from 1.
// A pair that is no row's is held as a negative number, so it prints as it was read and equals no row id.
const (
	rowsPerBlock   = 1 << 15
	uncommittedRow = 1 << 62 // shown as the block's top bit
)

func tidFromPair(block, offset int64) Value {
	if offset < 1 || offset > rowsPerBlock {
		return Int(^(block<<16 | offset))
	}
	return Int(block>>31*uncommittedRow | (block&(1<<31-1)*rowsPerBlock + offset - 1))
}

func tidPair(v Value) (block, offset int64) {
	id := v.Int()
	if id < 0 {
		return ^id >> 16, ^id & 0xffff
	}
	return id/uncommittedRow<<31 | id%uncommittedRow/rowsPerBlock, id%rowsPerBlock + 1
}

var tidText = regexp.MustCompile(`^\s*\(\s*(\d+),\s*(\d+)\)\s*$`)

var tidCodec = codec{
	width: 8,
	order: intOrder,
	parse: func(t Type, _ Env, s string) (Value, error) {
		if m := tidText.FindStringSubmatch(s[:min(len(s), maxShortText)]); m != nil && len(s) <= maxShortText {
			block, blockErr := strconv.ParseUint(m[1], 10, 32)
			offset, offsetErr := strconv.ParseUint(m[2], 10, 16)
			if blockErr == nil && offsetErr == nil {
				return tidFromPair(int64(block), int64(offset)), nil
			}
		}
		return Null, errSyntax(t, s)
	},
	format: func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
		block, offset := tidPair(v)
		return fmt.Appendf(dst, "(%d,%d)", block, offset), nil
	},
	receive: unsignedCodec(6).then(func(_ Type, v Value) (Value, error) { return tidFromPair(v.Int()>>16, v.Int()&0xffff), nil }).receive,
	send: func(t Type, env Env, dst []byte, v Value) ([]byte, error) {
		block, offset := tidPair(v)
		return intCodec(6).send(t, env, dst, Int(block<<16|offset))
	},
}
