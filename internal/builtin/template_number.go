package builtin

import (
	"fmt"
	"regexp"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/decimal"
)

// numberTemplate matches FM, a dollar sign, the places before the point, those after it, and a percent sign.
var numberTemplate = regexp.MustCompile(`^(FM)?(\$?)([90,]*)(\.[90]*)?( ?%)?$`)

// formatNumber knows the digits 9 and 0, the separators , . G and D, and FM.
func formatNumber(d decimal.Decimal, template string) (string, error) {
	m := numberTemplate.FindStringSubmatch(strings.NewReplacer("G", ",", "D", ".").Replace(strings.ToUpper(template)))
	if m == nil || !strings.ContainsAny(template, "90") || !d.IsFinite() {
		return "", sqlerr.Unsupported("to_char of %s with the template %q", d, template)
	}
	compact, places, decimals := m[1] != "", m[3], m[4]
	d = d.Round(max(len(decimals)-1, 0), decimal.HalfUp)
	whole, fraction, _ := strings.Cut(d.Abs().String(), ".")
	if whole == "0" && len(decimals) > 1 {
		whole = ""
	}
	var shown []byte
	for i := len(places) - 1; i >= 0 && (whole != "" || strings.Contains(places[:i+1], "0")); i-- {
		c := places[i]
		if c != ',' {
			c, whole = ("0" + whole)[len(whole)], whole[:max(len(whole)-1, 0)]
		}
		shown = append([]byte{c}, shown...)
	}
	if compact {
		fraction = fraction[:max(len(strings.TrimRight(fraction, "0")), strings.LastIndexByte(decimals, '0'))]
	}
	number := string(shown) + decimals[:min(len(decimals), 1)] + fraction
	if whole != "" {
		number = strings.NewReplacer("9", "#", "0", "#").Replace(places + decimals)
	}
	if d.Sign() < 0 {
		number = "-" + number
	}
	if !compact {
		number = fmt.Sprintf("%*s", 1+len(places)+len(decimals), number)
	}
	return m[2] + number + m[5], nil
}
