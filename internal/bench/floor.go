package bench

import (
	"context"
	"slices"
	"time"

	"vorodb/internal/kernel"
)

// floors compares a search with the least that one core could take for it: the round trip of SELECT 1, and the time
// to stream the bytes that it reads from memory. The bandwidth is this machine's, so the server should run here too.
func (b *bench) floors(ctx context.Context) error {
	for _, s := range b.ours() {
		c, _, err := b.indexed(ctx, s, rpcl, b.plain())
		if err != nil {
			return err
		}
		var bytes float64
		for _, q := range b.Data.Queries {
			counts, err := explain(ctx, s.admin, b.plain().sql(b.stem+rpcl), q)
			if err != nil {
				return err
			}
			bytes += counts.Bytes / float64(len(b.Data.Queries))
		}
		c.whole = true
		rows, err := b.measure(ctx, "the machine's limit", []*contender{
			c, {server: s, method: "SELECT 1", count: 10_000, do: statement("SELECT 1", nil)},
		})
		if err != nil {
			return err
		}
		speed := bandwidth()
		reading := Row{Server: s.name, Method: "its bytes at " + figure(speed/1e9, " GB/s"), Mean: bytes / speed, Bytes: int64(bytes)}
		floor := Row{Server: s.name, Method: "those two", Mean: rows[1].Mean + reading.Mean, Rival: true}
		t := &Table{Title: "the machine's limit", Rows: append(rows, reading, floor), cost: func(r Row) float64 { return r.Mean }}
		if err := b.report(t); err != nil {
			return err
		}
	}
	return nil
}

// bandwidth returns the most bytes a second that one core reads from more memory than its caches hold.
func bandwidth() (best float64) {
	data := slices.Repeat([]float32{1}, 128<<20)
	for range 5 {
		start := time.Now()
		kernel.Dot(data, data)
		best = max(best, 4*float64(len(data))/time.Since(start).Seconds())
	}
	return best
}
