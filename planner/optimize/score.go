package optimize

import (
	"math"

	"vorodb/internal/builtin"
	"vorodb/internal/kernel"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// score is an expression that rises or falls with a distance, such as 1 - (feat <=> $1): scale*distance + shift.
// Rounding may make it equal for distances that differ, but never reverses their order.
type score struct {
	call         *plan.Expr
	key, query   *plan.Expr // the arguments that do and do not read the table
	scale, shift float64
	slack        float64 // the sum of the shifts' sizes, in units of distance
	rounds       bool
	bent         bool // it is not linear, and only the sign of scale counts
}

var metrics = map[builtin.Distance]kernel.Metric{
	builtin.L2: kernel.L2, builtin.Mahalanobis: kernel.L2, builtin.L1: kernel.L1, builtin.Cosine: kernel.Cosine,
	builtin.NegativeInnerProduct: kernel.InnerProduct, builtin.InnerProduct: kernel.InnerProduct,
}

// scoreOf takes an expression apart, if it is a score whose query vector reads none of a table's columns.
func (o *optimizer) scoreOf(e *plan.Expr, table plan.ColSet) (score, bool) {
	switch e = e.Bare(); {
	case isDistance(e):
		return distanceScore(e, table)
	case isRounding(e):
		s, ok := o.scoreOf(e.Args[0], table)
		return s.bend(), ok
	case e.Op != plan.OpCall || !e.Func.Operator || !e.Type.Is(types.Float8):
		return score{}, false
	case len(e.Args) == 1:
		s, ok := o.scoreOf(e.Args[0], table)
		return s.times(-1), ok && e.Func.Name == "-"
	}
	inner, number, swapped := e.Args[0], e.Args[1], false
	if inner.Constant() {
		inner, number, swapped = number, inner, true
	}
	s, ok := o.scoreOf(inner, table)
	if !ok || !number.Type.IsFloat() {
		return s, false
	}
	v, ok := o.known(number)
	c := v.Float()
	if !ok || v.IsNull() || c != 0 && !moderate(c) {
		return s, false
	}
	switch op := e.Func.Name; {
	case op == "+":
		s = s.plus(c)
	case op == "-" && swapped:
		s = s.times(-1).plus(c)
	case op == "-":
		s = s.plus(-c)
	case op == "*":
		s = s.times(c)
	case op == "/" && !swapped:
		s = s.times(1 / c)
	case op == "/" && s.positive():
		s = s.times(-c).bend()
	default:
		return s, false
	}
	return s, moderate(s.scale)
}

// isRounding reports whether e is round(), or a cast to real or numeric.
func isRounding(e *plan.Expr) bool {
	return e.Op == plan.OpCall && (e.Func.Cast || e.Func.Name == "round") && (e.Type.IsFloat() || e.Type.Is(types.Numeric)) &&
		all(e.Args[1:], func(digits *plan.Expr) bool { return digits.Op == plan.OpConst && !digits.Value.IsNull() })
}

// moderate keeps scores clear of overflow and underflow.
func moderate(f float64) bool { return math.Abs(f) > 1e-30 && math.Abs(f) < 1e30 }

func (s score) times(c float64) score {
	s.scale, s.shift, s.rounds = s.scale*c, s.shift*c, s.rounds || math.Abs(c) != 1
	return s
}

func (s score) plus(c float64) score {
	s.shift, s.slack, s.rounds = s.shift+c, s.slack+math.Abs(c/s.scale), s.rounds || c != 0
	return s
}

func (s score) bend() score {
	s.bent, s.rounds = true, true
	return s
}

// positive reports whether a score is above zero at every distance, as is the divisor in 1 / (1 + (feat <-> $1)).
func (s score) positive() bool {
	return !s.bent && s.scale > 0 && s.shift > 0 && metrics[s.call.Func.Distance] != kernel.InnerProduct
}

func distanceScore(call *plan.Expr, table plan.ColSet) (score, bool) {
	s := score{call: call, key: call.Args[0], query: call.Args[1], scale: 1}
	if call.Func.Distance == builtin.InnerProduct {
		s.scale = -1
	}
	if !stableWithout(s.query, table) {
		s.key, s.query = s.query, s.key
	}
	s.key = s.key.Bare()
	weighted := call.Func.Distance == builtin.Mahalanobis
	return s, stableWithout(s.query, table) && (!weighted || stableWithout(call.Args[2], table))
}

// radiusOf takes apart a condition that keeps the rows within a distance.
func (o *optimizer) radiusOf(cond *plan.Expr, table plan.ColSet) (score, *plan.Radius) {
	if cond.Op != plan.OpCall || cond.Func.Comparison == 0 {
		return score{}, nil
	}
	op, scored, bound := cond.Func.Comparison, cond.Args[0], cond.Args[1]
	if !scored.Contains(isDistance) || !stableWithout(bound, table) {
		op, scored, bound = op.Commute(), bound, scored
	}
	s, ok := o.scoreOf(scored, table)
	if s.scale < 0 {
		op = op.Commute()
	}
	if !ok || s.bent || op != builtin.Less && op != builtin.LessOrEqual || !bound.Type.IsFloat() || !stableWithout(bound, table) {
		return s, nil
	}
	return s, &plan.Radius{Bound: bound, Scale: s.scale, Shift: s.shift, Slack: s.slack}
}
