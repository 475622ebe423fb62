package types

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
)

// Span is an interval. Its parts stay apart because months and days have no fixed length.
// It is stored in its binary form: 64 bits of microseconds, then 32 each of days and months, big-endian.
type Span struct{ Months, Days, Micros int64 }

// Span reads v as an interval.
func (v Value) Span() Span {
	b, be := v.Bytes(), binary.BigEndian
	return Span{int64(int32(be.Uint32(b[12:]))), int64(int32(be.Uint32(b[8:]))), int64(be.Uint64(b))}
}

// ErrIntervalRange returns the error of an interval that is too long.
func ErrIntervalRange() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
}

// Value holds s as an interval, if it is in range.
func (s Span) Value() (Value, error) {
	if s.Months != int64(int32(s.Months)) || s.Days != int64(int32(s.Days)) {
		return Null, ErrIntervalRange()
	}
	b := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(s.Micros))
	return Bytes(appendWords(b, int(s.Days), int(s.Months))), nil
}

// Plus returns s + n×unit, and whether its microseconds fit.
func (s Span) Plus(unit Span, n int64) (Span, bool) {
	ok := true
	add := func(sum, part int64) int64 {
		product := part * n
		ok = ok && (part == 0 || product/part == n) && (sum+product > sum) == (product > 0)
		return sum + product
	}
	s = Span{add(s.Months, unit.Months), add(s.Days, unit.Days), add(s.Micros, unit.Micros)}
	return s, ok
}

// Flatten returns s as days and the microseconds of a further day, counting a month as 30 days.
func (s Span) Flatten() (days, micros int64) {
	days, micros = 30*s.Months+s.Days+s.Micros/Day, s.Micros%Day
	if micros < 0 {
		return days - 1, micros + Day
	}
	return days, micros
}

var intervalCodec = byteaCodec.withText(parseInterval, formatInterval).withFit(fitInterval).withOrder(intervalOrder).then(checkLength)

func intervalOrder(Type) order {
	return order{
		func(a, b Value) int {
			aDays, aMicros := a.Span().Flatten()
			bDays, bMicros := b.Span().Flatten()
			return cmp.Or(cmp.Compare(aDays, bDays), cmp.Compare(aMicros, bMicros))
		},
		func(dst []byte, v Value) []byte {
			days, micros := v.Span().Flatten()
			return appendIntKey(appendIntKey(dst, days), micros)
		},
	}
}

// appendISO appends s as an ISO 8601 duration, in which each part has its own sign.
func (s Span) appendISO(dst []byte) []byte {
	if s == (Span{}) {
		return append(dst, "PT0S"...)
	}
	parts := func(letters string, counts ...int64) {
		for i, n := range counts {
			if n != 0 {
				dst = append(strconv.AppendInt(dst, n, 10), letters[i])
			}
		}
	}
	dst = append(dst, 'P')
	if parts("YMD", s.Months/12, s.Months%12, s.Days); s.Micros == 0 {
		return dst
	}
	dst = append(dst, 'T')
	if parts("HM", s.Micros/Hour, s.Micros%Hour/Minute); s.Micros%Minute == 0 {
		return dst
	}
	return append(strconv.AppendFloat(dst, float64(s.Micros%Minute)/float64(Second), 'f', -1, 64), 'S')
}

func formatInterval(_ Type, env Env, dst []byte, v Value) ([]byte, error) {
	if env != nil && env.ISOIntervals() {
		return v.Span().appendISO(dst), nil
	}
	s, start, afterNegative := v.Span(), len(dst), false
	separate := func(n int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && n > 0 {
			dst = append(dst, '+')
		}
		afterNegative = n < 0
	}
	for i, n := range [...]int64{s.Months / 12, s.Months % 12, s.Days} {
		if n == 0 {
			continue
		}
		separate(n)
		if dst = append(strconv.AppendInt(dst, n, 10), [...]string{" year", " mon", " day"}[i]...); n != 1 {
			dst = append(dst, 's')
		}
	}
	if s.Micros == 0 && len(dst) > start {
		return dst, nil
	}
	if separate(s.Micros); s.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(s.Micros)), nil
	}
	return appendClock(dst, uint64(s.Micros)), nil
}

