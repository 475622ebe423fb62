// Package settings holds a session's run-time parameters: what SET changes and SHOW prints.
//
// A [Values] never changes, and a [State] is three pointers to such. So reading a setting is reading a field,
// and a transaction or a savepoint remembers its settings by copying the State.
//
// A setting is accepted if it takes effect, or if it only tunes how PostgreSQL does its work and so cannot change
// a result. A value that would have to change a result, and does not, is refused.
package settings

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/optimize"
)

// Limits on what a session may keep in settings.
const (
	maxChanged    = 1000
	maxValueBytes = 1 << 20
)

// Planner is the settings that a plan depends on. A prepared statement is planned again when they differ.
type Planner = optimize.Settings

// Mode is a transaction's characteristics.
type Mode struct {
	Isolation string // as SHOW prints it
	ReadOnly  bool
}

// Values is every setting's value at one moment. It must not be changed.
type Values struct {
	Planner
	Transaction Mode

	SearchPath      []string // unquoted, with "$user" left as it is
	TimeZone        *time.Location
	ISOIntervals    bool
	ApplicationName string
	SessionUser     string
	Role            string // "none", or the role that SET ROLE took

	StatementTimeout         time.Duration // this and the following are 0 for no limit
	LockTimeout              time.Duration
	TransactionTimeout       time.Duration
	IdleInTransactionTimeout time.Duration
	IdleSessionTimeout       time.Duration

	Notices, Warnings bool // whether client_min_messages lets them through

	changed map[string]string // the text of each setting that has been set, by lower-case name
}

// State is a session's settings.
type State struct {
	*Values         // in force now
	kept    *Values // in force once the transaction commits
	initial *Values // what RESET goes back to
}

// Scope says how long a change lasts.
type Scope int

const (
	Session Scope = iota // SET
	Local                // SET LOCAL: until the transaction ends
)

// New returns the settings of a session that has set nothing.
func New() State { return State{defaults, defaults, defaults} }

// Start returns the settings of a session that begins with the given names and values, which RESET goes back to.
// The server's own are not checked, so they may name settings that clients cannot change.
func Start(server map[string]string, client [][2]string) (State, error) {
	v := defaults.clone()
	for name, text := range server {
		v.store(lookup(name), text)
	}
	for _, setting := range client {
		def, text, err := check(setting[0], setting[1])
		if err != nil {
			return State{}, err
		}
		v.store(def, text)
		if def.defaultOf != "" {
			v.store(lookup(def.defaultOf), text)
		}
	}
	return State{v, v, v}, nil
}

// Set checks a value and gives it to a setting.
func (s *State) Set(name, text string, scope Scope) error {
	def, text, err := check(name, text)
	if err != nil {
		return err
	}
	if _, ok := s.changed[def.key]; !ok && len(s.changed) >= maxChanged {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session cannot change more than %d settings", maxChanged)
	}
	s.assign(def, text, scope)
	return nil
}

// Record changes a setting that clients cannot.
func (s *State) Record(name, text string, scope Scope) { s.assign(lookup(name), text, scope) }

// Reset gives a setting the value that the session began with.
func (s *State) Reset(name string, scope Scope) error {
	def, err := changeable(name)
	if err != nil {
		return err
	}
	s.assign(def, s.initial.text(def), scope)
	return nil
}

// ResetAll resets all but the session's identity and the running transaction's characteristics.
func (s *State) ResetAll() {
	for key, text := range s.changed {
		def := lookup(key)
		if initial := s.initial.text(def); def.flags&(noResetAll|readOnly) == 0 && (text != initial || s.kept.text(def) != initial) {
			s.assign(def, initial, Session)
		}
	}
}

// Commit ends the changes that were local to a transaction.
func (s *State) Commit() { s.Values = s.kept }

func (s *State) assign(def *definition, text string, scope Scope) {
	s.Values = s.clone().store(def, text)
	if scope == Local || def.flags&perTransaction != 0 {
		if _, known := s.kept.changed[def.key]; def.flags&custom != 0 && !known {
			s.kept = s.kept.clone().store(def, "") // the name outlives its value
		}
		return
	}
	s.kept = s.kept.clone().store(def, text)
	if def.defaultOf != "" {
		s.kept.store(lookup(def.defaultOf), text)
	}
}

func (v *Values) clone() *Values {
	c := *v
	c.changed = make(map[string]string, len(v.changed)+1)
	maps.Copy(c.changed, v.changed)
	return &c
}

// store changes a Values that is not shared yet.
func (v *Values) store(def *definition, text string) *Values {
	v.changed[def.key] = text
	if def.apply != nil {
		def.apply(v, text)
	}
	return v
}

