package builtin

import (
	"slices"
	"strings"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
)

// The units that extract knows, by what they need and by whether they grow without bound.
var (
	clockUnits     = strings.Fields("microsecond millisecond second minute hour")
	cyclicUnits    = strings.Fields("day week month quarter dow isodow doy")
	unboundedUnits = strings.Fields("year isoyear decade century millennium julian epoch")
	zoneUnits      = strings.Fields("timezone timezone_hour timezone_minute")
)

func errUnit(t types.Type, unit string) error {
	if slices.Contains(slices.Concat(clockUnits, cyclicUnits, unboundedUnits, zoneUnits), unit) {
		return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, unit, t)
	}
	return errParameter(`unit "%s" not recognized for type %s`, unit, t)
}

func defineDateParts(r *Registry) {
	for _, t := range append(takes(types.Date, types.Time, types.Interval), timestampTypes...) {
		zoned := t.Is(types.TimestampTZ)
		r.contextual("extract", takes(types.Text, t), types.Numeric, func(c Call, args []value) (value, error) {
			return extract(c.Env, t, types.UnitName(args[0].Text()), args[1])
		}).stableIf(zoned)
		r.contextual("date_part", takes(types.Text, t), types.Float8, func(c Call, args []value) (part value, err error) {
			t, v := t, args[1]
			if t.Is(types.Date) {
				t = types.Timestamp
				v, err = convertMoment(c.Env, types.Date, t, v)
			}
			if err == nil {
				part, err = extract(c.Env, t, types.UnitName(args[0].Text()), v)
			}
			if err != nil || part.IsNull() {
				return null, err
			}
			return types.Float(part.Decimal().Float(64)), nil
		}).stableIf(zoned)
	}
	for _, t := range timestampTypes {
		r.contextual("date_trunc", takes(types.Text, t), t, func(c Call, args []value) (value, error) {
			return truncate(t, t.Zone(c.Env), types.UnitName(args[0].Text()), args[1])
		}).stableIf(t.Is(types.TimestampTZ))
	}
	zoned := raw(types.TimestampTZ)
	try3(r, "date_trunc", text, zoned, text, zoned, func(unit string, v value, name string) (value, error) {
		zone, err := types.LoadZone(name)
		if err != nil {
			return null, err
		}
		return truncate(types.TimestampTZ, zone, types.UnitName(unit), v)
	})
	try2(r, "date_trunc", text, span, span, func(unit string, s types.Span) (types.Span, error) {
		if cut, ok := s.Truncate(types.UnitName(unit)); ok {
			return cut, nil
		}
		return s, errUnit(types.Interval, types.UnitName(unit))
	})
}

func extract(env Env, t types.Type, unit string, v value) (value, error) {
	var part decimal.Decimal
	ok := false
	switch onClock := slices.Contains(clockUnits, unit); {
	case t.Is(types.Interval):
		part, ok = spanPart(v.Span(), unit)
	case t.Is(types.Time):
		part, _ = spanPart(types.Span{Micros: v.Int()}, unit)
		ok = onClock || unit == "epoch"
	case t.Is(types.Date) && (onClock || slices.Contains(zoneUnits, unit)):
	case t.InfiniteSign(v) != 0:
		if onClock || slices.Contains(cyclicUnits, unit) || slices.Contains(zoneUnits, unit) {
			return null, nil
		}
		part, ok = decimal.Inf(t.InfiniteSign(v)), slices.Contains(unboundedUnits, unit)
	case onClock:
		part, ok = spanPart(types.Span{Micros: types.TimeOfDay(t.Moment(v, t.Zone(env)))}, unit)
	case t.Is(types.TimestampTZ) || !slices.Contains(zoneUnits, unit):
		part, ok = calendarPart(t, t.Moment(v, t.Zone(env)), unit)
	}
	if !ok {
		return null, errUnit(t, unit)
	}
	return types.FromDecimal(part)
}

