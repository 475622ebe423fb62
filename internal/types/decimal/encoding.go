package decimal

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
)

var specials = map[string]Decimal{
	"nan": NaN, "inf": Inf(1), "+inf": Inf(1), "-inf": Inf(-1), "infinity": Inf(1), "+infinity": Inf(1), "-infinity": Inf(-1),
}

// Parse reads a number as SQL writes it, with no space around it. The error is for one that is well formed but too long.
func Parse(s string) (d Decimal, ok bool, err error) {
	unsigned, negative := strings.CutPrefix(s, "-")
	if !negative {
		unsigned = strings.TrimPrefix(s, "+")
	}
	switch {
	case unsigned == "":
		return d, false, nil
	case unsigned[0] > '9':
		d, ok = specials[strings.ToLower(s)]
		return d, ok, nil
	case len(s) > 4*maxIntegerDigits:
		return d, true, errOverflow()
	case len(unsigned) > 2 && unsigned[0] == '0' && strings.IndexByte("xXoObB", unsigned[1]) >= 0:
		if i, ok := new(big.Int).SetString(s, 0); ok {
			return fromBig(i, 0), true, fromBig(i, 0).Check()
		}
		return d, false, nil
	}
	if d, ok, err = parseUnsigned(unsigned); negative {
		d = d.Neg()
	}
	return d, ok, err
}

func parseUnsigned(s string) (d Decimal, ok bool, err error) {
	var buf [32]byte
	digits, s := cutDigits(buf[:0], s)
	whole := len(digits)
	if strings.HasPrefix(s, ".") {
		digits, s = cutDigits(digits, s[1:])
	}
	scale := len(digits) - whole
	if len(digits) == 0 || s != "" && s[0]|0x20 != 'e' {
		return d, false, nil
	}
	if s != "" {
		exponent, err := strconv.ParseInt(s[1:], 10, 32)
		if err != nil && exponent == 0 { // out of range, it is the nearest int32
			return d, false, nil
		}
		scale -= int(exponent)
	}
	if digits = bytes.TrimLeft(digits, "0"); len(digits) == 0 && scale > -1<<30 {
		scale = max(scale, 0)
	}
	if scale > maxScale || len(digits)-scale > maxIntegerDigits {
		return d, true, errOverflow()
	}
	return fromDigits(digits, scale), true, nil
}

// cutDigits moves the digits that begin s to dst. Single underscores may stand between them.
func cutDigits(dst []byte, s string) ([]byte, string) {
	isDigit := func(i int) bool { return i < len(s) && s[i]-'0' < 10 }
	i := 0
	for ; isDigit(i) || i > 0 && isDigit(i+1) && s[i] == '_'; i++ {
		if s[i] != '_' {
			dst = append(dst, s[i])
		}
	}
	return dst, s[i:]
}

func fromDigits(digits []byte, scale int) Decimal {
	if len(digits) >= len(pow10) {
		coefficient, _ := new(big.Int).SetString(string(digits), 10)
		return fromBig(coefficient, scale)
	}
	var coefficient int64
	for _, digit := range digits {
		coefficient = 10*coefficient + int64(digit-'0')
	}
	return New(coefficient, scale)
}

func (d Decimal) String() string {
	if d.class == finite && d.large == nil && d.scale == 0 {
		return strconv.FormatInt(d.small, 10)
	}
	var buf [32]byte
	return string(d.AppendText(buf[:0]))
}

// AppendText appends d with all its digits and no exponent.
func (d Decimal) AppendText(dst []byte) []byte {
	if d.IsNaN() {
		return append(dst, "NaN"...)
	}
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	if d.class != finite {
		return append(dst, "Infinity"...)
	}
	var buf [20]byte
	digits := d.appendDigits(buf[:0])
	for range d.scale + 1 - len(digits) {
		dst = append(dst, '0')
	}
	if dst = append(dst, digits...); d.scale > 0 {
		dst = slices.Insert(dst, len(dst)-d.scale, '.')
	}
	return dst
}

// The stored form is a 16-bit header, then the coefficient's magnitude, both big-endian.
// The header holds these flags above the scale.
const (
	negativeFlag = 1 << 14
	specialFlag  = 1 << 15 // the magnitude is then 1 for an infinity and 0 for NaN
)

