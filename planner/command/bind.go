package command

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// Bind returns a pointer to the command that node is, or nil if it is none.
func Bind(b *bind.Binder, node *ast.Node) (any, error) {
	switch n := node.Node.(type) {
	case *ast.Node_VariableSetStmt:
		return set(b, n.VariableSetStmt)
	case *ast.Node_VariableShowStmt:
		return &Show{n.VariableShowStmt.Name}, nil
	case *ast.Node_TransactionStmt:
		return transaction(n.TransactionStmt)
	case *ast.Node_PrepareStmt:
		return prepare(b, n.PrepareStmt)
	case *ast.Node_ExecuteStmt:
		return execute(b, n.ExecuteStmt), nil
	case *ast.Node_DeallocateStmt:
		return &Deallocate{n.DeallocateStmt.Name}, nil
	case *ast.Node_DeclareCursorStmt:
		return declare(b, n.DeclareCursorStmt)
	case *ast.Node_FetchStmt:
		return fetch(n.FetchStmt), nil
	case *ast.Node_ClosePortalStmt:
		return &Close{n.ClosePortalStmt.Portalname}, nil
	case *ast.Node_ExplainStmt:
		return explain(b, n.ExplainStmt)
	case *ast.Node_CopyStmt:
		return copyStatement(b, n.CopyStmt)
	case *ast.Node_DiscardStmt:
		return &Discard{strings.TrimPrefix(n.DiscardStmt.Target.String(), "DISCARD_")}, nil
	case *ast.Node_LockStmt:
		return lock(b, n.LockStmt)
	case *ast.Node_ConstraintsSetStmt:
		return setConstraints(b, n.ConstraintsSetStmt)
	case *ast.Node_UnlistenStmt:
		return &Unlisten{}, nil
	case *ast.Node_CheckPointStmt:
		if !b.IsSuperuser(b.User) {
			return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to execute CHECKPOINT command")
		}
		return &Checkpoint{}, nil
	}
	return nil, nil
}

// EndsFailure reports whether a statement may run in a transaction that has failed.
func EndsFailure(s *parse.Statement) bool {
	switch s.Node.GetTransactionStmt().GetKind() {
	case ast.TransactionStmtKind_TRANS_STMT_COMMIT, ast.TransactionStmtKind_TRANS_STMT_ROLLBACK, ast.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return true
	}
	return false
}

// NeedsSnapshot reports whether a statement may read data. One that does not leaves the isolation level open to change.
func NeedsSnapshot(s *parse.Statement) bool {
	switch s.Node.Node.(type) {
	case *ast.Node_TransactionStmt, *ast.Node_VariableSetStmt, *ast.Node_VariableShowStmt, *ast.Node_LockStmt,
		*ast.Node_ConstraintsSetStmt, *ast.Node_FetchStmt, *ast.Node_UnlistenStmt, *ast.Node_CheckPointStmt:
		return false
	}
	return true
}

func set(b *bind.Binder, n *ast.VariableSetStmt) (any, error) {
	cmd := &Set{Tag: "SET", Local: n.IsLocal}
	switch {
	case n.Kind == ast.VariableSetKind_VAR_RESET_ALL:
		return &ResetAll{}, nil
	case n.Kind == ast.VariableSetKind_VAR_RESET:
		cmd.Tag = "RESET"
	case n.Kind != ast.VariableSetKind_VAR_SET_MULTI:
	case n.Name == "TRANSACTION":
		cmd.Transaction, cmd.Assignments = true, modes("", n.Args)
		return cmd, nil
	case n.Name == "SESSION CHARACTERISTICS":
		cmd.Assignments = modes("default_", n.Args)
		return cmd, nil
	default:
		return nil, sqlerr.Unsupported("SET %s", n.Name)
	}
	args, err := SetArguments(b, n)
	cmd.Assignments = []Assignment{{Name: n.Name, Args: args, Current: n.Kind == ast.VariableSetKind_VAR_SET_CURRENT}}
	return cmd, err
}

// SetArguments returns the values of SET name = a, b as text.
func SetArguments(b *bind.Binder, n *ast.VariableSetStmt) (args []string, _ error) {
	for _, arg := range n.Args {
		switch interval := arg.GetTypeCast().GetArg().GetAConst(); {
		case interval != nil:
			args = append(args, intervalZone(b.Source.Literal(interval)))
		case arg.GetAConst() == nil:
			return nil, sqlerr.New(sqlerr.SyntaxError, "SET takes only constants").At(parse.Location(arg))
		default:
			args = append(args, parse.Word(arg))
		}
	}
	return args, nil
}

