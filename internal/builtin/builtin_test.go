package builtin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// resolve takes the names of types between spaces.
func resolve(name, list string) (Match, error) {
	var args []types.Type
	for typeName := range strings.FieldsSeq(list) {
		t, _ := types.ByName(typeName)
		args = append(args, t)
	}
	if name[0] >= 'a' && name[0] <= 'z' {
		return NewRegistry().Function(name, args)
	}
	return NewRegistry().Operator(name, args...)
}

func TestResolution(t *testing.T) {
	for call, want := range map[string]string{
		"<-> vector unknown":           "[vector vector] double precision",
		"<-> vector halfvec":           "[halfvec halfvec] double precision",
		"<-> unknown unknown":          "42725",
		"<-> vector _float8":           "42883",
		"= int2 int8":                  "[smallint bigint] boolean",
		"= varchar unknown":            "[text text] boolean",
		"= regclass int8":              "[oid oid] boolean",
		"< date timestamptz":           "[timestamp with time zone timestamp with time zone] boolean",
		"+ int4 numeric":               "[numeric numeric] numeric",
		"* float4 numeric":             "[real double precision] double precision",
		"|| unknown int4":              "[text integer] text",
		"|| _int4 int8":                "[bigint[] bigint] bigint[]",
		"round int4":                   "[double precision] double precision",
		"round float8 int4":            "42883",
		"substring unknown int2":       "[text integer] text",
		"generate_series int4 int8":    "[bigint bigint] bigint",
		"array_agg _text":              "[text[]] text[]",
		"unnest int2vector":            "[int2vector] smallint",
		"unnest unknown":               "42804",
		"concat_ws unknown int4 bytea": "[text integer bytea] text",
	} {
		name, list, _ := strings.Cut(call, " ")
		m, err := resolve(name, list)
		got := fmt.Sprint(m.Args, m.Result)
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != want {
			t.Errorf("%s resolves to %s, want %s", call, got, want)
		}
	}
}

func TestCommonType(t *testing.T) {
	short := types.Type{OID: types.Varchar.OID, Mod: 6}
	for want, branches := range map[types.Type][]types.Type{
		types.Text: {types.Unknown}, types.Float4: {types.Int4, types.Unknown, types.Float4, types.Numeric},
		short: {short, short}, types.Varchar: {short, types.Unknown},
	} {
		if got, err := CommonType("CASE", branches); got != want || err != nil {
			t.Errorf("%v gives %v, %v; want %v", branches, got, err, want)
		}
	}
	if _, err := CommonType("CASE", takes(types.Int4, types.Text)); !sqlerr.Is(err, sqlerr.DatatypeMismatch) {
		t.Errorf("integer and text give %v", err)
	}
}

func TestHotOperatorsDoNotAllocate(t *testing.T) {
	vector := types.Floats([]float32{1, 2})
	for list, v := range map[string]value{
		"< int4 int8": types.Int(3), "+ int4 int4": types.Int(3), "* int8 int8": types.Int(3), "/ float8 float8": types.Float(3),
		"= text text": types.String("a"), "<-> vector vector": vector, "<=> halfvec halfvec": vector, "~~ text text": types.String("a%"),
	} {
		name, list, _ := strings.Cut(list, " ")
		m, _ := resolve(name, list)
		f := m.Function.Bind(Call{Args: m.Args, Result: m.Result}).Binary
		if n := testing.AllocsPerRun(10, func() { _, _ = f(v, v) }); n > 0 {
			t.Errorf("%s on %s allocates %v times", name, list, n)
		}
	}
}

func learn(t *testing.T, aggregate string, examples [][]float32) value {
	m, _ := resolve(aggregate, "vector")
	state := m.Aggregate.Bind(Call{Args: m.Args, Result: m.Result, Charge: func(int) error { return nil }})()
	for _, x := range examples {
		if err := state.Add([]value{types.Floats(x)}); err != nil {
			t.Fatal(err)
		}
	}
	weights, err := state.Result()
	if err != nil {
		t.Fatal(err)
	}
	return weights
}

func TestLearnedWeights(t *testing.T) {
	// The scatter is {{2,2},{2,8}} and the ridge 25, so the inverse is proportional to {{33,-2},{-2,27}}.
	examples := [][]float32{{1e6 - 1, 0}, {1e6, -2}, {1e6 + 1, 2}}
	for aggregate, want := range map[string][]float64{"inverse_variance": {1.1, 0.9}, "inverse_covariance": {1.1, -2. / 30, -2. / 30, 0.9}} {
		got, _ := learn(t, aggregate, examples).Array().Float64s()
		for i := range want {
			if math.Abs(got[i]-want[i]) > 1e-9 {
				t.Errorf("%s = %v, want %v", aggregate, got, want)
			}
		}
	}
}

func TestFewExamplesGivePositiveDefiniteWeights(t *testing.T) {
	const dim = 50
	random := rand.New(rand.NewPCG(1, 2))
	var examples [][]float32
	for range 4 {
		x := make([]float32, dim)
		for i := range x[1:] { // the last dimension never varies
			x[i] = float32(random.NormFloat64())
		}
		examples = append(examples, x)
		for _, aggregate := range []string{"inverse_variance", "inverse_covariance"} {
			if _, err := Weights(dim, learn(t, aggregate, examples)); err != nil {
				t.Errorf("%s of %d examples: %v", aggregate, len(examples), err)
			}
		}
	}
}
