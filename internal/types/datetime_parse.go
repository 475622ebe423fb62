package types

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"vorodb/internal/sqlerr"
)

// The ways in which the text of a date or an interval can be wrong.
var (
	errMalformed   = errors.New("malformed")
	errFieldRange  = errors.New("field out of range")
	errOffsetRange = errors.New("offset out of range")
)

// maxShortText bounds the text of a date, a time, an interval, a zone or a tid, whose parsers are not made for length.
const maxShortText = 1000

// momentParser gathers the fields of a date and a time, in ISO 8601 or in the usual English and American spellings.
type momentParser struct {
	t        Type
	env      Env
	rest     string
	numbers  []string // of the date, in the order written
	month    int      // if given by name
	clock    int64
	hasClock bool
	meridiem string
	bc       bool
	zone     *time.Location
}

func parseMoment(t Type, env Env, s string) (Value, error) {
	if len(s) > maxShortText {
		return Null, errMomentSyntax(t, s)
	}
	var numbers [4]string
	p := momentParser{t: t, env: env, rest: strings.ToLower(trimSpace(s)), numbers: numbers[:0]}
	v, err := p.parse()
	switch {
	case err == nil:
		return v, nil
	case errors.Is(err, errMalformed):
		err = errMomentSyntax(t, s)
	case errors.Is(err, errFieldRange):
		err = sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, s)
	case errors.Is(err, errOffsetRange):
		err = sqlerr.New(sqlerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, s)
	case sqlerr.Is(err, sqlerr.DatetimeFieldOverflow):
		err = sqlerr.New(sqlerr.DatetimeFieldOverflow, `%v: "%s"`, err, s)
	}
	return Null, err
}

func errMomentSyntax(t Type, s string) error {
	name := t.Name()
	if t.Is(TimestampTZ) {
		name = t.Base().String()
	}
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, name, s)
}

func (p *momentParser) now() time.Time {
	if p.env == nil {
		return time.Now().UTC()
	}
	return p.env.TransactionTime().In(p.env.Location())
}

func (p *momentParser) parse() (Value, error) {
	switch word := p.rest; {
	case word == "now" && p.t.Is(Time):
		return Int(TimeOfDay(p.now())), nil
	case word == "now" && p.t.Is(TimestampTZ):
		return FromTime(p.now()), nil
	case word == "now":
		return p.t.FromClock(p.now(), time.UTC)
	case p.t.Is(Time):
	case word == "infinity" || word == "+infinity":
		return p.t.Infinity(1), nil
	case word == "-infinity":
		return p.t.Infinity(-1), nil
	case word == "epoch":
		p.rest = "1970-01-01 00:00z"
	}
	for p.rest != "" {
		if err := p.field(); err != nil {
			return Null, err
		}
		p.rest = strings.TrimLeft(p.rest, ", \t\n\r")
	}
	if p.meridiem != "" {
		if p.clock >= 13*Hour {
			return Null, errFieldRange
		}
		if p.clock %= 12 * Hour; p.meridiem == "pm" {
			p.clock += 12 * Hour
		}
	}
	if p.t.Is(Time) && p.hasClock && len(p.numbers) == 0 {
		return Int(p.clock), nil
	}
	date, err := p.date()
	switch {
	case err != nil:
		return Null, err
	case p.t.Is(Time) && !p.hasClock:
		return Null, errMalformed
	case p.t.Is(Time):
		return Int(p.clock), nil
	case p.t.Is(Date):
		return Date.FromClock(date, time.UTC)
	case p.zone == nil || p.t.Is(Timestamp):
		p.zone = p.t.Zone(p.env)
	}
	return p.t.FromClock(date.Add(time.Duration(p.clock)*time.Microsecond), p.zone)
}

// run takes the longest prefix made of the given bytes.
func (p *momentParser) run(of string) (run string) {
	run, p.rest = cutRun(p.rest, of)
	return run
}

const (
	digitBytes  = "0123456789"
	letterBytes = "abcdefghijklmnopqrstuvwxyz"
)

func (p *momentParser) hasDate() bool { return len(p.numbers)+min(p.month, 1) >= 3 }

func (p *momentParser) field() (err error) {
	c := p.rest[0]
	switch afterDigits := strings.TrimLeft(p.rest, digitBytes); {
	case isDigit(c) && strings.HasPrefix(afterDigits, ":"):
		return p.setClock(p.run(digitBytes + ":."))
	case isDigit(c) && (p.hasDate() || p.t.Is(Time) && !strings.HasPrefix(afterDigits, "-") && len(p.numbers) == 0):
		s := p.run(digitBytes + ".")
		if whole, _, _ := strings.Cut(s, "."); len(whole) != 4 && len(whole) != 6 {
			return errMalformed
		}
		return p.setClock(strings.TrimSuffix(s[:2]+":"+s[2:4]+":"+s[4:], ":"))
	case isDigit(c):
		s := p.run(digitBytes)
		if n := len(s); len(p.numbers) == 0 && p.month == 0 && n >= 6 && !strings.HasPrefix(p.rest, "-") {
			p.numbers = append(p.numbers, s[n-4:n-2], s[n-2:], s[:n-4])
		} else {
			p.numbers = append(p.numbers, s)
		}
		p.skipDateSeparator()
	case c == '+' || c == '-':
		if p.zone != nil {
			return errMalformed
		}
		p.rest = skipSpace(p.rest[1:])
		offset, err := parseOffset(p.run(digitBytes + ":"))
		if err == nil && offset >= 16*3600 {
			return errOffsetRange
		}
		p.zone = fixedZone(offset * (',' - int(c)))
		return err
	default:
		return p.word()
	}
	return nil
}