// Unit is a unit of time.
type Unit struct {
	Name string
	Span Span
}

// units maps each spelling of a unit to it.
var units = func() map[string]Unit {
	units := map[string]Unit{}
	for names, span := range map[string]Span{
		"microsecond us usec usecs usecond useconds": {Micros: 1},
		"millisecond ms msec msecs msecond mseconds": {Micros: 1000},
		"second s sec secs":                          {Micros: Second},
		"minute m min mins":                          {Micros: Minute},
		"hour h hr hrs":                              {Micros: Hour},
		"day d":                                      {Days: 1},
		"week w":                                     {Days: 7},
		"month mon mons":                             {Months: 1},
		"year y yr yrs":                              {Months: 12},
		"decade dec decs":                            {Months: 120},
		"century c cent centuries":                   {Months: 1200},
		"millennium mil mils millennia":              {Months: 12000},
	} {
		spellings := strings.Fields(names)
		for _, spelling := range append(spellings, spellings[0]+"s") {
			units[spelling] = Unit{spellings[0], span}
		}
	}
	return units
}()

// UnitName returns the usual name of a unit of time, given any spelling. Other words are returned in lower case.
func UnitName(spelling string) string {
	spelling = strings.ToLower(spelling)
	return cmp.Or(units[spelling].Name, spelling)
}

// An interval's modifier has a mask of fields above its precision. intervalFields lists them from the largest, with their bits.
var intervalFields = [...]struct {
	name string
	bit  int32
}{{"year", 2}, {"month", 1}, {"day", 3}, {"hour", 10}, {"minute", 11}, {"second", 12}}

const allFields, fullPrecision = 0x7fff, 0xffff

func intervalWithModifiers(mods []int32) (Type, error) {
	precision := int32(fullPrecision)
	if len(mods) > 1 {
		precision = min(mods[1], maxTimeDigits)
	}
	t := Type{Interval.OID, mods[0]&allFields<<16 | precision}
	if first, _ := fieldRange(t.Mod); len(mods) > 2 || precision < 0 || first == "" {
		return t, sqlerr.New(sqlerr.InvalidParameterValue, "invalid INTERVAL type modifier")
	}
	return t, nil
}

// fieldRange returns the largest and the smallest field that a modifier allows.
func fieldRange(mod int32) (first, last string) {
	for _, field := range intervalFields {
		if mod>>16>>field.bit&1 != 0 {
			first, last = cmp.Or(first, field.name), field.name
		}
	}
	return first, last
}

func intervalModifierText(mod int32) (text string) {
	if first, last := fieldRange(mod); first == last {
		text = " " + first
	} else if mod>>16 != allFields {
		text = " " + first + " to " + last
	}
	if precision := mod & fullPrecision; precision != fullPrecision {
		text += fmt.Sprintf("(%d)", precision)
	}
	return text
}

func fitInterval(t Type, _ Env, v Value, _ bool) (Value, error) {
	s := v.Span()
	if _, last := fieldRange(t.Mod); last != "second" {
		s, _ = s.Truncate(last)
	} else if precision := t.Mod & fullPrecision; precision != fullPrecision {
		s.Micros = roundMicros(s.Micros, int(precision))
	}
	return s.Value()
}

// Truncate drops what is smaller than a unit, and reports whether that is a unit that intervals can be cut to.
func (s Span) Truncate(unit string) (Span, bool) {
	size := units[unit].Span
	if unit == "quarter" {
		size.Months = 3
	}
	switch {
	case size.Months != 0:
		return Span{Months: s.Months - s.Months%size.Months}, true
	case size.Micros != 0:
		return Span{s.Months, s.Days, s.Micros - s.Micros%size.Micros}, true
	}
	return Span{Months: s.Months, Days: s.Days}, size.Days == 1
}

// intervalParser sums quantities such as "1.5 hours".
type intervalParser struct {
	sum  Span
	seen string // the units met so far
}

