package builtin

import (
	"cmp"
	"math"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

var timestampTypes = takes(types.Timestamp, types.TimestampTZ)

func errDateTime(format string, args ...any) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, format, args...)
}

func defineDateTime(r *Registry) {
	defineClocks(r)
	defineIntervalArithmetic(r)
	defineMomentArithmetic(r)
	defineMakers(r)
	for i, t := range timestampTypes {
		other := timestampTypes[1-i]
		atZone := func(zone *time.Location, v value) (value, error) {
			if t.Is(types.Timestamp) {
				return rezone(v, t, time.UTC, other, zone)
			}
			return rezone(v, t, zone, other, time.UTC)
		}
		try2(r, "timezone", text, raw(t), raw(other), func(name string, v value) (value, error) {
			zone, err := types.LoadZone(name)
			if err != nil {
				return null, err
			}
			return atZone(zone, v)
		})
		try2(r, "timezone", span, raw(t), raw(other), func(offset types.Span, v value) (value, error) {
			if offset.Months != 0 || offset.Days != 0 {
				return null, errParameter("interval time zone must not include months or days")
			}
			return atZone(time.FixedZone("", int(offset.Micros/types.Second)), v)
		})
		r.contextual("timezone", takes(t), other, func(c Call, args []value) (value, error) { return atZone(c.Env.Location(), args[0]) }).stable()
	}
	for _, t := range append(takes(types.Time), timestampTypes...) {
		r.nary("overlaps", takes(t, t, t, t), types.Boolean, overlaps).onNull()
	}
	for _, t := range append(takes(types.Date), timestampTypes...) {
		pure1(r, "isfinite", raw(t), boolean, func(v value) bool { return t.InfiniteSign(v) == 0 })
	}
}

// overlaps takes the ends of two periods, in either order. A period includes its start but not its end.
func overlaps(args []value) (value, error) {
	var starts, ends [2]value
	for i := range starts {
		if starts[i], ends[i] = args[2*i], args[2*i+1]; starts[i].IsNull() || !ends[i].IsNull() && ends[i].Int() < starts[i].Int() {
			starts[i], ends[i] = ends[i], starts[i]
		}
	}
	first := int(types.Bool(starts[1].Int() < starts[0].Int()).Int())
	switch {
	case starts[0].IsNull() || starts[1].IsNull():
	case starts[0].Int() != starts[1].Int() && !ends[first].IsNull() && starts[1-first].Int() < ends[first].Int():
		return types.Bool(true), nil
	case !ends[0].IsNull() && !ends[1].IsNull():
		return types.Bool(starts[0].Int() == starts[1].Int()), nil
	}
	return null, nil
}

func defineClocks(r *Registry) {
	clock := func(names string, t types.Type, read func(Env) time.Time) aliases {
		return r.contextual(names, nil, t, func(c Call, _ []value) (value, error) {
			return Convert(c.Env, types.FromTime(read(c.Env)), types.TimestampTZ, t, Assignment)
		}).stable()
	}
	clock("now transaction_timestamp current_timestamp", types.TimestampTZ, Env.TransactionTime)
	clock("localtimestamp", types.Timestamp, Env.TransactionTime)
	clock("localtime", types.Time, Env.TransactionTime)
	clock("current_date", types.Date, Env.TransactionTime)
	clock("statement_timestamp", types.TimestampTZ, Env.StatementTime)
	clock("clock_timestamp", types.TimestampTZ, func(Env) time.Time { return time.Now() }).volatile()
}

func combineSpans(a, b types.Span, sign int64) (types.Span, error) {
	sum, ok := a.Plus(b, sign)
	if !ok {
		return sum, types.ErrIntervalRange()
	}
	return sum, nil
}

func addIntervals(a, b value) (value, error) {
	return span.makeUnless(combineSpans(a.Span(), b.Span(), 1))
}

