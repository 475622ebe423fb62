package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"vorodb/internal/client"
)

const feedbackRounds = 3

// feedbackOrders are the ways to rank the unseen rows. In them, good is the query $1 with the rows marked so far.
var feedbackOrders = []struct{ name, sql string }{
	{"plain L2", "feat <-> $1"},
	{"mean", "feat <-> (SELECT avg(feat) FROM good)"},
	{"mean and weights", "mahalanobis(feat, (SELECT avg(feat) FROM good), (SELECT inverse_variance(feat) FROM good))"},
}

// Feedback plays a user who is shown a page of rows at a time, and marks those of the query's class as good.
// It prints the share of good rows on each page, and writes feedback.csv. The first value of each of labels' vectors is a class.
func Feedback(ctx context.Context, options Options, labels *Data, w io.Writer) error {
	data := options.Data
	if len(labels.Base) != len(data.Base) || len(labels.Queries) < len(data.Queries) {
		return errors.New("there must be a label for each row and each query")
	}
	records := [][]string{{"ranking", "first page"}}
	for round := range feedbackRounds {
		records[0] = append(records[0], fmt.Sprintf("round %d", round+1))
	}
	err := withOurs(ctx, options, func(b *bench, s *server) error {
		table, _, err := b.index(ctx, s, rpcl, l2)
		if err != nil {
			return err
		}
		for _, order := range feedbackOrders {
			b.logf("ranking by %s", order.name)
			var found [1 + feedbackRounds]int
			for i, q := range data.Queries {
				isGood := func(id int) bool { return labels.Base[id][0] == labels.Queries[i][0] }
				if err := b.browse(ctx, s, table, order.sql, q, isGood, found[:]); err != nil {
					return err
				}
			}
			record := []string{order.name}
			for _, good := range found {
				record = append(record, fmt.Sprintf("%.3f", float64(good)/float64(b.K*len(data.Queries))))
			}
			records = append(records, record)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(
		printGrid(w, fmt.Sprintf("%s: precision among %d unseen rows a page", data, options.K), records),
		writeCSV(filepath.Join(options.Out, "feedback.csv"), records))
}

// browse pages through the results for q, and adds the number of good rows on each page to found.
func (b *bench) browse(ctx context.Context, s *server, table, order string, q client.Vector, isGood func(int) bool, found []int) error {
	seen, good := []int{}, []int{}
	for page := range found {
		ranking := order
		if page == 0 {
			ranking = feedbackOrders[0].sql
		}
		sql := fmt.Sprintf(`WITH good AS (SELECT feat FROM %[1]s WHERE id = ANY ($2) UNION ALL SELECT $1::vector)
			SELECT id FROM %[1]s WHERE id <> ALL ($3) ORDER BY %[2]s LIMIT %[3]d`, table, ranking, b.K)
		ids, err := query(ctx, s.admin, nil, sql, q, good, seen)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if seen = append(seen, id); isGood(id) {
				good = append(good, id)
				found[page]++
			}
		}
	}
	return nil
}
