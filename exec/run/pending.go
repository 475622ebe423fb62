package run

import (
	"vorodb/internal/engine"
	"vorodb/internal/kernel"
	"vorodb/internal/types"
	"vorodb/pages"
)

type pendingView interface {
	Nulls(*pages.Counter, engine.OID, int) (*engine.RowSet, error)
	SearchCost(engine.OID, int, float64) float64
}

func pending(v any) pendingView { return v.(pendingView) }

func pendingWeights(dim int, v types.Value) (*kernel.Weights, error) {
	w, _ := v.Array().Float64s()
	return kernel.NewWeights(dim, w)
}
