package builtin

import (
	"math"
	"slices"

	"github.com/x448/float16"

	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// vectorKind sees a vector or a halfvec as its components.
func vectorKind(t types.Type) kind[[]float32] {
	return kind[[]float32]{t, func(v value) []float32 { return t.Components(v, new([]float32)) }, t.NewVector}
}

func errDimensions(t types.Type, a, b int) error {
	return sqlerr.New(sqlerr.DataException, "different %s dimensions %d and %d", t.Name(), a, b)
}

func defineVectors(r *Registry) {
	for _, t := range vectorTypes {
		defineDistances(r, t)
		k, prefix := vectorKind(t), t.Name()
		r.binary("+ "+prefix+"_add", t, t, t, elementwise(t, addFloats[float32]))
		r.binary("- "+prefix+"_sub", t, t, t, elementwise(t, subtractFloats[float32]))
		r.binary("* "+prefix+"_mul", t, t, t, elementwise(t, multiplyFloats[float32]))
		pure2(r, "|| "+prefix+"_concat", k, k, k, func(a, b []float32) []float32 { return slices.Concat(a, b) })
		pure1(r, "vector_dims", raw(t), integer, t.Dimensions)
		pure2(r, prefix+"_cmp", raw(t), raw(t), integer, t.Comparer())
		for comparison, suffix := range []string{Equal: "_eq", NotEqual: "_ne", Less: "_lt", LessOrEqual: "_le", Greater: "_gt", GreaterOrEqual: "_ge"}[Equal:] {
			r.bound(prefix+suffix, takes(t, t), types.Boolean, (Equal + Comparison(comparison)).bind)
		}
		r.unary(prefix+"_send", t, types.Bytea, func(v value) (value, error) { return bytesUnless(t.AppendBinary(nil, nil, v)) })
		pure1(r, "l2_normalize", k, k, normalize)
		try3(r, "subvector", k, integer, integer, k, func(a []float32, start, count int) ([]float32, error) {
			from, to := max(start-1, 0), min(start-1+count, len(a))
			if from >= to {
				return nil, t.CheckDimensions(0)
			}
			return a[from:to], nil
		})
		r.bound("binary_quantize", takes(t), types.Bit, func(Call) Impl { return failing(types.Bit.Refuse()) })
		r.aggregate("sum", takes(t), t, folding(elementwise(t, addFloats[float32])))
		r.aggregate("avg", takes(t), t, func(Call) func() State { return func() State { return &centroid{t: t} } })
	}
	pure1(r, "vector_norm", vectorKind(types.Vector), double, kernel.Norm)
	pure1(r, "l2_norm", vectorKind(types.HalfVec), double, kernel.Norm)

	// These exist so that a query on such values is told that they are not supported.
	for names, t := range map[string]types.Type{
		"<-> <#> <=> <+> l2_distance inner_product cosine_distance l1_distance": types.SparseVec,
		"<~> <%> hamming_distance jaccard_distance":                             types.Bit,
	} {
		r.bound(names, takes(t, t), types.Float8, func(Call) Impl { return failing(t.Refuse()) })
	}
}

func defineDistances(r *Registry, t types.Type) {
	for _, d := range []struct {
		names    string
		distance Distance
		measure  func(a, b []float32) float64
	}{
		{"<-> l2_distance", L2, kernel.L2.Distance},
		{"<=> cosine_distance", Cosine, kernel.Cosine.Distance},
		{"<#> " + t.Name() + "_negative_inner_product", NegativeInnerProduct, kernel.InnerProduct.Distance},
		{"<+> l1_distance", L1, kernel.L1.Distance},
		{"inner_product", InnerProduct, func(a, b []float32) float64 { return -kernel.InnerProduct.Distance(a, b) }},
		{t.Name() + "_l2_squared_distance", 0, func(a, b []float32) float64 { return float64(kernel.SquaredL2(a, b)) }},
		{t.Name() + "_spherical_distance", 0, func(a, b []float32) float64 {
			return math.Acos(min(max(float64(kernel.Dot(a, b)), -1), 1)) / math.Pi
		}},
	} {
		r.bound(d.names, takes(t, t), types.Float8, func(Call) Impl {
			var left, right []float32
			return Impl{Binary: func(a, b value) (value, error) {
				if a.Len() != b.Len() {
					return null, errDimensions(t, t.Dimensions(a), t.Dimensions(b))
				}
				return types.Float(d.measure(t.Components(a, &left), t.Components(b, &right))), nil
			}}
		}).with(func(f *Function) { f.Distance = d.distance })
	}
}

// elementwise applies an operator on floats to two vectors.
func elementwise(t types.Type, op Binary) Binary {
	k := vectorKind(t)
	return func(left, right value) (value, error) {
		a, b := k.read(left), k.read(right)
		if len(a) != len(b) {
			return null, errDimensions(t, len(a), len(b))
		}
		out := make([]float32, len(a))
		for i := range out {
			x, err := op(types.Float(float64(a[i])), types.Float(float64(b[i])))
			if err == nil && t.Is(types.HalfVec) {
				x, err = checkFloat(float64(float16.Fromfloat32(float32(x.Float())).Float32()), false, x.Float() == 0)
			}
			if out[i] = float32(x.Float()); err != nil {
				return null, err
			}
		}
		return t.NewVector(out)
	}
}

func normalize(a []float32) []float32 {
	out := make([]float32, len(a))
	if norm := kernel.Norm(a); norm > 0 {
		for i, x := range a {
			out[i] = float32(float64(x) / norm)
		}
	}
	return out
}

// centroid is the state of avg.
type centroid struct {
	t     types.Type
	count float64
	sums  []float64
	buf   []float32
}

func (c *centroid) Add(args []value) error {
	x := c.t.Components(args[0], &c.buf)
	if c.count++; c.sums == nil {
		c.sums = make([]float64, len(x))
	}
	if len(x) != len(c.sums) {
		return sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", len(c.sums), len(x))
	}
	for i, component := range x {
		c.sums[i] += float64(component)
	}
	return nil
}

func (c *centroid) Result() (value, error) {
	if c.count == 0 {
		return null, nil
	}
	mean := make([]float32, len(c.sums))
	for i, sum := range c.sums {
		mean[i] = float32(sum / c.count)
	}
	return c.t.NewVector(mean)
}

func arrayToVector(_ Env, from, to types.Type, v value) (value, error) {
	a, elem := v.Array(), from.Elem()
	switch {
	case a.Rank() > 1:
		return null, sqlerr.New(sqlerr.DataException, "array must be 1-D")
	case a.HasNulls():
		return null, sqlerr.New(sqlerr.NullValueNotAllowed, "array must not contain nulls")
	}
	if err := to.CheckDimensions(a.Len()); err != nil {
		return null, err
	}
	components := make([]float32, a.Len())
	for i := range components {
		switch e := a.At(i); {
		case elem.IsFloat():
			components[i] = float32(e.Float())
		case elem.IsInteger():
			components[i] = float32(e.Int())
		default:
			f, err := numericToFloat(nil, elem, types.Float4, e)
			if components[i] = float32(f.Float()); err != nil {
				return null, err
			}
		}
	}
	return to.NewVector(components)
}

func vectorToArray(env Env, from, _ types.Type, v value) (value, error) {
	b := types.NewArrayBuilder(env, from.Dimensions(v))
	for _, x := range vectorKind(from).read(v) {
		b.Add(types.Float(float64(x)))
	}
	return b.Finish()
}

func convertVector(_ Env, from, to types.Type, v value) (value, error) {
	return to.NewVector(vectorKind(from).read(v))
}