func parseInterval(t Type, _ Env, s string) (Value, error) {
	if len(s) > maxShortText {
		return Null, errMomentSyntax(t, s)
	}
	var p intervalParser
	var err error
	text := strings.ToLower(trimSpace(s))
	switch {
	case strings.TrimLeft(text, "+-") == "infinity":
		return Null, sqlerr.Unsupported("an infinite interval")
	case strings.HasPrefix(s, "P"):
		err = p.iso(text[1:])
	default:
		_, bareUnit := fieldRange(t.Mod)
		err = p.words(strings.TrimPrefix(text, "@"), bareUnit)
	}
	if errors.Is(err, errMalformed) || p.seen == "" && err == nil {
		return Null, errMomentSyntax(t, s)
	}
	v, rangeErr := p.sum.Value()
	if err != nil || rangeErr != nil {
		return Null, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, s)
	}
	return v, nil
}

// cutRun splits s after its prefix made of the given bytes.
func cutRun(s, of string) (run, rest string) {
	rest = strings.TrimLeft(s, of)
	return s[:len(s)-len(rest)], rest
}

// iso reads what follows the P of an ISO 8601 duration.
func (p *intervalParser) iso(s string) error {
	inTime := false
	for s != "" {
		if s[0] == 't' {
			inTime, s = true, s[1:]
			continue
		}
		number, rest := cutRun(s, digitBytes+"-.")
		if rest == "" || !strings.Contains(map[bool]string{false: "ymwd", true: "hms"}[inTime], rest[:1]) {
			return errMalformed
		}
		unit := rest[:1]
		if unit == "m" && !inTime {
			unit = "month"
		}
		if err := p.add(number, unit); err != nil {
			return err
		}
		s = rest[1:]
	}
	return nil
}

// words reads quantities, clock times such as 1:30, years and months such as 1-2, and a final "ago".
func (p *intervalParser) words(s, bareUnit string) error {
	for s = skipSpace(s); s != ""; s = strings.TrimLeft(s, ", \t\n\r") {
		if s == "ago" {
			p.sum, _ = Span{}.Plus(p.sum, -1)
			break
		}
		sign, rest := cutRun(s, "+-")
		number, rest := cutRun(skipSpace(rest), digitBytes+".:-")
		unit, afterUnit := cutRun(skipSpace(rest), letterBytes)
		years, months, hasMonths := strings.Cut(number, "-")
		var err error
		switch s = rest; {
		case strings.Contains(number, ":"):
			err = p.addClock(sign, number)
		case hasMonths:
			if n, _ := strconv.Atoi(months); n > 11 {
				return errFieldRange
			}
			err = cmp.Or(p.add(sign+years, "year"), p.add(sign+months, "month"))
		case unit != "":
			s, err = afterUnit, p.add(sign+number, unit)
		case strings.Contains(rest, ":") || bareUnit == "hour" && rest != "":
			err = p.add(sign+number, "day")
		default:
			err = p.add(sign+number, bareUnit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *intervalParser) addClock(sign, clock string) error {
	micros, err := parseClock(clock)
	return cmp.Or(err, p.add("0", "hour"), p.add("0", "minute"), p.add("0", "second"), p.add(sign+strconv.FormatInt(micros, 10), "us"))
}

// add adds a quantity. The fraction of a month spills into days, and that of a day into microseconds.
func (p *intervalParser) add(number, spelling string) error {
	unit, known := units[spelling]
	f, err := strconv.ParseFloat(number, 64)
	if !known || errors.Is(err, strconv.ErrSyntax) || strings.Contains(p.seen, " "+unit.Name) {
		return errMalformed
	}
	p.seen += " " + unit.Name
	whole, decimals, _ := strings.Cut(number, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	fraction, _ := strconv.ParseFloat("0."+decimals, 64)
	fraction = math.Copysign(fraction, f)
	var spill Span
	if size := unit.Span; size.Months > 1 {
		spill.Months = int64(math.RoundToEven(fraction * float64(size.Months)))
	} else {
		days, rest := math.Modf(fraction * float64(30*size.Months+size.Days))
		spill = Span{0, int64(days), int64(math.RoundToEven(rest*float64(Day) + fraction*float64(size.Micros)))}
	}
	sum, wholeFits := p.sum.Plus(unit.Span, n)
	sum, spillFits := sum.Plus(spill, 1)
	if p.sum = sum; errors.Is(err, strconv.ErrRange) || !wholeFits || !spillFits {
		return errFieldRange
	}
	return nil
}