// scaleSpan applies f to each part of s, and moves the fractions of months and days down.
func scaleSpan(s types.Span, f func(float64) float64) (types.Span, error) {
	toMicros := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(f(float64(s.Months)))
	days, dayFraction := math.Modf(f(float64(s.Days)))
	monthDays := toMicros(monthFraction * 30)
	seconds := toMicros((dayFraction + monthDays - math.Trunc(monthDays)) * 86400)
	wholeDays := math.Trunc(seconds / 86400)
	micros := math.RoundToEven(f(float64(s.Micros)) + (seconds-wholeDays*86400)*1e6)
	if !(max(math.Abs(months), math.Abs(days), math.Abs(micros)) < math.MaxInt64) {
		return s, types.ErrIntervalRange()
	}
	return types.Span{Months: int64(months), Days: int64(days + wholeDays + math.Trunc(monthDays)), Micros: int64(micros)}, nil
}

func divideSpan(s types.Span, divisor float64) (types.Span, error) {
	if divisor == 0 {
		return s, errDivision()
	}
	return scaleSpan(s, func(x float64) float64 { return x / divisor })
}

// carry moves whole units from a small part into a large one, and gives both the same sign.
func carry(large, small, size int64) (int64, int64) {
	large, small = large+small/size, small%size
	if sign := int64(cmp.Compare(large, 0)); sign*small < 0 {
		return large - sign, small + sign*size
	}
	return large, small
}

func justifyHours(s types.Span) types.Span {
	s.Days, s.Micros = carry(s.Days, s.Micros, types.Day)
	return s
}

func justifyDays(s types.Span) types.Span {
	s.Months, s.Days = carry(s.Months, s.Days, 30)
	return s
}

func defineIntervalArithmetic(r *Registry) {
	multiply := func(s types.Span, factor float64) (types.Span, error) {
		if isInf(factor) {
			return s, sqlerr.Unsupported("an infinite interval")
		}
		return scaleSpan(s, func(x float64) float64 { return x * factor })
	}
	r.binary("+", types.Interval, types.Interval, types.Interval, addIntervals)
	try2(r, "-", span, span, span, func(a, b types.Span) (types.Span, error) { return combineSpans(a, b, -1) })
	try1(r, "-", span, span, negateSpan)
	try2(r, "*", span, double, span, multiply)
	try2(r, "*", double, span, span, func(factor float64, s types.Span) (types.Span, error) { return multiply(s, factor) })
	try2(r, "/", span, double, span, divideSpan)
	pure1(r, "justify_hours", span, span, justifyHours)
	pure1(r, "justify_days", span, span, justifyDays)
	pure1(r, "justify_interval", span, span, func(s types.Span) types.Span {
		return justifyDays(justifyHours(types.Span{Days: 30*s.Months + s.Days, Micros: s.Micros}))
	})
}

func negateSpan(s types.Span) (types.Span, error) { return combineSpans(types.Span{}, s, -1) }

// addSpan adds the months and then the days on the calendar of zone, and then the microseconds.
func addSpan(t types.Type, zone *time.Location, v value, s types.Span) (_ value, err error) {
	if t.InfiniteSign(v) != 0 {
		return v, nil
	}
	for _, step := range [...]types.Span{{Months: s.Months}, {Days: s.Days}} {
		if step == (types.Span{}) {
			continue
		}
		m := t.Moment(v, zone)
		year, month, day := m.Date()
		month += time.Month(step.Months)
		day = min(day, daysIn(year, month)) + int(step.Days)
		if v, err = t.FromClock(time.Date(year, month, day, m.Hour(), m.Minute(), m.Second(), m.Nanosecond(), time.UTC), zone); err != nil {
			return null, err
		}
	}
	if v, err = intTypes[2].add(v, types.Int(s.Micros)); err != nil {
		return types.CheckTimestamp(math.MaxInt64)
	}
	return types.CheckTimestamp(v.Int())
}

func daysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// shifts defines a + b, b + a and, if minus is set, a - b, given the function that adds b times a sign.
func (r *Registry) shifts(a, b, result types.Type, minus bool, shift func(env Env, a, b value, sign int64) (value, error)) {
	define := func(name string, first int, sign int64) {
		args := takes(a, b, a)[first:][:2]
		r.bound(name, args, result, func(c Call) Impl {
			return Impl{Binary: func(x, y value) (value, error) {
				if first == 1 {
					x, y = y, x
				}
				return shift(c.Env, x, y, sign)
			}}
		}).stableIf(a.Is(types.TimestampTZ))
	}
	define("+", 0, 1)
	if define("+", 1, 1); minus {
		define("-", 0, -1)
	}
}