func (v *Values) text(def *definition) string {
	if text, ok := v.changed[def.key]; ok {
		return text
	}
	return def.boot
}

// Show returns a setting's name as PostgreSQL spells it, and its value as SHOW prints it.
func (v *Values) Show(name string) (spelled, text string, err error) {
	def := lookup(name)
	if def == nil {
		return "", "", unrecognized(name)
	}
	if _, set := v.changed[def.key]; def.flags&custom != 0 && !set {
		return "", "", unrecognized(name)
	}
	return def.name, def.display(v.text(def)), nil
}

// Reported yields the settings that a client is told of, where they differ from those in since, which may be nil.
func (v *Values) Reported(since *Values) iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for _, def := range reportedDefinitions {
			if text := v.text(def); (since == nil || since.text(def) != text) && !yield(def.name, text) {
				return
			}
		}
	}
}

// Row describes a setting as pg_settings does.
type Row struct {
	Name, Setting, Unit string
	Shown               string // as SHOW prints it, with its unit
	Description         string
	Context             string // "user" or "internal"
	Type                string // "bool", "integer", "real", "enum" or "string"
	Source              string // "default", "client" or "session"
	Min, Max            string // empty unless it is a number
	Choices             []string
	Boot, Reset         string
}

// All lists the settings in order of name, without the custom ones.
func (s *State) All() []Row {
	var rows []Row
	for _, def := range definitions {
		if def.flags&unlisted != 0 {
			continue
		}
		row := Row{
			Name: def.name, Setting: s.text(def), Unit: def.unit, Shown: def.display(s.text(def)), Description: def.help,
			Context: "user", Type: def.typeName, Source: "default", Choices: def.choices, Boot: def.boot, Reset: s.initial.text(def),
		}
		if def.flags&readOnly != 0 {
			row.Context = "internal"
		}
		if row.Setting != row.Reset {
			row.Source = "session"
		} else if row.Reset != row.Boot {
			row.Source = "client"
		}
		if def.isNumber() {
			row.Min, row.Max = def.formatNumber(def.min), def.formatNumber(def.max)
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Row) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return rows
}

// Join makes one value of the arguments of SET name = a, b.
func Join(name string, args []string) (string, error) {
	def := lookup(name)
	switch {
	case def != nil && def.flags&nameList != 0:
		args = slices.Clone(args)
		for i, arg := range args {
			args[i] = types.QuoteIdent(arg)
		}
	case len(args) > 1 && (def == nil || def.flags&list == 0):
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	return strings.Join(args, ", "), nil
}

// lookup finds a setting, or makes a custom one of any dotted name outside the prefixes that are taken.
func lookup(name string) *definition {
	key := strings.ToLower(name)
	if def := byKey[key]; def != nil {
		return def
	}
	prefix, _, _ := strings.Cut(key, ".")
	if !customName.MatchString(key) || slices.Contains(reservedPrefixes, prefix) {
		return nil
	}
	return &definition{name: name, key: key, typeName: "string", flags: custom}
}

func changeable(name string) (*definition, error) {
	def := lookup(name)
	switch {
	case def == nil && strings.Contains(name, "."):
		err := sqlerr.New(sqlerr.InvalidName, `invalid configuration parameter name "%s"`, name)
		if prefix, _, _ := strings.Cut(strings.ToLower(name), "."); slices.Contains(reservedPrefixes, prefix) {
			return nil, err.WithDetail(`"%s" is a reserved prefix.`, prefix)
		}
		return nil, err.WithDetail("Custom parameter names must be two or more simple identifiers separated by dots.")
	case def == nil:
		return nil, unrecognized(name)
	case def.flags&readOnly != 0:
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, def.name)
	}
	return def, nil
}

// check returns a setting that may be changed, and the standard spelling of a valid value for it.
func check(name, text string) (*definition, string, error) {
	def, err := changeable(name)
	if err != nil {
		return nil, "", err
	}
	if len(text) > maxValueBytes {
		return nil, "", sqlerr.New(sqlerr.ProgramLimitExceeded, `value for parameter "%s" is longer than %d bytes`, def.name, maxValueBytes)
	}
	text = strings.Clone(text) // not to keep the statement's text alive
	if def.parse != nil {
		if text, err = def.parse(def, text); err != nil {
			return nil, "", err
		}
	}
	if def.honoured != nil && !slices.Contains(def.honoured, text) {
		return nil, "", sqlerr.Unsupported("%s = %s", def.name, text)
	}
	return def, text, nil
}

func unrecognized(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
}
