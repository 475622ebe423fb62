package bench

import (
	"context"
	"fmt"
	"slices"
)

// wantedRecall is what pgvector's indexes are tuned to.
const wantedRecall = 0.99

// knob is the setting that trades one of pgvector's indexes' speed for recall.
type knob struct {
	name    string
	highest int
	queries int // how many it is tuned on
}

func (b *bench) knob(method string) knob {
	if method == hnsw {
		return knob{"hnsw.ef_search", 1000, len(b.Data.Queries)}
	}
	// IVFFlat's queries can take a hundred times as long as the others'.
	return knob{"ivfflat.probes", b.lists(), min(len(b.Data.Queries), 200)}
}

func (k knob) set(value int) string { return fmt.Sprintf("SET %s = %d", k.name, value) }

// apply gives c the setting, and says so in its name.
func (k knob) apply(c *contender, value int) {
	c.settings = append(c.settings, k.set(value))
	c.method = fmt.Sprintf("%s = %d", k.name, value)
}

// tune gives c the lowest setting that reaches wantedRecall, or the highest if none does.
// Settings are noted in a table under the index's oid, and kept or dropped with the other tables.
func (b *bench) tune(ctx context.Context, c *contender, k knob, index string) error {
	s, notes := c.server, b.stem+"tuned"
	if b.Keep {
		notes = Prefix + "tuned"
	}
	key := fmt.Sprintf("'%s'::regclass::oid || ' %d %d %d'", index, c.truth.k, c.truth.below, k.queries)
	value, missing := s.number(ctx, "SELECT value FROM %s WHERE key = %s", notes, key)
	if missing != nil {
		b.logf("%s: tuning %s", s.name, k.name)
		lowest, err := c.lowest(ctx, k)
		if err != nil {
			return err
		}
		if !b.Keep && !slices.Contains(s.drop, notes) {
			s.drop = append(s.drop, notes)
		}
		err = s.exec(ctx, "CREATE TABLE IF NOT EXISTS "+notes+" (key text, value int)",
			fmt.Sprintf("INSERT INTO %s VALUES (%s, %d)", notes, key, lowest))
		if err != nil {
			return err
		}
		value = int64(lowest)
	}
	k.apply(c, int(value))
	c.count = k.queries
	return nil
}

// lowest doubles the setting until it is enough, then bisects to within a twentieth.
func (c *contender) lowest(ctx context.Context, k knob) (int, error) {
	if err := c.open(ctx); err != nil {
		return 0, err
	}
	defer c.close(ctx)
	short, enough := 0, k.highest
	for enough-short > max(1, enough/20) {
		value := min(max(2*short, 1), (short+enough)/2)
		reached, err := c.reaches(ctx, k, value)
		if err != nil {
			return 0, err
		}
		if reached {
			enough = value
		} else {
			short = value
		}
	}
	return enough, nil
}

// reaches reports whether value gives wantedRecall. It stops as soon as too much has been missed.
func (c *contender) reaches(ctx context.Context, k knob, value int) (bool, error) {
	if _, err := c.conns[0].Exec(ctx, k.set(value)); err != nil {
		return false, err
	}
	spare := (1-wantedRecall)*float64(k.queries) + 1e-9
	for i := 0; i < k.queries && spare >= 0; i++ {
		ids, err := c.do(ctx, c.conns[0], i, nil)
		if err != nil {
			return false, err
		}
		spare -= 1 - c.truth.recall(i, ids)
	}
	return spare >= 0, nil
}
