package builtin

import (
	"math"
	"math/rand/v2"

	"vorodb/internal/types"
)

func defineRandom(r *Registry) {
	random := func(name string, args []types.Type, result types.Type, f func(*rand.Rand, []value) (value, error)) aliases {
		return r.bound(name, args, result, func(c Call) Impl {
			source := rand.New(c.Env.Random())
			return Impl{Nary: func(args []value) (value, error) { return f(source, args) }}
		}).volatile()
	}
	random("random", nil, types.Float8, func(source *rand.Rand, _ []value) (value, error) { return types.Float(source.Float64()), nil })
	for _, t := range integerTypes[1:] {
		random("random", takes(t, t), t, func(source *rand.Rand, args []value) (value, error) {
			low, high := args[0].Int(), args[1].Int()
			switch count := uint64(high-low) + 1; {
			case low > high:
				return null, errParameter("lower bound must be less than or equal to upper bound")
			case count != 0:
				return types.Int(low + int64(source.Uint64N(count))), nil
			}
			return types.Int(int64(source.Uint64())), nil
		}).named("min max")
	}
	random("random_normal", takes(types.Float8, types.Float8), types.Float8, func(source *rand.Rand, args []value) (value, error) {
		return types.Float(args[0].Float() + args[1].Float()*source.NormFloat64()), nil
	}).named("mean stddev").defaults(types.Float(0), types.Float(1))
	r.contextual("setseed", takes(types.Float8), types.Void, func(c Call, args []value) (value, error) {
		seed := args[0].Float()
		if !(math.Abs(seed) <= 1) {
			return null, errParameter("setseed parameter %g is out of allowed range [-1,1]", seed)
		}
		c.Env.Random().Seed(math.Float64bits(seed), 0)
		return types.String(""), nil
	}).volatile()
}