func defineMomentArithmetic(r *Registry) {
	for from, to := range map[types.Type]types.Type{types.Date: types.Timestamp, types.Timestamp: types.Timestamp, types.TimestampTZ: types.TimestampTZ} {
		r.shifts(from, types.Interval, to, true, func(env Env, v, interval value, sign int64) (value, error) {
			s, rangeErr := combineSpans(types.Span{}, interval.Span(), sign)
			v, err := Convert(env, v, from, to, Implicit)
			if err := cmp.Or(rangeErr, err); err != nil {
				return null, err
			}
			return addSpan(to, to.Zone(env), v, s)
		})
	}
	r.shifts(types.Date, types.Int4, types.Date, true, func(_ Env, date, days value, sign int64) (value, error) {
		if types.Date.InfiniteSign(date) != 0 {
			return date, nil
		}
		return types.CheckDate(date.Int() + sign*days.Int())
	})
	r.shifts(types.Date, types.Time, types.Timestamp, false, func(env Env, date, clock value, _ int64) (value, error) {
		midnight, err := convertMoment(env, types.Date, types.Timestamp, date)
		if err != nil {
			return null, err
		}
		return addSpan(types.Timestamp, time.UTC, midnight, types.Span{Micros: clock.Int()})
	})
	r.shifts(types.Time, types.Interval, types.Time, true, func(_ Env, clock, interval value, sign int64) (value, error) {
		return types.Int((clock.Int() + sign*(interval.Span().Micros%types.Day) + types.Day) % types.Day), nil
	})
	r.binary("-", types.Time, types.Time, types.Interval, func(a, b value) (value, error) { return types.Span{Micros: a.Int() - b.Int()}.Value() })
	r.binary("-", types.Date, types.Date, types.Int4, func(a, b value) (value, error) {
		return types.Int(a.Int() - b.Int()), checkFinite(types.Date, a, b)
	})
	for _, t := range timestampTypes {
		r.binary("-", t, t, types.Interval, func(a, b value) (value, error) {
			s, err := combineSpans(types.Span{Micros: a.Int()}, types.Span{Micros: b.Int()}, -1)
			return span.makeUnless(justifyHours(s), cmp.Or(checkFinite(t, a, b), err))
		})
		r.contextual("age", takes(t, t), types.Interval, func(c Call, args []value) (value, error) {
			zone := t.Zone(c.Env)
			return span.makeUnless(age(t.Moment(args[0], zone), t.Moment(args[1], zone)), checkFinite(t, args[0], args[1]))
		}).stableIf(t.Is(types.TimestampTZ))
		r.contextual("age", takes(t), types.Interval, func(c Call, args []value) (value, error) {
			zone := t.Zone(c.Env)
			year, month, day := c.Env.TransactionTime().In(c.Env.Location()).Date()
			return span.makeUnless(age(time.Date(year, month, day, 0, 0, 0, 0, zone), t.Moment(args[0], zone)), checkFinite(t, args[0], args[0]))
		}).stable()
		try3(r, "date_bin", span, raw(t), raw(t), raw(t), func(stride types.Span, v, origin value) (value, error) { return bin(t, stride, v, origin) })
	}
}

func checkFinite(t types.Type, a, b value) error {
	switch {
	case t.InfiniteSign(a) == 0 && t.InfiniteSign(b) == 0:
		return nil
	case t.Is(types.Date):
		return errDateTime("cannot subtract infinite dates")
	}
	return sqlerr.Unsupported("an infinite interval")
}

// age subtracts field by field, borrowing days from the earlier moment's month.
func age(later, earlier time.Time) types.Span {
	if later.Before(earlier) {
		s, _ := negateSpan(age(earlier, later))
		return s
	}
	s := types.Span{
		Months: int64(12*(later.Year()-earlier.Year()) + int(later.Month()-earlier.Month())),
		Days:   int64(later.Day() - earlier.Day()),
		Micros: types.TimeOfDay(later) - types.TimeOfDay(earlier),
	}
	if s.Micros < 0 {
		s.Days, s.Micros = s.Days-1, s.Micros+types.Day
	}
	if s.Days < 0 {
		s.Months, s.Days = s.Months-1, s.Days+int64(daysIn(earlier.Year(), earlier.Month()))
	}
	return s
}

