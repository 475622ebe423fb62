package define

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/indexes"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// maxIndexColumns is PostgreSQL's max_index_keys.
const maxIndexColumns = 32

func buildLock(concurrently bool) LockMode {
	if concurrently {
		return ShareUpdateExclusive
	}
	return Share
}

func (r *resolver) createIndex(n *ast.IndexStmt) {
	checkPlacement(n.TableSpace, "")
	t := r.storedTable(n.Relation, buildLock(n.Concurrent))
	r.requireOwner(t)
	if !t.IsTemporary() {
		refuse(r.Require(r.User, r.Object(t.Parent), catalog.Create))
	}
	if catalog.MethodNamed(n.AccessMethod).OID == 0 {
		fail(sqlerr.UndefinedObject, `access method "%s" does not exist`, n.AccessMethod)
	}
	ix := &catalog.Index{
		Table: t.OID, Method: n.AccessMethod, Options: storageOptions(n.Options),
		Unique: n.Unique, NullsNotDistinct: n.NullsNotDistinct,
	}
	for _, param := range n.IndexParams {
		ix.Keys = append(ix.Keys, r.indexKey(t, ix.Method, param.GetIndexElem()))
	}
	for _, param := range n.IndexIncludingParams {
		unsupported(param.GetIndexElem().Expr != nil, "an expression in INCLUDE")
		ix.Include = append(ix.Include, r.indexKey(t, ix.Method, param.GetIndexElem()).Column)
	}
	if n.WhereClause != nil {
		ix.Predicate, _, _ = r.expression(n.WhereClause, bind.InIndexPredicate, t, nil)
	}
	if n.Idxname != "" && !r.nameIsFree(t.Parent, n.Idxname, n.IfNotExists) {
		return
	}
	r.addIndex(ix, n.Idxname, "idx")
	r.Steps[len(r.Steps)-1] = Put{ix, n.Concurrent}
	switch {
	case ix.Borrowed():
		r.notice(`%s index "%s" is served by an exact cluster index, on which the options and settings of %[1]s have no effect`, ix.Method, ix.Name)
	case ix.Kind() == catalog.Inert:
		r.notice(`%s index "%s" is recorded but not built: its queries will scan the table`, ix.Method, ix.Name)
	}
}

func (r *resolver) indexKey(t *catalog.Table, method string, n *ast.IndexElem) catalog.Key {
	unsupported(len(n.Opclassopts) > 0, "an operator class with options")
	key := catalog.Key{Column: -1, Descending: n.Ordering == ast.SortByDir_SORTBY_DESC}
	key.NullsFirst = n.NullsOrdering == ast.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && n.NullsOrdering != ast.SortByNulls_SORTBY_NULLS_LAST
	if method != "btree" && (n.Ordering > ast.SortByDir_SORTBY_DEFAULT || n.NullsOrdering > ast.SortByNulls_SORTBY_NULLS_DEFAULT) {
		fail(sqlerr.FeatureNotSupported, `access method "%s" does not support ASC/DESC options`, method)
	}
	if names := parse.Names(n.Opclass); len(names) > 0 {
		key.OpClass = names[len(names)-1]
	}
	if n.Expr == nil {
		key.Column = positions(t, []string{n.Name}, `column "%s" does not exist`)[0]
		collation(n.Collation, t.Columns[key.Column].Type)
		return key
	}
	text, e, reads := r.expression(n.Expr, bind.InIndexExpression, t, nil)
	collation(n.Collation, e.Type)
	if e.Op == plan.OpColumn && e.Type == t.Columns[reads[0]].Type {
		key.Column = reads[0] // in parentheses, or cast to its own type
	} else {
		key.Expr = text
	}
	return key
}

// addIndex checks a new index and puts it. If name is "", it gets one that ends in label.
func (r *resolver) addIndex(ix *catalog.Index, name, label string) {
	t := r.table(ix.Table)
	if name == "" && label == "pkey" {
		name = r.chooseName(t, nil, label)
	} else if name == "" {
		name = r.chooseName(t, IndexColumnNames(t, ix), label)
	}
	r.nameIsFree(t.Parent, name, false)
	ix.Header = r.header(t.Parent, name)
	ix.Owner = t.Owner
	r.checkIndex(ix)
	r.put(ix)
}

