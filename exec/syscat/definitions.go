package syscat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/define"
)

// Each printer returns a field: the text, or an error.

// nodeTree returns a pg_node_tree, which here is the position of the column whose value it gives, or -1,
// and then the stored texts, each quoted. It is NULL if all are empty.
func nodeTree(position int, texts ...string) any {
	tree := []string{strconv.Itoa(position)}
	for _, text := range texts {
		if text != "" {
			tree = append(tree, strconv.Quote(text))
		}
	}
	return when(len(tree) > 1, strings.Join(tree, " "))
}

// printTree prints a pg_node_tree over a table, which may be nil.
func (r *reader) printTree(tree string, t *catalog.Table, pretty bool) any {
	in, position := strings.NewReader(tree), -1
	var into *catalog.Column
	if _, err := fmt.Fscan(in, &position); err == nil && t != nil && position >= 0 && position < len(t.Columns) {
		into = &t.Columns[position]
	}
	p := printer{reader: r, table: t, pretty: pretty}
	var texts []string
	for in.Len() > 0 {
		var text string
		if _, err := fmt.Fscanf(in, " %q", &text); err != nil {
			return nil
		}
		texts = append(texts, p.expression(text, into))
	}
	return p.result(strings.Join(texts, ", "))
}

// printer prints the parts of one definition, and keeps the first error.
type printer struct {
	reader *reader
	table  *catalog.Table
	pretty bool
	err    error
}

func (p *printer) expression(stored string, into *catalog.Column) string {
	text, err := define.PrintExpression(p.reader.Env, stored, p.table, into, p.pretty)
	p.err = cmp.Or(p.err, err)
	return text
}

func (p *printer) result(text string) any { return choose[any](p.err != nil, p.err, text) }

func (r *reader) expression(stored string, t *catalog.Table, into *catalog.Column, pretty bool) any {
	p := printer{reader: r, table: t, pretty: pretty}
	return p.result(p.expression(stored, into))
}

func (r *reader) columnExpression(x *thing) any {
	if expressionOf(x.column) == "" {
		return nil
	}
	return r.expression(expressionOf(x.column), x.table, x.column, false)
}

func viewText(r *reader, x *thing) any {
	text, err := define.PrintView(r.Scope, x.table)
	return choose[any](err != nil, err, text)
}

func columnList(t *catalog.Table, positions []int) string {
	names := t.Names(positions)
	for i, name := range names {
		names[i] = types.QuoteIdent(name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// indexDefinition is pg_get_indexdef: of the whole index, or of the column with a number from 1.
func (r *reader) indexDefinition(ix *catalog.Index, number int, pretty bool) any {
	p := printer{reader: r, table: r.Table(ix.Table), pretty: pretty}
	if number != 0 {
		all := slices.Clone(ix.Keys)
		for _, position := range ix.Include {
			all = append(all, catalog.Key{Column: position})
		}
		if number < 0 || number > len(all) {
			return ""
		}
		return p.result(p.key(all[number-1]))
	}
	keys := perKey(ix, func(key catalog.Key) string { return p.key(key) + keyOptions(ix, key) })
	text := fmt.Sprintf("CREATE %sINDEX %s ON %s USING %s (%s)", choose(ix.Unique, "UNIQUE ", ""), types.QuoteIdent(ix.Name),
		choose(pretty, r.Shortest, r.Qualified)(p.table), ix.Method, strings.Join(keys, ", "))
	text += includeClause(p.table, ix) + choose(ix.NullsNotDistinct, " NULLS NOT DISTINCT", "") + withClause(ix.Options)
	if ix.Predicate != "" {
		text += " WHERE " + p.expression(ix.Predicate, nil)
	}
	return p.result(text)
}

func (p *printer) key(key catalog.Key) string {
	if key.Column >= 0 {
		return types.QuoteIdent(p.table.Columns[key.Column].Name)
	}
	text := p.expression(key.Expr, nil)
	return choose(define.IsCall(key.Expr), text, "("+text+")")
}

func keyOptions(ix *catalog.Index, key catalog.Key) (text string) {
	if key.OpClass != "" && !catalog.FindOpClass(ix.Method, key.OpClass, key.Type).Default {
		text = " " + key.OpClass
	}
	if key.Descending {
		text += " DESC"
	}
	if key.NullsFirst != key.Descending {
		text += choose(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
	}
	return text
}

func includeClause(t *catalog.Table, ix *catalog.Index) string {
	return choose(len(ix.Include) > 0, " INCLUDE "+columnList(t, ix.Include), "")
}

func withClause(options catalog.Options) string {
	var items []string
	for _, o := range options {
		items = append(items, o.Name+"="+choose(types.QuoteIdent(o.Value) == o.Value, o.Value, types.QuoteLiteral(o.Value)))
	}
	return choose(len(items) > 0, " WITH ("+strings.Join(items, ", ")+")", "")
}

var constraintKinds = map[catalog.ConstraintKind]string{
	catalog.PrimaryKey: "PRIMARY KEY", catalog.Unique: "UNIQUE", catalog.ForeignKey: "FOREIGN KEY",
	catalog.Check: "CHECK", catalog.NotNull: "CHECK",
}

var actions = map[catalog.Action]string{
	catalog.NoAction: "NO ACTION", catalog.Restrict: "RESTRICT", catalog.Cascade: "CASCADE",
	catalog.SetNull: "SET NULL", catalog.SetDefault: "SET DEFAULT",
}

// constraintDefinition is pg_get_constraintdef.
func (r *reader) constraintDefinition(k *catalog.Constraint, pretty bool) any {
	p := printer{reader: r, table: r.Table(k.Parent), pretty: pretty}
	text, columns := constraintKinds[k.Kind], " "+columnList(p.table, k.Columns)
	switch k.Kind {
	case catalog.NotNull:
		text = "NOT NULL " + p.key(catalog.Key{Column: k.Columns[0]})
	case catalog.Check:
		text += " (" + p.expression(k.Check, nil) + ")"
	case catalog.ForeignKey:
		to := k.References
		text += columns + " REFERENCES " + r.Shortest(r.Table(to.Table)) + columnList(r.Table(to.Table), to.Columns) +
			choose(to.MatchFull, " MATCH FULL", "") +
			choose(to.OnUpdate != catalog.NoAction, " ON UPDATE "+actions[to.OnUpdate], "") +
			choose(to.OnDelete != catalog.NoAction, " ON DELETE "+actions[to.OnDelete], "")
	default:
		ix := r.Index(k.Index)
		text += choose(ix.NullsNotDistinct, " NULLS NOT DISTINCT", "") + columns + includeClause(p.table, ix)
	}
	return p.result(text + choose(k.Deferrable, " DEFERRABLE", "") + choose(k.Deferred, " INITIALLY DEFERRED", "") +
		choose(k.NotValid, " NOT VALID", ""))
}
