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

var separatorLetters = strings.NewReplacer("G", ",", "D", ".")

// formatNumber knows the digits 9 and 0, the separators , . G and D, and FM.
func formatNumber(d decimal.Decimal, template string) (string, error) {
	if err := checkTemplate(template); err != nil {
		return "", err
	}
	m := numberTemplate.FindStringSubmatch(separatorLetters.Replace(strings.ToUpper(template)))
	if m == nil || !strings.ContainsAny(template, "90") || !d.IsFinite() {
		return "", sqlerr.Unsupported("to_char of %s with the template %q", d, template)
	}
	compact, places, decimals := m[1] != "", m[3], m[4]
	d = d.Round(max(len(decimals)-1, 0), decimal.HalfUp)
	whole, fraction, _ := strings.Cut(d.Abs().String(), ".")
	if whole == "0" && len(decimals) > 1 {
		whole = ""
	}
	shown, start, firstZero := []byte(places), len(places), strings.IndexByte(places+"0", '0')
	for whole != "" && start > 0 || start > firstZero {
		if start--; shown[start] == ',' {
			continue
		}
		if shown[start] = '0'; whole != "" {
			shown[start], whole = whole[len(whole)-1], whole[:len(whole)-1]
		}
	}
	if compact {
		fraction = fraction[:max(len(strings.TrimRight(fraction, "0")), strings.LastIndexByte(decimals, '0'))]
	}
	number := string(shown[start:]) + decimals[:min(len(decimals), 1)] + fraction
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