// IndexColumnNames names an index's columns, with numbers to tell apart those that would be alike.
func IndexColumnNames(t *catalog.Table, ix *catalog.Index) (names []string) {
	for i, position := range slices.Concat(ix.Columns(), ix.Include) {
		var base string
		if position >= 0 {
			base = t.Columns[position].Name
		} else if base = bind.ColumnName(parseExpression(ix.Keys[i].Expr)); base == "?column?" {
			base = "expr"
		}
		name := base
		for n := 1; slices.Contains(names, name); n++ {
			name = base + strconv.Itoa(n)
		}
		names = append(names, name)
	}
	return names
}

// IsCall reports whether a stored expression is written as a function's call, which an index lists without parentheses.
func IsCall(text string) bool {
	n := parseExpression(text)
	return n.GetFuncCall() != nil || n.GetCoalesceExpr() != nil || n.GetMinMaxExpr() != nil
}

// checkIndex checks an index against its table, and sets the types of its keys and the columns that it uses.
func (r *resolver) checkIndex(ix *catalog.Index) {
	t := r.table(ix.Table)
	b, row := r.scratch(t)
	columns := slices.Clone(ix.Include)
	bindText := func(text string, clause bind.Clause) types.Type {
		e := must(b.Expr(parseExpression(text), clause, row, nil))
		columns = append(columns, row.Reads(e)...)
		return e.Type
	}
	if ix.Predicate != "" {
		bindText(ix.Predicate, bind.InIndexPredicate)
	}
	ix.Keys, ix.Uses = slices.Clone(ix.Keys), nil
	for i := range ix.Keys {
		if key := &ix.Keys[i]; key.Column < 0 {
			key.Type = bindText(key.Expr, bind.InIndexExpression)
		} else {
			key.Type, columns = t.Columns[key.Column].Type, append(columns, key.Column)
		}
	}
	for _, position := range columns {
		ix.Uses = append(ix.Uses, catalog.Use{OID: t.OID, Column: position})
	}
	checkShape(ix)
	if ix.Kind() == catalog.Vector {
		checkVectorOptions(ix)
	} else {
		checkTuning(ix.Method, ix.Options)
	}
}

func checkVectorOptions(ix *catalog.Index) {
	must(indexes.ParseSpec(ix.Method, ix.Metric(), ix.Options.Strings()))
	// The defaults are hnsw's. Other methods have neither option, and so pass.
	m, _ := strconv.ParseFloat(cmp.Or(ix.Options.Get("m"), "16"), 64)
	if ef, _ := strconv.ParseFloat(cmp.Or(ix.Options.Get("ef_construction"), "64"), 64); ef < 2*m {
		fail(sqlerr.InvalidParameterValue, "ef_construction must be greater than or equal to 2 * m")
	}
}

func checkShape(ix *catalog.Index) {
	lacks := func(used bool, feature string) {
		if used {
			fail(sqlerr.FeatureNotSupported, `access method "%s" does not support %s`, ix.Method, feature)
		}
	}
	lacks(ix.Unique && ix.Method != "btree", "unique indexes")
	lacks(len(ix.Include) > 0 && ix.Method != "btree", "included columns")
	lacks(len(ix.Keys) > 1 && (ix.Method == "hash" || ix.Kind() == catalog.Vector), "multicolumn indexes")
	if len(ix.Keys)+len(ix.Include) > maxIndexColumns {
		fail(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	}
	for _, key := range ix.Keys {
		switch class := catalog.FindOpClass(ix.Method, key.OpClass, key.Type); {
		case class == nil && key.OpClass == "":
			refuse(sqlerr.New(sqlerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`, key.Type.Base(), ix.Method).
				WithHint("You must specify an operator class for the index or define a default operator class for the data type."))
		case class == nil:
			fail(sqlerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, key.OpClass, ix.Method)
		case !class.Accepts(key.Type):
			fail(sqlerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, key.OpClass, key.Type.Base())
		case ix.Kind() == catalog.Vector && key.Type.Mod < 0:
			fail(sqlerr.InvalidParameterValue, "column does not have dimensions")
		}
	}
}