// intervalZone spells the offset of SET TIME ZONE INTERVAL '+02:00' as POSIX does, where west is positive.
func intervalZone(offset string) string {
	if west, ok := strings.CutPrefix(offset, "-"); ok {
		return "<-" + west + ">+" + west
	}
	east := strings.TrimPrefix(offset, "+")
	return "<+" + east + ">-" + east
}

// modes reads a transaction's characteristics as assignments to the settings that hold them.
func modes(prefix string, options []*ast.Node) (assignments []Assignment) {
	for _, option := range options {
		def := option.GetDefElem()
		assignments = append(assignments, Assignment{Name: prefix + def.Defname, Args: []string{parse.Word(def.Arg)}})
	}
	return assignments
}

func transaction(n *ast.TransactionStmt) (any, error) {
	switch n.Kind {
	case ast.TransactionStmtKind_TRANS_STMT_BEGIN:
		return &Begin{"BEGIN", modes("", n.Options)}, nil
	case ast.TransactionStmtKind_TRANS_STMT_START:
		return &Begin{"START TRANSACTION", modes("", n.Options)}, nil
	case ast.TransactionStmtKind_TRANS_STMT_COMMIT:
		return &End{Commit: true, Chain: n.Chain}, nil
	case ast.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return &End{Chain: n.Chain}, nil
	case ast.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return &Savepoint{n.SavepointName}, nil
	case ast.TransactionStmtKind_TRANS_STMT_RELEASE:
		return &Release{n.SavepointName}, nil
	case ast.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return &RollbackTo{n.SavepointName}, nil
	}
	return nil, sqlerr.Unsupported("two-phase commit")
}

func prepare(b *bind.Binder, n *ast.PrepareStmt) (any, error) {
	cmd := &Prepare{Name: n.Name, Statement: b.Source.Inner(n.Query)}
	for _, name := range n.Argtypes {
		t, err := b.Type(name.GetTypeName())
		if err != nil {
			return nil, err
		}
		cmd.Types = append(cmd.Types, t.Base())
	}
	return cmd, nil
}

func execute(b *bind.Binder, n *ast.ExecuteStmt) *Execute {
	return &Execute{Name: n.Name, Count: len(n.Params), Arguments: func(want []types.Type) (*plan.Statement, error) {
		arguments, err := b.Arguments(n.Params, want)
		if err == nil {
			err = b.Optimize(arguments)
		}
		return arguments, b.Source.Locate(err)
	}}
}

func declare(b *bind.Binder, n *ast.DeclareCursorStmt) (any, error) {
	const binary, scroll, noScroll, hold = 0x1, 0x2, 0x4, 0x20 // the parser's bits
	cmd := &Declare{Name: n.Portalname, Binary: n.Options&binary != 0, Scroll: n.Options&scroll != 0, Hold: n.Options&hold != 0}
	if cmd.Scroll && n.Options&noScroll != 0 {
		return nil, sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	query, err := b.Plan(n.Query)
	if err != nil {
		return nil, err
	}
	if query.Utility != nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	for _, use := range query.Tables {
		switch {
		case use.Mode == plan.Writes:
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "DECLARE CURSOR must not contain data-modifying statements in WITH")
		case use.Mode == plan.LocksRows && (cmd.Hold || cmd.Scroll):
			return nil, sqlerr.Unsupported("a SCROLL or WITH HOLD cursor that locks rows")
		}
	}
	cmd.Query = query
	return cmd, nil
}

func fetch(n *ast.FetchStmt) *Fetch {
	cmd := &Fetch{Name: n.Portalname, Count: n.HowMany, Move: n.Ismove}
	switch n.Direction {
	case ast.FetchDirection_FETCH_BACKWARD:
		cmd.Count = -cmd.Count
	case ast.FetchDirection_FETCH_ABSOLUTE:
		cmd.Direction = Absolute
	case ast.FetchDirection_FETCH_RELATIVE:
		cmd.Direction = Relative
	}
	return cmd
}

