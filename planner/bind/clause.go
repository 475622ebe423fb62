package bind

// Clause is the place where an expression stands, as messages name it.
type Clause string

// The places for expressions over one row. None allows aggregates, subqueries or sets.
const (
	InDefault         Clause = "DEFAULT expressions"
	InCheck           Clause = "check constraints"
	InGenerated       Clause = "column generation expressions"
	InIndexExpression Clause = "index expressions"
	InIndexPredicate  Clause = "index predicates"
	InTransform       Clause = "transform expressions"
)

const (
	inSelect     Clause = "SELECT"
	inFrom       Clause = "FROM clause of their own query level"
	inFunction   Clause = "functions in FROM"
	inJoin       Clause = "JOIN conditions"
	inWhere      Clause = "WHERE"
	inGroupBy    Clause = "GROUP BY"
	inHaving     Clause = "HAVING"
	inFilter     Clause = "FILTER"
	inWindow     Clause = "window definitions"
	inFrame      Clause = "window ROWS"
	inOrderBy    Clause = "ORDER BY"
	inDistinctOn Clause = "DISTINCT ON"
	inLimit      Clause = "LIMIT"
	inOffset     Clause = "OFFSET"
	inValues     Clause = "VALUES"
	inUpdate     Clause = "UPDATE"
	inReturning  Clause = "RETURNING"
	inCopyWhere  Clause = "COPY FROM WHERE conditions"
	inExecute    Clause = "EXECUTE parameters"
)

func (c Clause) allowsWindows() bool { return c == inSelect || c == inOrderBy || c == inDistinctOn }

// allowsAggregates also says that the clause is evaluated after grouping.
func (c Clause) allowsAggregates() bool { return c.allowsWindows() || c == inHaving || c == inWindow }

func (c Clause) allowsSets() bool {
	return c.allowsWindows() || c == inWindow || c == inGroupBy || c == inValues
}

func (c Clause) allowsSubqueries() bool {
	switch c {
	case InDefault, InCheck, InGenerated, InIndexExpression, InIndexPredicate, InTransform, inCopyWhere, inExecute:
		return false
	}
	return true
}
