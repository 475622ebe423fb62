package builtin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
)

// templateItem matches one item of a date's template: quoted text; or FM, a field and an ordinal suffix; or any other character.
var templateItem = regexp.MustCompile(`(?s)"([^"]*)"?|(FM|fm)?(?:(Month|Mon|Day|Dy|` + fieldNames + "|" + strings.ToLower(fieldNames) + `)(TH|th)?|(.))`)

const fieldNames = `HH24|HH12|HH|MI|SSSSS?|SS|MS|US|FF[1-6]|AM|PM|AD|BC|Y{1,4}|IW|ID|IY{0,3}|MONTH|MON|MM|DAY|DY|DDD|DD|D|WW|W|CC|Q|J|TZH|TZM|TZ|OF`

func defineTemplates(r *Registry) {
	for _, t := range timestampTypes {
		r.bound("to_char", takes(t, types.Text), types.Text, func(c Call) Impl {
			compile := memo(compileTemplate)
			return Impl{Binary: func(v, template value) (value, error) {
				items, err := compile(template.Text())
				if err != nil || len(items) == 0 || t.InfiniteSign(v) != 0 {
					return null, err
				}
				return makeText(formatMoment(t, t.Moment(v, t.Zone(c.Env)), items))
			}}
		}).stable()
	}
	try2(r, "to_char", span, text, raw(types.Text), formatSpan).stable()
	for name, t := range map[string]types.Type{"to_date": types.Date, "to_timestamp": types.TimestampTZ} {
		r.bound(name, takes(types.Text, types.Text), t, func(c Call) Impl {
			compile := memo(compileTemplate)
			return Impl{Binary: func(s, template value) (value, error) {
				items, err := compile(template.Text())
				if err != nil {
					return null, err
				}
				return scanMoment(t, t.Zone(c.Env), s.Text(), items)
			}}
		}).stable()
	}
	for _, t := range takes(types.Int4, types.Int8, types.Float8, types.Numeric) {
		r.contextual("to_char", takes(t, types.Text), types.Text, func(c Call, args []value) (value, error) {
			number, err := Convert(c.Env, args[0], t, types.Numeric, Explicit)
			if err != nil {
				return null, err
			}
			return text.makeUnless(formatNumber(number.Decimal(), args[1].Text()))
		}).stable()
	}
}

// templateField is a field of a template, or literal text if it has no name.
type templateField struct {
	name     string // in upper case
	written  string // its letter case is that of the names it prints
	unpadded bool
	ordinal  string
}

// checkTemplate refuses a template whose items would take much more memory than its text.
func checkTemplate(template string) error {
	const maxLength = 1 << 16
	if len(template) > maxLength {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "template is longer than %d bytes", maxLength)
	}
	return nil
}

func compileTemplate(template string) (items []templateField, err error) {
	if err := checkTemplate(template); err != nil {
		return nil, err
	}
	for _, m := range templateItem.FindAllStringSubmatch(template, -1) {
		item := templateField{strings.ToUpper(m[3]), m[3], m[2] != "", m[4]}
		item.written += m[1] + m[5]
		items = append(items, item)
	}
	return items, nil
}

func formatMoment(t types.Type, m time.Time, items []templateField) string {
	var out strings.Builder
	for _, item := range items {
		n, width := numericField(m, item.name)
		switch {
		case width == 0:
			out.WriteString(item.word(t, m))
			continue
		case item.unpadded && item.name != "MS" && item.name != "US" && item.name[0] != 'F':
			width = 1
		}
		fmt.Fprintf(&out, "%0*d", width, n)
		if item.ordinal != "" {
			suffix := "th"
			if n%10 >= 1 && n%10 <= 3 && n/10%10 != 1 {
				suffix = [...]string{"st", "nd", "rd"}[n%10-1]
			}
			out.WriteString(inCaseOf(item.ordinal, suffix))
		}
	}
	return out.String()
}

// formatSpan knows the fields that count an interval's parts.
func formatSpan(s types.Span, template string) (value, error) {
	items, err := compileTemplate(template)
	if len(items) == 0 {
		return null, err
	}
	var out []byte
	for _, item := range items {
		unit := map[string]string{"YYYY": "year", "MM": "month", "DD": "day", "HH24": "hour", "MI": "minute", "SS": "second"}[item.name]
		part, ok := spanPart(s, unit)
		n, _ := part.Round(0, decimal.Down).Int64()
		_, width := numericField(time.Time{}, item.name)
		switch {
		case item.name == "":
			out = append(out, item.written...)
		case !ok || n < 0 || item.ordinal != "":
			return null, sqlerr.Unsupported("to_char of this interval with the field %s", item.name)
		case item.unpadded:
			out = strconv.AppendInt(out, n, 10)
		default:
			out = fmt.Appendf(out, "%0*d", width, n)
		}
	}
	return types.Bytes(out), nil
}