// Encode appends the stored form.
func (d Decimal) Encode(dst []byte) []byte {
	header := uint16(d.scale)
	if d.Sign() < 0 {
		header |= negativeFlag
	}
	if d.class != finite {
		header |= specialFlag
	}
	dst = binary.BigEndian.AppendUint16(dst, header)
	if d.large != nil {
		return append(dst, d.large.Bytes()...)
	}
	var buf [8]byte
	binary.BigEndian.PutUint64(buf[:], magnitude(d.small))
	return append(dst, bytes.TrimLeft(buf[:], "\x00")...)
}

// Decode reads the stored form.
func Decode(s string) Decimal {
	header, coefficient := int(s[0])<<8|int(s[1]), s[2:]
	d := Decimal{scale: header & maxScale}
	if len(coefficient) > 8 || len(coefficient) == 8 && coefficient[0] >= 0x80 {
		d.large = new(big.Int).SetBytes([]byte(coefficient))
	} else {
		for i := range len(coefficient) {
			d.small = d.small<<8 | int64(coefficient[i])
		}
	}
	if header&negativeFlag != 0 {
		d = d.Neg()
	}
	if header&specialFlag != 0 {
		return Inf(d.Sign())
	}
	return d
}

// AppendKey appends bytes that sort as d does, whatever its scale, and that are a prefix of no other key.
func (d Decimal) AppendKey(dst []byte) []byte {
	dst = append(dst, byte(8+3*int(d.class)+d.Sign()))
	if d.class != finite || d.IsZero() {
		return dst
	}
	var buf [20]byte
	digits, start := d.appendDigits(buf[:0]), len(dst)
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(digits)-d.scale+maxScale))
	dst = append(append(dst, bytes.TrimRight(digits, "0")...), 0)
	if d.Sign() < 0 {
		for i := range dst[start:] {
			dst[start+i] ^= 0xff
		}
	}
	return dst
}

// The sign field of the protocol's form.
const (
	wireNegative = 0x4000
	wireNaN      = 0xc000
	wireInfinity = 0xd000
	wireMinusInf = 0xf000
)

// AppendWire appends the protocol's binary form: the number of base-10000 digits, the weight of the first,
// the sign, the scale and the digits, in 16 bits each.
func (d Decimal) AppendWire(dst []byte) []byte {
	weight, _ := d.leadingGroup()
	words := []uint16{0, uint16(weight), 0, uint16(d.scale)}
	switch {
	case d.class != finite:
		words[2] = [...]uint16{wireMinusInf, wireNaN, wireInfinity}[d.Sign()+1]
	case !d.IsZero():
		if d.Sign() < 0 {
			words[2] = wireNegative
		}
		digits := d.appendDigits([]byte("000")[:-d.IntegerDigits()&3])
		for group := range slices.Chunk(bytes.TrimRight(digits, "0"), 4) {
			words = append(words, uint16(fromDigits(group, 0).small*pow10[4-len(group)]))
		}
	}
	words[0] = uint16(len(words) - 4)
	dst, _ = binary.Append(dst, binary.BigEndian, words)
	return dst
}

// ParseWire reads the protocol's binary form.
func ParseWire(b []byte) (Decimal, error) {
	word := func(i int) int { return int(binary.BigEndian.Uint16(b[2*i:])) }
	invalid := func(part string) (Decimal, error) {
		return NaN, sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
	}
	if len(b) < 8 || len(b) != 8+2*word(0) {
		return invalid("length")
	}
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	switch {
	case sign == wireNaN:
		return NaN, nil
	case sign == wireInfinity:
		return Inf(1), nil
	case sign == wireMinusInf:
		return Inf(-1), nil
	case sign != 0 && sign != wireNegative:
		return invalid("sign")
	case scale > maxScale:
		return invalid("scale")
	}
	digits := make([]byte, 0, 4*count)
	for i := range count {
		group := word(4 + i)
		if group > 9999 {
			return invalid("digit")
		}
		digits = append(digits, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	d := fromDigits(digits, 4*(count-1-weight)).Round(scale, Down)
	if sign == wireNegative {
		d = d.Neg()
	}
	return d, nil
}
