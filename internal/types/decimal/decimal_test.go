package decimal

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"vorodb/internal/sqlerr"
)

func number(s string) Decimal {
	d, _, _ := Parse(s)
	return d
}

// TestAgainstRationals draws coefficients on both sides of 64 bits.
func TestAgainstRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (Decimal, *big.Rat) {
		coefficient := big.NewInt(int64(random.Uint64()) >> random.IntN(64))
		d := fromBig(coefficient.Lsh(coefficient, uint(random.IntN(3))), random.IntN(22))
		r, _ := new(big.Rat).SetString(d.String())
		return d, r
	}
	for range 20_000 {
		d, x := draw()
		e, y := draw()
		check := func(op string, got Decimal, want *big.Rat) {
			if got.Cmp(number(want.FloatString(got.scale))) != 0 || Decode(string(got.Encode(nil))).String() != got.String() {
				t.Fatalf("%s %s %s = %s, want %s", d, op, e, got, want.FloatString(got.scale))
			}
		}
		check("+", d.Add(e), new(big.Rat).Add(x, y))
		check("×", d.Mul(e), new(big.Rat).Mul(x, y))
		check("rounded like", d.Round(e.scale, HalfUp), x)
		if q, err := d.Div(e); err == nil {
			check("/", q, new(big.Rat).Quo(x, y))
		}
		if d.Cmp(e) != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d", d, e, d.Cmp(e))
		}
	}
}

// The logarithm undoes the power, at the longest results that either gives.
func TestLongPowers(t *testing.T) {
	x := number("5999." + strings.Repeat("0123456789", 100))
	power, err := x.Exp()
	if err != nil {
		t.Fatal(err)
	}
	if back, err := power.Ln(); err != nil || back.Cmp(x) != 0 {
		t.Errorf("ln(exp(x)) = %s, %v", back, err)
	}
	if _, err := one.Add(number("1e-1000")).Pow(number("1e2000")); !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) {
		t.Errorf("a huge power of a base near 1 gives %v", err)
	}
}

func TestResultScales(t *testing.T) {
	must := func(d Decimal, err error) string {
		if err != nil {
			return err.Error()
		}
		return d.String()
	}
	for want, got := range map[string]string{
		"0.33333333333333333333":         must(number("1").Div(number("3"))),
		"3.3333333333333333":             must(number("10").Div(number("3"))),
		"1.414213562373095":              must(number("2").Sqrt()),
		"2.7182818284590452":             must(number("1").Exp()),
		"0.6931471805599453":             must(number("2").Ln()),
		"1024.0000000000000":             must(number("2").Pow(number("10"))),
		"1.4142135623730950":             must(number("2").Pow(number("0.5"))),
		"value overflows numeric format": must(number("10").Pow(number("200000"))),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
