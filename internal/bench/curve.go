package bench

import (
	"context"
	"path/filepath"
)

// curve measures every index over the range of its setting, and plots recall against speed.
func (b *bench) curve(ctx context.Context) error {
	contenders, err := b.approximate(ctx, 0.8, 0.9, 0.95, 0.99, 0.999, 1)
	if err != nil {
		return err
	}
	var names []string // of each contender's line
	for _, c := range contenders {
		names = append(names, c.server.name)
	}
	for _, s := range b.servers {
		for _, method := range b.indexMethods(s) {
			k := b.knob(method)
			first := map[string]int{hnsw: b.K, ivfflat: 1}[method]
			for value := first; s.peer && value <= k.highest; value *= 2 {
				c, _, err := b.indexed(ctx, s, method, b.plain())
				if err != nil {
					return err
				}
				k.apply(c, value)
				c.rival = false
				contenders, names = append(contenders, c), append(names, s.name+" "+method)
			}
		}
	}
	t := &Table{Title: "recall against speed"}
	if err := b.raceInto(ctx, t, contenders); err != nil {
		return err
	}
	c := chart{title: b.Data.String(), x: "recall", y: "queries a second", logY: true}
	for i, row := range t.Rows {
		if row.Recall.Mean >= 0.7 {
			c.add(names[i], row.Recall.Mean, row.PerSecond)
		}
	}
	return save(filepath.Join(b.Out, "recall-"+b.Data.Name+".png"), [][]chart{{c}})
}
