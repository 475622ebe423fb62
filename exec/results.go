package exec

import (
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
	"vorodb/planner/plan"
	"vorodb/wire"
)

// resultsOf returns the columns of a statement's rows, and whether it returns any.
func (s *Session) resultsOf(p *plan.Statement) ([]plan.Result, bool) {
	if p == nil {
		return nil, false
	}
	switch c := p.Utility.(type) {
	case nil:
		return p.Results, p.ReturnsRows()
	case *command.Show:
		return s.showResults(c), true
	case *command.Explain:
		if c.JSON {
			return []plan.Result{{Name: "QUERY PLAN", Type: types.JSON}}, true
		}
		return textResults("QUERY PLAN"), true
	case *command.Execute:
		if st := s.statements[c.Name]; st != nil && st.plan != nil && st.plan.Utility == nil {
			return s.resultsOf(st.plan)
		}
	case *command.Fetch:
		if cursor := s.portals[c.Name]; cursor != nil && !c.Move {
			return cursor.results, cursor.returnsRows
		}
	}
	return nil, false
}

func textResults(names ...string) []plan.Result {
	results := make([]plan.Result, len(names))
	for i, name := range names {
		results[i] = plan.Result{Name: name, Type: types.Text}
	}
	return results
}

func sameResults(a, b []plan.Result) bool {
	return slices.EqualFunc(a, b, func(a, b plan.Result) bool { return a.Name == b.Name && a.Type == b.Type })
}

func errResultChanged() error {
	err := sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
	err.Routine = "RevalidateCachedQuery" // by which drivers know to prepare it again
	return err
}

func fields(results []plan.Result, formats wire.Formats) []wire.Field {
	fields := make([]wire.Field, len(results))
	for i, r := range results {
		fields[i] = wire.Field{
			Name: types.String(r.Name).Bytes(), TableOID: uint32(r.Table), TableAttributeNumber: uint16(r.Attnum),
			DataTypeOID: uint32(r.Type.OID), DataTypeSize: r.Type.Info().Len, TypeModifier: r.Type.Mod,
		}
		if formats.Binary(i) {
			fields[i].Format = 1
		}
	}
	return fields
}
