package exec

import (
	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// sequenceMemory is what currval and lastval return.
type sequenceMemory struct {
	current map[catalog.OID]int64
	last    catalog.OID
}

func (m *sequenceMemory) remember(sequence catalog.OID, value int64) {
	if m.current == nil {
		m.current = map[catalog.OID]int64{}
	}
	m.current[sequence] = value
}

func (r registry) addSequences() {
	r.add("nextval", types.Int8, builtin.Volatile, (*Session).nextval, types.RegClass)
	r.add("currval", types.Int8, builtin.Volatile, (*Session).currval, types.RegClass)
	r.add("setval", types.Int8, builtin.Volatile, (*Session).setval, types.RegClass, types.Int8)
	r.add("setval", types.Int8, builtin.Volatile, (*Session).setval, types.RegClass, types.Int8, types.Boolean)
	r.add("lastval", types.Int8, builtin.Volatile, func(s *Session, _ []types.Value) (types.Value, error) {
		if s.catalog().Sequence(s.sequences.last) == nil {
			return types.Null, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
		}
		return s.currval([]types.Value{types.Int(int64(s.sequences.last))})
	})
}

func (s *Session) nextval(args []types.Value) (types.Value, error) {
	sequence, err := s.sequence(args[0], "nextval()", catalog.Usage|catalog.Update)
	if err != nil {
		return types.Null, err
	}
	value, err := s.tx.NextValue(sequence)
	if err == nil {
		s.sequences.remember(sequence.OID, value)
		s.sequences.last = sequence.OID
	}
	return types.Int(value), err
}

func (s *Session) currval(args []types.Value) (types.Value, error) {
	sequence, err := s.sequence(args[0], "", catalog.Usage|catalog.Select)
	if err != nil {
		return types.Null, err
	}
	value, ok := s.sequences.current[sequence.OID]
	if !ok {
		return types.Null, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, sequence.Name)
	}
	return types.Int(value), nil
}

func (s *Session) setval(args []types.Value) (types.Value, error) {
	sequence, err := s.sequence(args[0], "setval()", catalog.Update)
	if err != nil {
		return types.Null, err
	}
	called := len(args) < 3 || args[2].Bool()
	if err = s.tx.SetValue(sequence, args[1].Int(), called); err == nil && called {
		s.sequences.remember(sequence.OID, args[1].Int())
	}
	return args[1], err
}

// sequence finds a sequence on which the user has one of the privileges. A function that changes it gives its name.
func (s *Session) sequence(oid types.Value, changer string, sufficient catalog.Privilege) (*catalog.Sequence, error) {
	c := s.Scope()
	object := c.Local(catalog.OID(oid.Int()))
	sequence, ok := object.(*catalog.Sequence)
	switch {
	case object == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation with OID %d does not exist", oid.Int())
	case !ok:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot open relation "%s"`, object.Head().Name).WithDetail("It is not a sequence.")
	case changer != "" && sequence.Persistence != catalog.Temporary && s.settings.Transaction.ReadOnly:
		return nil, s.refuseIfReadOnly(changer)
	case changer == "nextval()" && c.IsIdentity(sequence) && c.Allowed(c.User, c.Table(sequence.OwnedBy.OID), catalog.Insert):
		return sequence, nil // filling an identity column needs no grant of its own
	}
	return sequence, c.Require(c.User, sequence, sufficient)
}
