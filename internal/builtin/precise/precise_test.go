package precise

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func TestNearestFloat(t *testing.T) {
	random, c := rand.New(rand.NewPCG(1, 2)), apd.BaseContext.WithPrecision(40)
	for range 300 {
		x, y := math.Exp(3*random.NormFloat64()), 8*random.NormFloat64()
		x, y = math.Ceil(x*0x1p20)/0x1p20, math.Ceil(y*0x1p20)/0x1p20 // so that their decimals are exact
		exactly := func(f float64) *apd.Decimal {
			d := apd.New(int64(f*0x1p20), 0)
			_, _ = c.Quo(d, d, apd.New(1<<20, 0))
			return d
		}
		var exp, log, pow apd.Decimal
		_, _ = c.Exp(&exp, exactly(y))
		_, _ = c.Ln(&log, exactly(x))
		_, _ = c.Pow(&pow, exactly(x), exactly(y))
		for exact, got := range map[*apd.Decimal]float64{&exp: Exp(y), &log: Log(x), &pow: Pow(x, y)} {
			if want, _ := exact.Float64(); got != want {
				t.Errorf("with x = %v and y = %v, got %v, want %v", x, y, got, want)
			}
		}
	}
}

func TestKnownValues(t *testing.T) {
	for want, got := range map[float64]float64{
		1.2246467991473532e-16: Sin(math.Pi), 0.5403023058681398: Cos(1), 1.5574077246549023: Tan(1), -0.34999350217129294: Sin(1e6),
		0.5235987755982989: Asin(0.5), math.Pi: Acos(-1), 3 * math.Pi / 4: Atan2(1, -1), 15: Log10(1e15), -8: Pow(-2, 3),
	} {
		if got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