// numericField returns a field's value and its number of digits, which is 0 if it is not a number.
func numericField(m time.Time, name string) (n, width int) {
	isoYear, week := m.ISOWeek()
	switch name {
	case "HH24":
		return m.Hour(), 2
	case "HH12", "HH":
		return (m.Hour()+11)%12 + 1, 2
	case "MI":
		return m.Minute(), 2
	case "SS":
		return m.Second(), 2
	case "SSSS", "SSSSS":
		return int(types.TimeOfDay(m) / types.Second), 1
	case "MS":
		return m.Nanosecond() / 1e6, 3
	case "US":
		return m.Nanosecond() / 1e3, 6
	case "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		width = int(name[2] - '0')
		return m.Nanosecond() / int(math.Pow10(9-width)), width
	case "YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I":
		if n = m.Year(); name[0] == 'I' {
			n = isoYear
		}
		return max(n, 1-n) % [...]int{10, 100, 1000, 1e9}[len(name)-1], len(name)
	case "IW":
		return week, 2
	case "ID":
		return isoWeekday(m), 1
	case "MM":
		return int(m.Month()), 2
	case "DDD":
		return m.YearDay(), 3
	case "DD":
		return m.Day(), 2
	case "D":
		return int(m.Weekday()) + 1, 1
	case "WW":
		return (m.YearDay() + 6) / 7, 2
	case "W":
		return (m.Day() + 6) / 7, 1
	case "CC":
		return skipZero(floorDiv(m.Year()-1, 100) + 1), 2
	case "Q":
		return (int(m.Month()) + 2) / 3, 1
	case "J":
		return julianDay(m), 1
	}
	return 0, 0
}

var wordLayouts = map[string]string{"AM": "PM", "PM": "PM", "MONTH": "January", "MON": "Jan", "DAY": "Monday", "DY": "Mon", "TZH": "-07"}

// word prints a field that is not a number.
func (f templateField) word(t types.Type, m time.Time) string {
	layout, ok := wordLayouts[f.name]
	word := m.Format(layout)
	switch {
	case len(layout) > 3 && !f.unpadded:
		word = fmt.Sprintf("%-9s", word)
	case ok:
	case f.name == "AD" || f.name == "BC":
		word = map[bool]string{true: "AD", false: "BC"}[m.Year() > 0]
	case f.name == "TZ" && t.Is(types.TimestampTZ):
		word = m.Format("MST")
	case f.name == "TZM":
		word = m.Format("-0700")[3:]
	case f.name == "OF":
		word = strings.TrimSuffix(m.Format("-07:00"), ":00")
	case f.name == "":
		return f.written
	}
	return inCaseOf(f.written, word)
}

func inCaseOf(example, word string) string {
	switch example {
	case strings.ToUpper(example):
		return strings.ToUpper(word)
	case strings.ToLower(example):
		return strings.ToLower(word)
	}
	return word
}

// scanMoment reads s by a template. Separators need not match those of the template.
func scanMoment(t types.Type, zone *time.Location, s string, items []templateField) (value, error) {
	found, rest := map[string]int{"YYYY": -1, "MM": 1, "DD": 1}, s
	for i, item := range items {
		if item.name == "" {
			rest = rest[types.RuneOffset(rest, len(strings.Trim(item.written, " -/:.,"))):]
			continue
		}
		if rest = strings.TrimLeft(rest, " -/:.,"); rest == "" {
			break
		}
		token := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		if _, width := numericField(time.Time{}, item.name); width == 0 {
			token = rest[:len(rest)-len(strings.TrimLeftFunc(rest, unicode.IsLetter))]
		} else if i+1 < len(items) && items[i+1].name != "" {
			token = token[:min(width, len(token))]
		}
		if err := item.scan(token, found); err != nil {
			return null, err
		}
		rest = rest[len(token):]
	}
	if afternoon, ok := found["PM"]; ok {
		found["HH24"] = found["HH24"]%12 + 12*afternoon
	}
	date, ok := types.CivilDate(found["YYYY"], found["MM"], found["DD"])
	if !ok || found["HH24"] > 23 || found["MI"] > 59 || found["SS"] > 59 {
		return null, errDateTime(`date/time field value out of range: "%s"`, s)
	}
	return t.FromClock(date.Add(time.Duration(found["HH24"]*3600+found["MI"]*60+found["SS"])*time.Second+time.Duration(found["ns"])), zone)
}

func (f templateField) scan(token string, found map[string]int) error {
	n, err := strconv.Atoi(token)
	switch word := strings.ToLower(token); f.name {
	case "YYYY", "MM", "DD", "HH24", "MI", "SS":
		found[f.name] = n
	case "HH12", "HH":
		found["HH24"] = n
	case "YY":
		found["YYYY"] = 1970 + (n+30)%100
	case "MS", "US":
		found["ns"], _ = strconv.Atoi((token + "000000")[:6] + "000")
	case "AM", "PM":
		if found["PM"] = int(types.Bool(word == "pm").Int()); word == "am" || word == "pm" {
			return nil
		}
	case "MONTH", "MON":
		for month := time.January; month <= time.December; month++ {
			if types.Abbreviates(word, month.String()) {
				found["MM"], err = int(month), nil
			}
		}
	case "DAY", "DY":
		return nil
	default:
		return sqlerr.Unsupported("reading the template field %s", f.name)
	}
	if err != nil {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid value "%s" for "%s"`, token, f.written)
	}
	return nil
}
