package define

import (
	"math"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

func (r *resolver) createSequence(n *ast.CreateSeqStmt) {
	schema, persistence := r.home(n.Sequence)
	if r.nameIsFree(schema.OID, n.Sequence.Relname, n.IfNotExists) {
		s := &catalog.Sequence{Header: r.header(schema.OID, n.Sequence.Relname), Persistence: persistence, Type: types.Int8}
		s.Grants = r.defaultGrants(schema.OID, true)
		r.putSequence(s, byName(n.Options))
	}
}

func (r *resolver) alterSequence(n *ast.AlterSeqStmt) {
	if o := r.relation(n.Sequence, n.MissingOk); o != nil {
		r.requireOwner(o)
		requireKind(o, "sequence")
		r.putSequence(catalog.Copy(o.(*catalog.Sequence)), byName(n.Options))
	}
}

// addSequence makes the sequence behind a serial column, or behind an identity column, and makes it the default.
func (r *resolver) addSequence(table catalog.OID, position int, identity catalog.Identity, list []*ast.Node) *catalog.Sequence {
	t, options := r.table(table), byName(list)
	c := t.Columns[position]
	if !c.Type.IsInteger() {
		fail(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
	name := r.chooseName(t, []string{c.Name}, "seq")
	if d := options["sequence_name"]; d != nil {
		name = rangeVar(dotted(d.Arg)).Relname
		r.nameIsFree(t.Parent, name, false)
		delete(options, d.Defname)
	}
	s := &catalog.Sequence{
		Header: r.header(t.Parent, name), Persistence: t.Persistence, Type: c.Type,
		OwnedBy: catalog.Use{OID: table, Column: position},
	}
	s.Owner, s.Grants = t.Owner, r.defaultGrants(t.Parent, true)
	r.putSequence(s, options)
	r.editColumn(table, position, func(c *catalog.Column) {
		c.Default, c.Identity = s.Next(), identity
	})
	return s
}

// ownedSequence returns the sequence of an identity column.
func (r *resolver) ownedSequence(table catalog.OID, position int) *catalog.Sequence {
	return r.Sequence(relationsIn(r.table(table).Columns[position].Default)[0].OID)
}

func integerRange(t types.Type) (least, greatest int64) {
	greatest = math.MaxInt64 >> (64 - 8*t.Info().Len)
	return -greatest - 1, greatest
}

// putSequence applies options to a sequence that is not in the draft, and puts it. A new one has no increment yet.
func (r *resolver) putSequence(s *catalog.Sequence, options map[string]*ast.DefElem) {
	isNew := s.Increment == 0
	// set stores an option's value. The fallback is for NO MAXVALUE and the like, and for a new sequence.
	set := func(field *int64, name string, fallback int64) {
		if d := options[name]; d.GetArg() != nil {
			*field = integer(d)
		} else if d != nil || isNew {
			*field = fallback
		}
	}
	for name, d := range options {
		switch name {
		case "as":
			retype(s, must(r.Type(d.Arg.GetTypeName())))
		case "cycle":
			s.Cycle = isOn(d)
		case "owned_by":
			r.setOwnedBy(s, dotted(d.Arg))
		case "increment", "minvalue", "maxvalue", "start", "restart", "cache":
		default:
			unsupported(true, "sequence option %s", name)
		}
	}
	set(&s.Increment, "increment", 1)
	set(&s.Cache, "cache", 1)
	if least, greatest := integerRange(s.Type); s.Increment > 0 {
		set(&s.Min, "minvalue", 1)
		set(&s.Max, "maxvalue", greatest)
		set(&s.Start, "start", s.Min)
	} else {
		set(&s.Min, "minvalue", least)
		set(&s.Max, "maxvalue", -1)
		set(&s.Start, "start", s.Max)
	}
	next := s.Start
	set(&next, "restart", s.Start)
	checkSequence(s, next)
	r.put(s)
	if options["restart"] != nil {
		r.do(Restart{s, next})
	}
}

// retype changes a sequence's type, and with it those of its bounds that were the old type's.
func retype(s *catalog.Sequence, t types.Type) {
	if !t.IsInteger() {
		fail(sqlerr.InvalidParameterValue, "sequence type must be smallint, integer, or bigint")
	}
	oldLeast, oldGreatest := integerRange(s.Type)
	least, greatest := integerRange(t)
	if s.Type = t; s.Min == oldLeast {
		s.Min = least
	}
	if s.Max == oldGreatest {
		s.Max = greatest
	}
}

func checkSequence(s *catalog.Sequence, next int64) {
	invalid := func(wrong bool, format string, args ...any) {
		if wrong {
			fail(sqlerr.InvalidParameterValue, format, args...)
		}
	}
	least, greatest := integerRange(s.Type)
	invalid(s.Increment == 0, "INCREMENT must not be zero")
	invalid(s.Max > greatest, "MAXVALUE (%d) is out of range for sequence data type %s", s.Max, s.Type)
	invalid(s.Min < least, "MINVALUE (%d) is out of range for sequence data type %s", s.Min, s.Type)
	invalid(s.Min >= s.Max, "MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	invalid(s.Start < s.Min, "START value (%d) cannot be less than MINVALUE (%d)", s.Start, s.Min)
	invalid(s.Start > s.Max, "START value (%d) cannot be greater than MAXVALUE (%d)", s.Start, s.Max)
	invalid(next < s.Min, "RESTART value (%d) cannot be less than MINVALUE (%d)", next, s.Min)
	invalid(next > s.Max, "RESTART value (%d) cannot be greater than MAXVALUE (%d)", next, s.Max)
	invalid(s.Cache < 1, "CACHE (%d) must be greater than zero", s.Cache)
}

func (r *resolver) setOwnedBy(s *catalog.Sequence, names []string) {
	if r.IsIdentity(s) {
		fail(sqlerr.FeatureNotSupported, "cannot change ownership of identity sequence")
	}
	last := len(names) - 1
	if last == 0 {
		if s.OwnedBy = (catalog.Use{}); names[0] != "none" {
			fail(sqlerr.SyntaxError, "invalid OWNED BY option")
		}
		return
	}
	t := r.storedTable(rangeVar(names[:last]), AccessShare)
	if t.Owner != s.Owner {
		fail(sqlerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	}
	if t.Parent != s.Parent {
		fail(sqlerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	}
	s.OwnedBy = catalog.Use{OID: t.OID, Column: column(t, names[last])}
}