func explain(b *bind.Binder, n *ast.ExplainStmt) (any, error) {
	cmd := &Explain{}
	given := map[string]bool{"costs": true}
	for _, option := range n.Options {
		def := option.GetDefElem()
		value := strings.ToLower(parse.Word(def.Arg))
		switch def.Defname {
		case "format":
			if value == "xml" || value == "yaml" {
				return nil, sqlerr.Unsupported("EXPLAIN format %s", strings.ToUpper(value))
			}
			if cmd.JSON = value == "json"; !cmd.JSON && value != "text" {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized value for EXPLAIN option "format": "%s"`, value).At(int(def.Location))
			}
		case "analyze", "verbose", "costs", "timing", "summary", "buffers", "settings", "wal", "memory", "serialize", "generic_plan":
			on := value == "true" || value == "on" || value == "1"
			if !on && value != "false" && value != "off" && value != "0" {
				return nil, sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", def.Defname)
			}
			given[def.Defname] = on
		default:
			return nil, sqlerr.New(sqlerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, def.Defname).At(int(def.Location))
		}
	}
	for _, name := range []string{"settings", "wal", "memory", "serialize", "generic_plan"} {
		if given[name] {
			return nil, sqlerr.Unsupported("EXPLAIN option %s", strings.ToUpper(name))
		}
	}
	likeAnalyze := func(name string) bool { on, ok := given[name]; return on || !ok && given["analyze"] }
	cmd.Analyze, cmd.Verbose, cmd.Costs = given["analyze"], given["verbose"], given["costs"]
	cmd.Timing, cmd.Summary = likeAnalyze("timing"), likeAnalyze("summary")
	if cmd.Timing && !cmd.Analyze {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "EXPLAIN option TIMING requires ANALYZE")
	}
	var err error
	cmd.Statement, err = b.Plan(n.Query)
	return cmd, err
}

func copyStatement(b *bind.Binder, n *ast.CopyStmt) (any, error) {
	if n.Filename != "" || n.IsProgram {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to COPY with a file or program on the server").
			WithHint(`Use COPY FROM STDIN or COPY TO STDOUT, as psql's \copy does.`)
	}
	cmd := &Copy{From: n.IsFrom}
	for _, option := range n.Options {
		def := option.GetDefElem()
		cmd.Options = append(cmd.Options, Option{Name: def.Defname, Value: parse.Word(def.Arg), NoValue: def.Arg == nil, Star: def.Arg.GetAStar() != nil})
		if list := def.Arg.GetList(); list != nil {
			cmd.Options[len(cmd.Options)-1].Columns = parse.Names(list.Items)
		}
	}
	var err error
	switch {
	case n.Query != nil:
		if cmd.Statement, err = b.Plan(n.Query); err != nil {
			return nil, err
		}
		if cmd.Statement.Utility != nil {
			return nil, sqlerr.Unsupported("COPY (SELECT INTO)")
		}
		if !cmd.Statement.ReturnsRows() {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
		}
		return cmd, nil
	case n.IsFrom:
		if cmd.Table, err = b.Table(n.Relation); err == nil {
			cmd.Statement, err = b.CopyFrom(n.Relation, parse.Names(n.Attlist), n.WhereClause)
		}
	default:
		cmd.Statement, err = b.CopyTo(n.Relation, parse.Names(n.Attlist))
	}
	if err != nil {
		return nil, err
	}
	return cmd, b.Optimize(cmd.Statement)
}

func lock(b *bind.Binder, n *ast.LockStmt) (any, error) {
	const accessShare, rowExclusive = 1, 3
	sufficient := catalog.Update | catalog.Delete | catalog.Truncate | catalog.Maintain
	if n.Mode <= rowExclusive {
		sufficient |= catalog.Insert
	}
	if n.Mode == accessShare {
		sufficient |= catalog.Select
	}
	cmd := &Lock{Mode: int(n.Mode), NoWait: n.Nowait}
	for _, relation := range n.Relations {
		table, err := b.Table(relation.GetRangeVar())
		if err != nil {
			return nil, err
		}
		if table.Kind != catalog.Stored {
			return nil, sqlerr.Unsupported("LOCK on a view or a system relation")
		}
		if err := b.Require(b.User, table, sufficient); err != nil {
			return nil, err
		}
		cmd.Tables = append(cmd.Tables, table)
	}
	return cmd, nil
}

func setConstraints(b *bind.Binder, n *ast.ConstraintsSetStmt) (any, error) {
	cmd := &SetConstraints{Deferred: n.Deferred}
	for _, constraint := range n.Constraints {
		name, err := b.Name(constraint.GetRangeVar())
		if err != nil {
			return nil, err
		}
		cmd.Names = append(cmd.Names, name)
	}
	return cmd, nil
}
