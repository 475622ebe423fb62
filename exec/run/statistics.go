package run

import (
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/planner/optimize"
)

// Statistics shows a snapshot's tables to the optimizer.
type Statistics struct {
	Snapshot *engine.Snapshot
	// VirtualRows estimates the rows of a system relation.
	VirtualRows func(*catalog.Catalog, *catalog.Table) int
}

// A table that cannot be opened counts as empty here, and gives its error when it is scanned.
func (s Statistics) view(table catalog.OID) *engine.View {
	view, _ := s.Snapshot.Table(table)
	return view
}

// Rows implements optimize.Statistics.
func (s Statistics) Rows(table *catalog.Table) float64 {
	if table.Kind == catalog.Virtual {
		return float64(s.VirtualRows(s.Snapshot.Catalog(), table))
	}
	if view := s.view(table.OID); view != nil {
		return float64(view.Rows())
	}
	return 0
}

// Column implements optimize.Statistics.
func (s Statistics) Column(table *catalog.Table, position int) optimize.ColumnStats {
	if view := s.view(table.OID); view != nil {
		return optimize.ColumnStats(*view.Stats(position))
	}
	return optimize.ColumnStats{}
}

// SearchCost implements optimize.Statistics.
func (s Statistics) SearchCost(index *catalog.Index, k int, share float64) float64 {
	if view := s.view(index.Table); view != nil {
		return view.SearchCost(index.OID, k, share) / 1000
	}
	return 0
}
