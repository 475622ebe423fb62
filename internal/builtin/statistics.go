package builtin

import (
	"math"

	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
)

// dispersion is one of the measures of how values spread.
type dispersion struct {
	names string
	lost  int64 // degrees of freedom: 1 for a sample
	root  bool
}

var dispersions = []dispersion{{"var_pop", 0, false}, {"var_samp variance", 1, false}, {"stddev_pop", 0, true}, {"stddev_samp stddev", 1, true}}

func defineStatistics(r *Registry) {
	r.aggregate("sum", takes(types.Int2), types.Int8, folding(intTypes[2].add))
	r.aggregate("sum", takes(types.Int4), types.Int8, folding(intTypes[2].add))
	r.aggregate("sum", takes(types.Float4), types.Float4, folding(addFloats[float32]))
	r.aggregate("sum", takes(types.Float8), types.Float8, folding(addFloats[float64]))
	r.aggregate("sum", takes(types.Interval), types.Interval, folding(addIntervals))
	r.aggregate("avg", takes(types.Interval), types.Interval, func(Call) func() State {
		return func() State { return &meanInterval{fold: fold{step: addIntervals}} }
	})
	for _, t := range append(takes(types.Numeric), integerTypes...) {
		exact := func(names string, lost int64, squares bool, finish func(*exactSums) (decimal.Decimal, error)) {
			r.aggregate(names, takes(t), types.Numeric, func(Call) func() State {
				return func() State { return &exactSums{lost: lost, wantsSquares: squares, finish: finish} }
			})
		}
		if t.Is(types.Int8) || t.Is(types.Numeric) {
			exact("sum", 0, false, func(s *exactSums) (decimal.Decimal, error) { return s.sum, nil })
		}
		exact("avg", 0, false, func(s *exactSums) (decimal.Decimal, error) { return s.sum.Div(decimal.New(s.n, 0)) })
		for _, d := range dispersions {
			exact(d.names, d.lost, true, d.exact)
		}
	}
	moments := func(names string, args []types.Type, finish func(*floatSums) value) {
		r.aggregate(names, args, types.Float8, func(Call) func() State { return func() State { return &floatSums{finish: finish} } })
	}
	for _, t := range floatTypes {
		moments("avg", takes(t), func(s *floatSums) value {
			if s.n == 0 {
				return null
			}
			return types.Float(s.x / s.n)
		})
		for _, d := range dispersions {
			moments(d.names, takes(t), d.float)
		}
	}
	pair := takes(types.Float8, types.Float8)
	moments("covar_pop", pair, dispersions[0].float)
	moments("covar_samp", pair, dispersions[1].float)
	moments("corr", pair, func(s *floatSums) value {
		if s.xx == 0 || s.yy == 0 {
			return null
		}
		return types.Float(s.xy / math.Sqrt(s.xx*s.yy))
	})
}

type meanInterval struct {
	fold
	n float64
}

func (m *meanInterval) Add(args []value) error {
	m.n++
	return m.fold.Add(args)
}

func (m *meanInterval) Result() (value, error) {
	if m.n == 0 {
		return null, nil
	}
	return span.makeUnless(divideSpan(m.result.Span(), m.n))
}

// exactSums is the state of the aggregates of integers and numerics whose result is numeric.
type exactSums struct {
	n, lost      int64 // there is no result until n exceeds lost
	sum, squares decimal.Decimal
	wantsSquares bool
	finish       func(*exactSums) (decimal.Decimal, error)
}

func (s *exactSums) Add(args []value) error {
	var x decimal.Decimal
	if args[0].IsScalar() {
		x = decimal.New(args[0].Int(), 0)
	} else {
		x = args[0].Decimal()
	}
	if s.n, s.sum = s.n+1, s.sum.Add(x); s.wantsSquares {
		s.squares = s.squares.Add(x.Mul(x))
	}
	return nil
}

func (s *exactSums) Result() (value, error) {
	if s.n <= s.lost {
		return null, nil
	}
	return numeric.makeUnless(s.finish(s))
}

func (d dispersion) exact(s *exactSums) (decimal.Decimal, error) {
	n := decimal.New(s.n, 0)
	excess := n.Mul(s.squares).Sub(s.sum.Mul(s.sum))
	if excess.IsZero() {
		return decimal.Decimal{}, nil
	}
	variance, err := excess.Div(n.Mul(decimal.New(s.n-d.lost, 0)))
	if err != nil || !d.root {
		return variance, err
	}
	return variance.SqrtScale(variance.Scale())
}

// floatSums holds the sums of one or two variables and of the products of their deviations. With one, xy is xx.
// The update is Youngs and Cramer's, as in PostgreSQL, so that the roundings agree.
type floatSums struct {
	n, x, y, xx, yy, xy float64
	finish              func(*floatSums) value
}

func (s *floatSums) Add(args []value) error {
	s.n++
	pairs := s.n * (s.n - 1)
	if s.n == 1 {
		pairs = 1
	}
	// add returns a deviation, and whether the sums overflow. An infinite input makes the squares NaN instead.
	add := func(x float64, sum, squares *float64) (float64, bool) {
		before := *sum
		*sum += x
		d := float64(x*s.n) - *sum
		*squares += d * d / pairs
		return d, isInf(*squares) || isInf(*sum) && !isInf(before) && !isInf(x)
	}
	dx, overflows := add(args[0].Float(), &s.x, &s.xx)
	if len(args) == 1 {
		s.xy = s.xx
	} else {
		dy, alsoOverflows := add(args[1].Float(), &s.y, &s.yy)
		s.xy, overflows = s.xy+dx*dy/pairs, overflows || alsoOverflows
	}
	if overflows {
		return errRange("value out of range: overflow")
	}
	return nil
}

func (s *floatSums) Result() (value, error) { return s.finish(s), nil }

func (d dispersion) float(s *floatSums) value {
	freedom := s.n - float64(d.lost)
	switch {
	case freedom <= 0:
		return null
	case d.root:
		return types.Float(math.Sqrt(s.xy / freedom))
	}
	return types.Float(s.xy / freedom)
}
