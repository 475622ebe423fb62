package plan

// Access is how a Scan finds its rows.
type Access struct {
	Filter *Expr
}

func (a *Access) addTo(p *Parts) { p.addExpr(&a.Filter) }