func spanPart(s types.Span, unit string) (decimal.Decimal, bool) {
	var n int64
	switch unit {
	case "microsecond":
		n = s.Micros % types.Minute
	case "millisecond":
		return decimal.New(s.Micros%types.Minute, 3), true
	case "second":
		return decimal.New(s.Micros%types.Minute, 6), true
	case "minute":
		n = s.Micros / types.Minute % 60
	case "hour":
		n = s.Micros / types.Hour
	case "day":
		n = s.Days
	case "week":
		n = s.Days / 7
	case "month":
		n = s.Months % 12
	case "quarter":
		n = s.Months%12/3 + (s.Months>>63 | 1)
	case "year", "decade", "century", "millennium":
		n = s.Months / 12 / int64(yearsIn[unit])
	case "epoch":
		quarterDays := s.Months/12*1461 + 4*(s.Months%12*30+s.Days) // a year is 365.25 days
		return decimal.New(quarterDays*86400/4, 0).Add(decimal.New(s.Micros, 6)), true
	default:
		return decimal.NaN, false
	}
	return decimal.New(n, 0), true
}

var yearsIn = map[string]int{"year": 1, "decade": 10, "century": 100, "millennium": 1000}

// floorDiv divides toward minus infinity, by a positive number.
func floorDiv(n, by int) int { return (n - (n%by+by)%by) / by }

// skipZero numbers the years or centuries before 1 as -1, -2 and so on.
func skipZero(n int) int {
	if n <= 0 {
		return n - 1
	}
	return n
}

func isoWeekday(m time.Time) int { return (int(m.Weekday())+6)%7 + 1 }

func julianDay(m time.Time) int {
	_, offset := m.Zone()
	return floorDiv(int(m.Unix())+offset, 86400) + 2440588
}

func calendarPart(t types.Type, m time.Time, unit string) (decimal.Decimal, bool) {
	isoYear, week := m.ISOWeek()
	_, offset := m.Zone()
	var n int
	switch unit {
	case "day":
		n = m.Day()
	case "week":
		n = week
	case "month":
		n = int(m.Month())
	case "quarter":
		n = (int(m.Month()) + 2) / 3
	case "year", "century", "millennium":
		n = skipZero(floorDiv(m.Year()-1, yearsIn[unit]) + 1)
	case "decade":
		n = floorDiv(m.Year(), 10)
	case "isoyear":
		n = skipZero(isoYear)
	case "dow":
		n = int(m.Weekday())
	case "isodow":
		n = isoWeekday(m)
	case "doy":
		n = m.YearDay()
	case "timezone":
		n = offset
	case "timezone_hour":
		n = offset / 3600
	case "timezone_minute":
		n = offset / 60 % 60
	case "julian":
		if n = julianDay(m); !t.Is(types.Date) {
			fraction, _ := decimal.New(types.TimeOfDay(m), 0).Div(decimal.New(types.Day, 0))
			return fraction.Add(decimal.New(int64(n), 0)), true
		}
	case "epoch":
		if n = int(m.Unix()); !t.Is(types.Date) {
			return decimal.New(m.Unix(), 0).Add(decimal.New(int64(m.Nanosecond()/1e3), 6)), true
		}
	default:
		return decimal.NaN, false
	}
	return decimal.New(int64(n), 0), true
}

func truncate(t types.Type, zone *time.Location, unit string, v value) (value, error) {
	if _, ok := (types.Span{}).Truncate(unit); !ok && unit != "week" {
		return null, errUnit(t, unit)
	}
	if t.InfiniteSign(v) != 0 {
		return v, nil
	}
	m := t.Moment(v, zone)
	year, month, day := m.Date()
	switch unit {
	case "day":
	case "week":
		day -= isoWeekday(m) - 1
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "decade":
		year, month, day = floorDiv(year, 10)*10, 1, 1
	case "year", "century", "millennium":
		year, month, day = floorDiv(year-1, yearsIn[unit])*yearsIn[unit]+1, 1, 1
	default:
		clock, _ := types.Span{Micros: types.TimeOfDay(m)}.Truncate(unit)
		return types.Int(v.Int() - types.TimeOfDay(m) + clock.Micros), nil
	}
	return t.FromClock(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), zone)
}
