package settings

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

var (
	customName     = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)+$`)
	listedName     = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)`)
	numberWithUnit = regexp.MustCompile(`^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([a-zA-Z]*)\s*$`)
)

type unit struct {
	name string
	size float64
}

// Each kind's units, from the largest down.
var (
	timeUnits   = []unit{{"d", 86400e3}, {"h", 3600e3}, {"min", 60e3}, {"s", 1e3}, {"ms", 1}, {"us", 1e-3}}
	memoryUnits = []unit{{"TB", 1 << 40}, {"GB", 1 << 30}, {"MB", 1 << 20}, {"kB", 1 << 10}, {"B", 1}}
)

// units returns the units that a setting may be written in, and the size of the one that it is kept in.
func (def *definition) units() ([]unit, float64) {
	switch def.unit {
	case "ms":
		return timeUnits, 1
	case "s":
		return timeUnits, 1e3
	case "kB":
		return memoryUnits, 1 << 10
	case "8kB":
		return memoryUnits, 8 << 10
	}
	return nil, 1
}

// display writes a value in the largest unit that divides it.
func (def *definition) display(text string) string {
	units, base := def.units()
	if n, _ := strconv.ParseFloat(text, 64); n > 0 {
		for _, u := range units {
			if math.Mod(n*base, u.size) == 0 {
				return def.formatNumber(n*base/u.size) + u.name
			}
		}
	}
	return text
}

func (def *definition) isNumber() bool { return def.typeName == "integer" || def.typeName == "real" }

func (def *definition) formatNumber(n float64) string {
	if def.typeName == "integer" {
		return strconv.FormatInt(int64(n), 10)
	}
	return strconv.FormatFloat(n, 'g', 6, 64)
}

func (def *definition) invalid(text string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, def.name, text)
}

func parseNumber(def *definition, text string) (string, error) {
	match := numberWithUnit.FindStringSubmatch(text)
	if match == nil {
		return "", def.invalid(text)
	}
	n, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		return "", def.invalid(text)
	}
	if match[2] != "" {
		units, base := def.units()
		i := slices.IndexFunc(units, func(u unit) bool { return u.name == match[2] })
		if i < 0 {
			return "", def.invalid(text)
		}
		n *= units[i].size / base
	}
	if def.typeName == "integer" {
		if n = math.RoundToEven(n); n < math.MinInt32 || n > math.MaxInt32 {
			return "", def.invalid(text).WithHint("Value exceeds integer range.")
		}
	}
	if n < def.min || n > def.max {
		show := func(n float64) string { return strings.TrimSpace(def.formatNumber(n) + " " + def.unit) }
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `%s is outside the valid range for parameter "%s" (%s .. %s)`,
			show(n), def.name, show(def.min), show(def.max))
	}
	return def.formatNumber(n), nil
}

func parseBool(def *definition, text string) (string, error) {
	on, err := types.Boolean.Parse(nil, text)
	if err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `parameter "%s" requires a Boolean value`, def.name)
	}
	return OnOff(on.Bool()), nil
}

// OnOff spells a boolean setting's value.
func OnOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func parseEnum(def *definition, text string) (string, error) {
	if s := strings.ToLower(text); slices.Contains(def.choices, s) {
		return s, nil
	}
	if s, err := parseBool(def, text); err == nil && slices.Contains(def.choices, "on") {
		return s, nil
	}
	return "", def.invalid(text).WithHint("Available values: %s.", strings.Join(def.choices, ", "))
}

// parseEncoding ignores case and punctuation, as PostgreSQL does: some clients send 'utf-8', quotes included.
func parseEncoding(_ *definition, text string) (string, error) {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, text)
	switch name {
	case "UNICODE":
		return "UTF8", nil
	case "SQLASCII":
		return "SQL_ASCII", nil
	}
	return name, nil
}

func parseDateStyle(def *definition, text string) (string, error) {
	style, order := "ISO", "MDY"
	for word := range strings.SplitSeq(strings.ToUpper(text), ",") {
		switch word = strings.TrimSpace(word); word {
		case "ISO", "SQL", "POSTGRES", "GERMAN":
			style = word
		case "DMY", "EURO", "EUROPEAN":
			order = "DMY"
		case "YMD":
			order = word
		case "MDY", "US", "NONEURO", "NONEUROPEAN", "DEFAULT":
		default:
			return "", def.invalid(text).WithDetail(`Unrecognized key word: "%s".`, strings.ToLower(word))
		}
	}
	return style + ", " + order, nil
}

// parseApplicationName keeps a name short and printable, since it goes into logs.
func parseApplicationName(_ *definition, text string) (string, error) {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text[:min(len(text), 63)]), nil
}

// parseTimeZone also takes a number of hours east, and spells it as POSIX does, where west is positive.
func parseTimeZone(def *definition, text string) (string, error) {
	if hours, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(hours) < 24 {
		east := time.Unix(0, 0).In(time.FixedZone("", int(hours*60)*60)).Format("-07:00")
		east = strings.TrimSuffix(east, ":00")
		text = "<" + east + ">" + strings.NewReplacer("+", "-", "-", "+").Replace(east)
	}
	zone, err := types.LoadLocation(text)
	if err != nil {
		return "", def.invalid(text)
	}
	return zone.String(), nil
}

func parseNameList(def *definition, text string) (string, error) {
	if _, ok := splitNames(text); !ok {
		return "", def.invalid(text).WithDetail("List syntax is invalid.")
	}
	return text, nil
}

// splitNames reads a list of identifiers, quoted or not.
func splitNames(text string) (names []string, ok bool) {
	for more := strings.TrimSpace(text) != ""; more; {
		m := listedName.FindStringSubmatch(text)
		if m == nil {
			return nil, false
		}
		names = append(names, strings.ReplaceAll(m[1], `""`, `"`)+strings.ToLower(m[2]))
		text, more = text[len(m[0]):], m[3] == ","
	}
	return names, true
}