func (p *momentParser) skipDateSeparator() {
	if len(p.rest) > 1 && !p.hasDate() && strings.IndexByte("-/.", p.rest[0]) >= 0 {
		p.rest = p.rest[1:]
	}
}

func (p *momentParser) setClock(s string) (err error) {
	if p.hasClock {
		return errMalformed
	}
	if p.clock, err = parseClock(s); err == nil && p.clock > Day {
		return errFieldRange
	}
	p.hasClock = true
	return err
}

// parseClock reads h:m, h:m:s or m:s.f as microseconds.
func parseClock(s string) (int64, error) {
	s, fraction, hasFraction := strings.Cut(s, ".")
	var parts [3]int64
	n := 0
	for part := range strings.SplitSeq(s, ":") {
		i, err := strconv.ParseInt("0"+part, 10, 64)
		if n == len(parts) || errors.Is(err, strconv.ErrSyntax) {
			return 0, errMalformed
		}
		parts[n], n = i, n+1
	}
	var micros float64
	if hasFraction {
		f, err := strconv.ParseFloat("0."+fraction, 64)
		if err != nil {
			return 0, errMalformed
		}
		if micros = math.RoundToEven(f * 1e6); n == 2 {
			parts = [3]int64{0, parts[0], parts[1]}
		}
	}
	rest := parts[1]*Minute + parts[2]*Second + int64(micros)
	if parts[1] > 59 || parts[2] > 60 || parts[0] > (math.MaxInt64-rest)/Hour {
		return 0, errFieldRange
	}
	return parts[0]*Hour + rest, nil
}

// parseOffset reads h, hmm, h:m or h:m:s as seconds.
func parseOffset(s string) (int, error) {
	switch {
	case s == "":
		return 0, errMalformed
	case len(s) <= 2:
		s += ":"
	case !strings.Contains(s, ":"):
		s = s[:len(s)-2] + ":" + s[len(s)-2:]
	}
	micros, err := parseClock(s)
	if errors.Is(err, errFieldRange) {
		err = errOffsetRange
	}
	return int(micros / Second), err
}

// Abbreviates reports whether word, in lower case, is name or a prefix of at least three letters.
func Abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}

func (p *momentParser) word() error {
	word := p.run(letterBytes)
	switch word {
	case "":
		return errMalformed
	case "t", "at", "on", "ad":
		return nil
	case "am", "pm":
		p.meridiem = word
		return nil
	case "bc":
		p.bc = true
		return nil
	case "allballs":
		return p.setClock("0:0")
	case "yesterday", "today", "tomorrow":
		p.rest = p.now().AddDate(0, 0, map[string]int{"yesterday": -1, "tomorrow": 1}[word]).Format(time.DateOnly) + p.rest
		return nil
	}
	for i := range 12 {
		if Abbreviates(word, time.Month(i+1).String()) && p.month == 0 {
			p.month = i + 1
			p.skipDateSeparator()
			return nil
		}
		if i < 7 && Abbreviates(word, time.Weekday(i).String()) {
			return nil
		}
	}
	if p.zone != nil {
		return errMalformed
	}
	name := word + p.run(letterBytes+digitBytes+"/_+-:")
	zone, err := LoadZone(name)
	if p.zone = zone; err != nil && (name == word || !p.hasDate()) {
		return errMalformed
	}
	return err
}

// date returns the midnight, in UTC, that the date's fields name. A long first number is the year; else the month comes first.
func (p *momentParser) date() (time.Time, error) {
	if len(p.numbers)+min(p.month, 1) != 3 {
		return time.Time{}, errMalformed
	}
	number := func(i int) int {
		n, _ := strconv.ParseInt(p.numbers[i], 10, 32)
		return int(n)
	}
	var yearAt, day int
	month := p.month
	switch yearFirst := len(p.numbers[0]) > 2; {
	case yearFirst && month != 0:
		day = number(1)
	case yearFirst:
		month, day = number(1), number(2)
	case month != 0:
		yearAt, day = 1, number(0)
	default:
		yearAt, month, day = 2, number(0), number(1)
	}
	year := number(yearAt)
	if len(p.numbers[yearAt]) <= 2 && !p.bc {
		year = 1970 + (year+30)%100
	}
	if p.bc {
		year = -year
	}
	date, ok := CivilDate(year, month, day)
	if !ok {
		return date, errFieldRange
	}
	return date, nil
}

// CivilDate returns a day's midnight in UTC, and whether there is such a day. Negative years are BC, and there is no year 0.
func CivilDate(year, month, day int) (time.Time, bool) {
	valid := year != 0
	if year < 0 {
		year++
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date, valid && int(date.Month()) == month && date.Day() == day
}
