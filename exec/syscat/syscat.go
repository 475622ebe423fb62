// Package syscat serves pg_catalog and information_schema, and the functions that clients call beside them.
//
// The system relations hold no rows. relations.txt declares each with a source, which lists the things that it has
// a row for, and each column is computed from such a thing by the getter of its name. PostgreSQL gives a column's
// name one meaning in all its relations, so one table of getters serves them all. A scan computes only the columns
// that it needs, and an equality on an oid or a name starts the source at that object.
package syscat

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
	"vorodb/planner/bind"
)

// Session is what the builtin.Env given to Scan and to this package's functions must be.
type Session interface {
	builtin.Env
	// BindEnv returns the running statement's catalog, user, search path and functions.
	BindEnv() bind.Env
	// Transaction returns the running transaction.
	Transaction() *engine.Tx
	// StateRows returns the rows of pg_settings, pg_stat_activity, pg_prepared_statements or pg_cursors.
	StateRows(relation string) []Fields
}

// Fields is a row by column name; a column that it lacks is NULL. A field is nil, a bool, an integer, an oid,
// a time.Time (NULL if zero), a types.Value, a string in the text form of the column's type, or a []string or []types.OID.
type Fields map[string]any

//go:embed relations.txt
var declarations string

// relation is a system relation, with a getter for each column.
type relation struct {
	source  source
	getters []getter
}

// A source lists the things that a relation has a row for. The list may be shared, and must not be changed.
type source func(*reader) []thing

// A getter computes a column as a field of Fields, or returns an error.
type getter func(*reader, *thing) any

// thing is what one row is about. Its source sets the fields that apply.
type thing struct {
	object     catalog.Object
	table      *catalog.Table // the object, or the table that it belongs to
	index      *catalog.Index
	sequence   *catalog.Sequence
	constraint *catalog.Constraint
	column     *catalog.Column
	position   int        // of the column
	typ        types.Type // of the column or the sequence, or the type itself
	fields     Fields     // for small relations, the row itself; getters give only what it lacks
}

var relations = map[catalog.OID]*relation{}

func init() {
	getters := map[string]getter{}
	for _, table := range []map[string]getter{catalogGetters, viewGetters, informationGetters} {
		maps.Copy(getters, table)
	}
	text := regexp.MustCompile(`(?m)^#.*`).ReplaceAllString(declarations, "")
	for entry := range strings.SplitSeq(text, "\n\n") {
		if words := strings.Fields(entry); len(words) > 0 {
			declare(words[0], words[1], sources[words[2]], words[3:], getters)
		}
	}
}

func declare(name, oid string, rows source, columns []string, getters map[string]getter) {
	number, _ := strconv.Atoi(oid)
	t := &catalog.Table{Kind: catalog.Virtual, Persistence: catalog.Permanent, Header: catalog.Header{
		OID: catalog.OID(number), Parent: catalog.PgCatalog, Name: name, Owner: catalog.PostgresRole,
		Grants: []catalog.Grant{{Role: catalog.Everyone, Privileges: catalog.Select}},
	}}
	if bare, ok := strings.CutPrefix(name, "information_schema."); ok {
		t.Parent, t.Name = catalog.InformationSchema, bare
	}
	rel := &relation{source: rows}
	for _, word := range columns {
		word, constant, isConstant := strings.Cut(word, "=")
		word, keyed := strings.CutPrefix(word, "*")
		name, typeName, _ := strings.Cut(word, ":")
		typ, _ := types.ByName(typeName)
		get := fieldOr(name, getters[name])
		if isConstant {
			var field any = constant
			get = func(*reader, *thing) any { return field }
		}
		t.Columns = append(t.Columns, catalog.Column{Name: name, Type: typ, Keyed: keyed})
		rel.getters = append(rel.getters, get)
	}
	relations[t.OID] = rel
	catalog.RegisterSystem(t)
}

// fieldOr returns a getter of a thing's own field, which falls back on get for a thing that is an object or a type.
func fieldOr(name string, get getter) getter {
	return func(r *reader, x *thing) any {
		if field, given := x.fields[name]; given || get == nil || x.object == nil && x.typ.OID == 0 {
			return field
		}
		return get(r, x)
	}
}

// reader reads the catalog for one scan or one call of a function.
type reader struct {
	bind.Env
	session  Session
	relation string
	key      types.Value // the oid or the name that the source should start at, or NULL
	snapshot *engine.Snapshot
}

