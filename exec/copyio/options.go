// Package copyio reads and writes the data of COPY, in PostgreSQL's text, CSV and binary formats.
//
// Both directions stream: memory depends on the longest row, and not on the number of rows.
// Whatever a Writer writes, a Reader with the same options reads back as the same values.
package copyio

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Format is a layout of COPY data.
type Format uint8

// The formats.
const (
	Text Format = iota
	CSV
	Binary
)

// Column is a column of the data.
type Column struct {
	Name string
	Type types.Type
	// Default computes the value for a field that holds the DEFAULT option's marker. It is nil if the column has none.
	Default func() (types.Value, error)
}

// Option is an option of a COPY statement, as it was written.
type Option struct {
	Name    string
	Value   string
	Columns []string // a list in parentheses
	Star    bool     // * for all columns
	NoValue bool
}

// Options are a statement's checked options, with the defaults filled in.
type Options struct {
	Format Format
	// Notice, if set, is told of the rows that ON_ERROR skips.
	Notice func(*sqlerr.Error)

	given                    map[string]Option
	delimiter, quote, escape byte
	null, defaultMarker      string
	hasDefault               bool
	header, matchHeader      bool
	freeze                   bool // every row is as good as frozen, so it changes nothing
	skipBadRows              bool
	rejectLimit              int64
	verbosity                string
	charset                  *charmap.Charmap // nil for UTF-8
}

// optionRule says how to read an option, and where it is allowed.
type optionRule struct {
	name                      string
	set                       func(*Options, Option) error
	notBinary, onlyCSV        bool
	onlyFrom, onlyTo, mayBare bool
}

var optionRules = []optionRule{
	{name: "format", set: func(o *Options, opt Option) error {
		i := slices.Index([]string{Text: "text", CSV: "csv", Binary: "binary"}, opt.Value)
		if i < 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, `COPY format "%s" not recognized`, opt.Value)
		}
		if o.Format = Format(i); o.Format == CSV {
			o.delimiter, o.null = ',', ""
		}
		return nil
	}},
	{name: "delimiter", notBinary: true, set: func(o *Options, opt Option) error { return opt.oneByte(&o.delimiter) }},
	{name: "null", notBinary: true, set: func(o *Options, opt Option) error {
		o.null = opt.Value
		return nil
	}},
	{name: "default", notBinary: true, onlyFrom: true, set: func(o *Options, opt Option) error {
		o.defaultMarker, o.hasDefault = opt.Value, true
		return nil
	}},
	{name: "header", mayBare: true, set: func(o *Options, opt Option) error {
		if strings.EqualFold(opt.Value, "match") {
			o.header, o.matchHeader = true, true
			return nil
		}
		return opt.boolean(&o.header, ` or "match"`)
	}},
	{name: "quote", onlyCSV: true, set: func(o *Options, opt Option) error {
		err := opt.oneByte(&o.quote)
		o.escape = o.quote
		return err
	}},
	{name: "escape", onlyCSV: true, set: func(o *Options, opt Option) error { return opt.oneByte(&o.escape) }},
	{name: "force_quote", onlyCSV: true, onlyTo: true, mayBare: true, set: needColumns},
	{name: "force_not_null", onlyCSV: true, onlyFrom: true, mayBare: true, set: needColumns},
	{name: "force_null", onlyCSV: true, onlyFrom: true, mayBare: true, set: needColumns},
	{name: "freeze", mayBare: true, set: func(o *Options, opt Option) error { return opt.boolean(&o.freeze, "") }},
	{name: "on_error", set: func(o *Options, opt Option) error {
		choice, err := opt.oneOf("stop", "ignore")
		o.skipBadRows = choice == "ignore"
		return err
	}},
	{name: "log_verbosity", set: func(o *Options, opt Option) (err error) {
		o.verbosity, err = opt.oneOf("default", "verbose", "silent")
		return err
	}},
	{name: "reject_limit", set: setRejectLimit},
	{name: "encoding", set: setEncoding},
}

// ParseOptions checks the options of a COPY FROM, or else of a COPY TO.
func ParseOptions(list []Option, from bool) (*Options, error) {
	o := &Options{given: map[string]Option{}, delimiter: '\t', null: `\N`, quote: '"', escape: '"'}
	for _, opt := range list {
		if !slices.ContainsFunc(optionRules, func(r optionRule) bool { return r.name == opt.Name }) {
			return nil, sqlerr.New(sqlerr.SyntaxError, `option "%s" not recognized`, opt.Name)
		}
		if o.has(opt.Name) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options")
		}
		o.given[opt.Name] = opt
	}
	// In the order of the rules, so that the format sets its defaults first.
	for _, rule := range optionRules {
		if opt, ok := o.given[rule.name]; ok {
			if err := rule.apply(o, opt, from); err != nil {
				return nil, err
			}
		}
	}
	return o, o.checkTogether(from)
}

func (r optionRule) apply(o *Options, opt Option, from bool) error {
	name := strings.ToUpper(r.name)
	switch {
	case opt.NoValue && !r.mayBare:
		return sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", r.name)
	case r.notBinary && o.Format == Binary:
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", name)
	case r.onlyCSV && o.Format != CSV:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires CSV mode", name)
	case r.onlyTo && from:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY FROM", name)
	case r.onlyFrom && !from && r.onlyCSV:
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY %s cannot be used with COPY TO", name)
	case r.onlyFrom && !from:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY TO", name)
	}
	return r.set(o, opt)
}