func bin(t types.Type, stride types.Span, v, origin value) (value, error) {
	length, ok := types.Span{Micros: stride.Micros}.Plus(types.Span{Micros: types.Day}, stride.Days)
	since, err := combineSpans(types.Span{Micros: v.Int()}, types.Span{Micros: origin.Int()}, -1)
	switch {
	case t.InfiniteSign(v) != 0:
		return v, nil
	case t.InfiniteSign(origin) != 0:
		return null, errDateTime("origin out of range")
	case stride.Months != 0:
		return null, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case !ok || err != nil:
		return null, types.ErrIntervalRange()
	case length.Micros <= 0:
		return null, errDateTime("stride must be greater than zero")
	}
	past := since.Micros % length.Micros
	if past < 0 {
		past += length.Micros
	}
	return addSpan(t, time.UTC, v, types.Span{Micros: -past})
}

func makeDate(args []value) (time.Time, error) {
	year, month, day := integer.read(args[0]), integer.read(args[1]), integer.read(args[2])
	date, ok := types.CivilDate(year, month, day)
	if !ok {
		return date, errDateTime("date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return date, nil
}

func makeClock(args []value) (int64, error) {
	hour, minute, second := args[0].Int(), args[1].Int(), math.RoundToEven(args[2].Float()*1e6)
	micros := hour*types.Hour + minute*types.Minute + int64(second)
	if uint64(hour) > 24 || uint64(minute) > 59 || !(second >= 0 && second <= 60e6) || micros > types.Day {
		return 0, errDateTime("time field value out of range: %d:%02d:%02g", hour, minute, args[2].Float())
	}
	return micros, nil
}

func defineMakers(r *Registry) {
	n := types.Int4
	moment := func(c Call, args []value) (value, error) {
		date, err := makeDate(args)
		clock, zone := int64(0), c.Result.Zone(c.Env)
		if len(args) > 3 && err == nil {
			clock, err = makeClock(args[3:])
		}
		if len(args) > 6 && err == nil {
			zone, err = types.LoadZone(args[6].Text())
		}
		if err != nil {
			return null, err
		}
		return c.Result.FromClock(date.Add(time.Duration(clock)*time.Microsecond), zone)
	}
	r.contextual("make_date", takes(n, n, n), types.Date, moment).named("year month day")
	r.contextual("make_timestamp", takes(n, n, n, n, n, types.Float8), types.Timestamp, moment).named("year month mday hour min sec")
	r.contextual("make_timestamptz", takes(n, n, n, n, n, types.Float8), types.TimestampTZ, moment).stable()
	r.contextual("make_timestamptz", takes(n, n, n, n, n, types.Float8, types.Text), types.TimestampTZ, moment).stable()
	r.nary("make_time", takes(n, n, types.Float8), types.Time, func(args []value) (value, error) { return bigint.makeUnless(makeClock(args)) })
	zero := types.Int(0) // as a float too
	r.nary("make_interval", takes(n, n, n, n, n, n, types.Float8), types.Interval, func(args []value) (value, error) {
		seconds, err := scaleSpan(types.Span{Micros: types.Second}, func(x float64) float64 { return x * args[6].Float() })
		if err != nil {
			return null, err
		}
		return span.makeUnless(combineSpans(seconds, types.Span{
			Months: 12*args[0].Int() + args[1].Int(),
			Days:   7*args[2].Int() + args[3].Int(),
			Micros: args[4].Int()*types.Hour + args[5].Int()*types.Minute,
		}, 1))
	}).named("years months weeks days hours mins secs").defaults(zero, zero, zero, zero, zero, zero, zero)
	try1(r, "to_timestamp", double, raw(types.TimestampTZ), func(seconds float64) (value, error) {
		if isInf(seconds) {
			return types.TimestampTZ.Infinity(cmp.Compare(seconds, 0)), nil
		}
		if micros := math.RoundToEven((seconds - types.EpochSeconds) * 1e6); math.Abs(micros) < math.MaxInt64 {
			return types.CheckTimestamp(int64(micros))
		}
		return types.CheckTimestamp(math.MaxInt64)
	})
}