func newReader(env builtin.Env) *reader {
	session := env.(Session)
	return &reader{Env: session.BindEnv(), session: session}
}

func (r *reader) storage() *engine.Snapshot {
	if r.snapshot == nil {
		r.snapshot = r.session.Transaction().Latest()
	}
	return r.snapshot
}

// Scan returns the rows of a system relation, with a value for each of the columns.
// It may leave out rows that differ from equal; the caller must still test those that it gets.
func Scan(env builtin.Env, t *catalog.Table, columns []int, equal []catalog.Equal) (builtin.Rows, error) {
	r, rel := newReader(env), relations[t.OID]
	if r.relation = t.Name; rel == nil {
		rel = sequenceState(t)
	}
	for _, e := range equal {
		if t.Columns[e.Column].Keyed && !r.key.IsScalar() {
			r.key = e.Value
		}
	}
	things := rel.source(r)
	get := func(x *thing, position int) (types.Value, error) {
		return valueOf(t.Columns[position].Type, rel.getters[position](r, x))
	}
	differs := func(x *thing) bool {
		return slices.ContainsFunc(equal, func(e catalog.Equal) bool {
			v, err := get(x, e.Column)
			return err == nil && (v.IsNull() || t.Columns[e.Column].Type.Comparer()(v, e.Value) != 0)
		})
	}
	return func(row []types.Value) (_ bool, err error) {
		for len(things) > 0 && differs(&things[0]) {
			things = things[1:]
		}
		if len(things) == 0 {
			return false, nil
		}
		x := &things[0]
		things = things[1:]
		for i, position := range columns {
			if row[i], err = get(x, position); err != nil {
				return false, err
			}
		}
		return true, nil
	}, nil
}

// sequenceState returns the relation that stands for a sequence in FROM.
func sequenceState(t *catalog.Table) *relation {
	rel := &relation{source: func(r *reader) []thing {
		value, called := r.session.Transaction().LastValue(r.Sequence(t.OID))
		return rows(Fields{"last_value": value, "log_cnt": 0, "is_called": called})
	}}
	for _, c := range t.Columns {
		rel.getters = append(rel.getters, fieldOr(c.Name, nil))
	}
	return rel
}

// valueOf converts a field to a value of type t.
func valueOf(t types.Type, field any) (types.Value, error) {
	switch f := field.(type) {
	case nil:
		return types.Null, nil
	case error:
		return types.Null, f
	case types.Value:
		return f, nil
	case string:
		if t.Category() == types.CategoryString {
			return types.String(f), nil
		}
		return t.Parse(nil, f)
	case bool:
		return types.Bool(f), nil
	case types.OID:
		return types.Int(int64(f)), nil
	case int:
		return valueOf(t, int64(f))
	case int64:
		if t.Category() == types.CategoryString {
			return types.String(strconv.FormatInt(f, 10)), nil
		}
		return types.Int(f), nil
	case time.Time:
		if f.IsZero() {
			return types.Null, nil
		}
		return types.FromTime(f), nil
	case []string:
		return arrayOf(t, f)
	case []int:
		return arrayOf(t, f)
	case []types.OID:
		return arrayOf(t, f)
	}
	return t.Parse(nil, fmt.Sprint(field))
}

// arrayOf makes an array, or NULL of a nil slice.
func arrayOf[T any](t types.Type, fields []T) (_ types.Value, err error) {
	if fields == nil {
		return types.Null, nil
	}
	elems := make([]types.Value, len(fields))
	for i, field := range fields {
		if elems[i], err = valueOf(t.Elem(), field); err != nil {
			return types.Null, err
		}
	}
	if t.Is(types.Int2Vector) || t.Is(types.OidVector) {
		return types.NewArrayDims([]types.Dim{{Len: len(elems)}}, elems), nil
	}
	return types.NewArray(elems), nil
}

// when returns field if the condition holds, else NULL.
func when(condition bool, field any) any {
	if condition {
		return field
	}
	return nil
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// nonEmpty returns text, or NULL for "".
func nonEmpty(text string) any { return when(text != "", text) }

func char[T ~byte](c T) types.Value { return types.Int(int64(c)) }

// EstimateRows guesses how many rows a system relation has.
func EstimateRows(c *catalog.Catalog, t *catalog.Table) int {
	if !slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.Keyed }) {
		return 10
	}
	return 200 + c.Len()
}
