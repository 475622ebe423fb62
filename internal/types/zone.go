package types

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a static binary cannot count on the system's
	"unicode"

	"vorodb/internal/sqlerr"
)

// abbreviations gives the minutes east of UTC of the common ones.
var abbreviations = map[string]int{
	"z": 0, "zulu": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 60, "cet": 60, "cest": 120, "eet": 120, "eest": 180,
	"ist": 120, "sast": 120, "msk": 180, "hkt": 480, "sgt": 480, "awst": 480, "jst": 540, "kst": 540, "acst": 570,
	"aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780, "nst": -210, "ndt": -150, "brt": -180, "ast": -240, "adt": -180,
	"est": -300, "edt": -240, "cst": -360, "cdt": -300, "mst": -420, "mdt": -360, "pst": -480, "pdt": -420,
	"akst": -540, "akdt": -480, "hst": -600,
}

// zones holds the named zones found so far, by lower-case name.
var zones sync.Map

func fixedZone(secondsEast int) *time.Location {
	if secondsEast == 0 {
		return time.UTC
	}
	return time.FixedZone("", secondsEast)
}

// LoadZone finds the zone of a time's text or of AT TIME ZONE, where an abbreviation such as CET is a fixed offset.
func LoadZone(name string) (*time.Location, error) {
	if minutes, ok := abbreviations[strings.ToLower(name)]; ok {
		return fixedZone(60 * minutes), nil
	}
	return LoadLocation(name)
}

// LoadLocation finds a time zone by its name, in any letter case, or by a POSIX offset such as UTC+3, which is west of Greenwich.
func LoadLocation(name string) (*time.Location, error) {
	if len(name) > maxShortText {
		return nil, errZone(name)
	}
	lower := strings.ToLower(name)
	if zone, ok := zones.Load(lower); ok {
		return zone.(*time.Location), nil
	}
	area, place, _ := strings.Cut(lower, "/")
	for _, spelling := range []string{strings.ToUpper(name), name, capitalize(lower),
		capitalize(area) + "/" + strings.ToUpper(place), strings.ToUpper(area) + "/" + capitalize(place)} {
		if strings.ContainsAny(spelling, ".\\") || strings.Contains(spelling, "//") || lower == "" || lower == "local" {
			break
		}
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(lower, zone)
			return zone, nil
		}
	}
	offset := strings.TrimLeft(lower, letterBytes)
	if _, after, quoted := strings.Cut(offset, ">"); quoted && offset[0] == '<' {
		offset = after
	}
	unsigned, east := strings.CutPrefix(offset, "-")
	if unsigned = strings.TrimPrefix(unsigned, "+"); unsigned != "" && !strings.Contains(unsigned, ":") {
		unsigned += ":" // all digits are hours
	}
	if seconds, err := parseOffset(unsigned); err == nil && seconds < 168*3600 {
		if !east {
			seconds = -seconds
		}
		return time.FixedZone(strings.ToUpper(name), seconds), nil
	}
	return nil, errZone(name)
}

func errZone(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

func capitalize(s string) string {
	previous := ' '
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(previous) {
			r = unicode.ToUpper(r)
		}
		previous = r
		return r
	}, s)
}
