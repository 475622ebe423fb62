package types

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"vorodb/internal/sqlerr"
)

// Microseconds in each unit of time.
const (
	Second int64 = 1e6
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// EpochSeconds is the Unix time of 2000-01-01, which dates and timestamps count from.
const EpochSeconds = 946684800

// The finite dates and timestamps run from 4714-11-24 BC to just before these ends, in the years 5874898 and 294277.
// The extremes of their integers are the infinities.
const (
	firstDate    = -2451545
	endDate      = 2145031949
	endTimestamp = 106751983 * Day
)

// Infinity returns the infinite date, timestamp or timestamptz of a sign.
func (t Type) Infinity(sign int) Value {
	highest := int64(math.MaxInt64)
	if t.Is(Date) {
		highest = math.MaxInt32
	}
	if sign < 0 {
		return Int(^highest)
	}
	return Int(highest)
}

// InfiniteSign returns 1 or -1 if v, a date, timestamp or timestamptz, is infinite, and 0 if not.
func (t Type) InfiniteSign(v Value) int {
	switch v.Int() {
	case t.Infinity(1).Int():
		return 1
	case t.Infinity(-1).Int():
		return -1
	}
	return 0
}

// FromTime holds a moment as a timestamptz.
func FromTime(t time.Time) Value {
	return Int((t.Unix()-EpochSeconds)*Second + int64(t.Nanosecond()/1e3))
}

// Time returns a finite timestamptz, or a timestamp read as UTC.
func (v Value) Time() time.Time {
	return time.Unix(v.Int()/Second+EpochSeconds, v.Int()%Second*1e3).UTC()
}

// Zone returns the time zone that t's values are shown in: the session's for timestamptz, and otherwise UTC.
func (t Type) Zone(env Env) *time.Location {
	if env == nil || !t.Is(TimestampTZ) {
		return time.UTC
	}
	return env.Location()
}

// Moment returns a finite date, time, timestamp or timestamptz as the clock and calendar of zone show it.
func (t Type) Moment(v Value, zone *time.Location) time.Time {
	if t.Is(Date) {
		return time.Unix(v.Int()*86400+EpochSeconds, 0).UTC()
	}
	return v.Time().In(zone)
}

// FromClock returns the date, timestamp or timestamptz at which the clocks of zone show what wall shows.
// As in PostgreSQL, a skipped time takes the offset from before the change, and a repeated one that from after it.
func (t Type) FromClock(wall time.Time, zone *time.Location) (Value, error) {
	_, shown := wall.Zone()
	seconds := wall.Unix() + int64(shown)
	if t.Is(Date) {
		return CheckDate((seconds-firstDate*86400-EpochSeconds+86400)/86400 + firstDate - 1)
	}
	if zone != time.UTC {
		offsetAt := func(unix int64) int64 {
			_, offset := time.Unix(unix, 0).In(zone).Zone()
			return int64(offset)
		}
		offset := offsetAt(seconds + 86400)
		if offsetAt(seconds-offset) != offset {
			offset = offsetAt(seconds - 86400)
		}
		seconds -= offset
	}
	seconds = min(max(seconds-EpochSeconds, firstDate*86400-1), endTimestamp/Second)
	return CheckTimestamp(seconds*Second + int64(wall.Nanosecond()/1e3))
}

// CheckDate holds a count of days as a finite date, if it is in range.
func CheckDate(days int64) (Value, error) {
	if days < firstDate || days >= endDate {
		return Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	}
	return Int(days), nil
}

// CheckTimestamp holds a count of microseconds as a finite timestamp, if it is in range.
func CheckTimestamp(micros int64) (Value, error) {
	if micros < firstDate*Day || micros >= endTimestamp {
		return Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	}
	return Int(micros), nil
}

var (
	dateCodec      = intCodec(4).withText(parseMoment, formatMoment).then(checkMoment)
	timestampCodec = intCodec(8).withText(parseMoment, formatMoment).then(checkMoment).withFit(fitMoment)
	timeCodec      = timestampCodec.withText(parseMoment, func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
		return appendClock(dst, uint64(v.Int())), nil
	})
)

func checkMoment(t Type, v Value) (Value, error) {
	switch {
	case t.Is(Time) && (v.Int() < 0 || v.Int() > Day):
		return Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	case t.InfiniteSign(v) != 0:
		return v, nil
	case t.Is(Date):
		return CheckDate(v.Int())
	}
	return CheckTimestamp(v.Int())
}

func fitMoment(t Type, _ Env, v Value, _ bool) (Value, error) {
	if t.InfiniteSign(v) != 0 {
		return v, nil
	}
	return Int(roundMicros(v.Int(), int(t.Mod))), nil
}

// roundMicros rounds to some digits of a second, with halves away from zero.
func roundMicros(micros int64, digits int) int64 {
	unit := pow10[maxTimeDigits-digits]
	rest := micros % unit
	return micros - rest + 2*rest/unit*unit
}

func formatMoment(t Type, env Env, dst []byte, v Value) ([]byte, error) {
	if sign := t.InfiniteSign(v); sign != 0 {
		return append(dst, "-infinity"[max(sign, 0):]...), nil
	}
	m := t.Moment(v, t.Zone(env))
	year, month, day := m.Date()
	dst = appendPadded(dst, max(year, 1-year)/100)
	dst = appendPadded(dst, max(year, 1-year)%100)
	dst = appendPadded(append(appendPadded(append(dst, '-'), int(month)), '-'), day)
	if !t.Is(Date) {
		dst = appendClock(append(dst, ' '), uint64(TimeOfDay(m)))
	}
	if t.Is(TimestampTZ) {
		dst = appendOffset(dst, m)
	}
	if year < 1 {
		dst = append(dst, " BC"...)
	}
	return dst, nil
}

// TimeOfDay returns the microseconds that m's clock shows.
func TimeOfDay(m time.Time) int64 {
	hour, minute, second := m.Clock()
	return int64(hour)*Hour + int64(minute)*Minute + int64(second)*Second + int64(m.Nanosecond()/1e3)
}

// appendPadded appends at least two digits.
func appendPadded(dst []byte, n int) []byte {
	if n < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

// appendClock appends hours, minutes and seconds, with as many decimals as they need.
func appendClock(dst []byte, micros uint64) []byte {
	seconds := int(micros / 1e6)
	dst = append(appendPadded(dst, seconds/3600), ':')
	dst = append(appendPadded(dst, seconds/60%60), ':')
	dst = appendPadded(dst, seconds%60)
	if micros%1e6 == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, 1e6+micros%1e6, 10)
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}

// appendOffset appends m's offset from UTC, such as +01 or -03:30.
func appendOffset(dst []byte, m time.Time) []byte {
	_, offset := m.Zone()
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendPadded(append(dst, sign), offset/3600)
	if offset%3600 != 0 {
		dst = fmt.Appendf(dst, ":%02d", offset/60%60)
	}
	if offset%60 != 0 {
		dst = fmt.Appendf(dst, ":%02d", offset%60)
	}
	return dst
}