// checkTogether refuses the combinations that are meaningless, or that would make data ambiguous.
func (o *Options) checkTogether(from bool) error {
	const invalid, unsupported = sqlerr.InvalidParameterValue, sqlerr.FeatureNotSupported
	csv, delimiter, quote := o.Format == CSV, string(o.delimiter), string(o.quote)
	for _, c := range []struct {
		broken  bool
		code    sqlerr.Code
		message string
	}{
		{strings.ContainsAny(delimiter, "\r\n"), invalid, "COPY delimiter cannot be newline or carriage return"},
		{strings.ContainsAny(o.null, "\r\n"), invalid, "COPY null representation cannot use newline or carriage return"},
		{strings.ContainsAny(o.defaultMarker, "\r\n"), invalid, "COPY default representation cannot use newline or carriage return"},
		{!csv && strings.ContainsAny(delimiter, `\.abcdefghijklmnopqrstuvwxyz0123456789`), invalid, `COPY delimiter cannot be "` + delimiter + `"`},
		{o.Format == Binary && o.header, unsupported, "cannot specify HEADER in BINARY mode"},
		{!from && o.matchHeader, unsupported, `cannot use "match" with HEADER in COPY TO`},
		{csv && delimiter == quote, invalid, "COPY delimiter and quote must be different"},
		{strings.Contains(o.null, delimiter), invalid, "COPY delimiter character must not appear in the NULL specification"},
		{csv && strings.Contains(o.null, quote), invalid, "CSV quote character must not appear in the NULL specification"},
		{!from && o.freeze, invalid, "COPY FREEZE cannot be used with COPY TO"},
		{!from && o.has("on_error"), invalid, "COPY ON_ERROR cannot be used with COPY TO"},
		{strings.Contains(o.defaultMarker, delimiter), unsupported, "COPY delimiter character must not appear in the DEFAULT specification"},
		{csv && strings.Contains(o.defaultMarker, quote), unsupported, "CSV quote character must not appear in the DEFAULT specification"},
		{o.hasDefault && o.defaultMarker == o.null, unsupported, "NULL specification and DEFAULT specification cannot be the same"},
		{o.Format == Binary && o.skipBadRows, sqlerr.SyntaxError, "only ON_ERROR STOP is allowed in BINARY mode"},
		{o.rejectLimit > 0 && !o.skipBadRows, invalid, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE"},
	} {
		if c.broken {
			return sqlerr.New(c.code, "%s", c.message)
		}
	}
	return nil
}

// HasDefault reports whether the data may ask for a column's default.
func (o *Options) HasDefault() bool { return o.hasDefault }

func (o *Options) has(name string) bool {
	_, ok := o.given[name]
	return ok
}

// marked returns, for each column, whether the option of this name lists it.
func (o *Options) marked(name string, columns []Column) ([]bool, error) {
	opt := o.given[name]
	marks := slices.Repeat([]bool{opt.Star}, len(columns))
	for _, listed := range opt.Columns {
		i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == listed })
		if i < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`, strings.ToUpper(name), listed)
		}
		marks[i] = true
	}
	return marks, nil
}

func (opt Option) oneByte(b *byte) error {
	if len(opt.Value) != 1 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", opt.Name)
	}
	*b = opt.Value[0]
	return nil
}

func (opt Option) boolean(b *bool, alternative string) error {
	value := strings.ToLower(opt.Value)
	*b = opt.NoValue || value == "true" || value == "on" || value == "1"
	if !*b && value != "false" && value != "off" && value != "0" {
		return sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value%s", opt.Name, alternative)
	}
	return nil
}

func (opt Option) oneOf(choices ...string) (string, error) {
	if value := strings.ToLower(opt.Value); slices.Contains(choices, value) {
		return value, nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, `COPY %s "%s" not recognized`, strings.ToUpper(opt.Name), opt.Value)
}

func needColumns(_ *Options, opt Option) error {
	if !opt.Star && len(opt.Columns) == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, `argument to option "%s" must be a list of column names`, opt.Name)
	}
	return nil
}

func setRejectLimit(o *Options, opt Option) (err error) {
	if o.rejectLimit, err = strconv.ParseInt(opt.Value, 10, 64); err != nil {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type bigint: "%s"`, opt.Value)
	}
	if o.rejectLimit <= 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "REJECT_LIMIT (%d) must be greater than zero", o.rejectLimit)
	}
	return nil
}

var charsets = map[string]*charmap.Charmap{
	"utf8": nil, "unicode": nil, "sqlascii": nil,
	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "latin2": charmap.ISO8859_2, "latin9": charmap.ISO8859_15,
	"win1250": charmap.Windows1250, "win1251": charmap.Windows1251, "win1252": charmap.Windows1252, "windows1252": charmap.Windows1252,
}

func setEncoding(o *Options, opt Option) error {
	charset, known := charsets[strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(opt.Value))]
	if !known || charset != nil && o.Format == Binary {
		return sqlerr.Unsupported(`COPY in encoding "%s"`, opt.Value)
	}
	o.charset = charset
	return nil
}
