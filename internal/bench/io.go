package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5"
	"gonum.org/v1/gonum/stat"

	"vorodb/internal/client"
)

// scanCounts is the part of a node of EXPLAIN's JSON that benchmarks read.
type scanCounts struct {
	Index      string  `json:"Index Name"`
	Random     float64 `json:"Random IOs"`
	Sequential float64 `json:"Sequential IOs"`
	Clusters   float64 `json:"Clusters Read"`
	Rows       float64 `json:"Rows Read"`
	Distances  float64 `json:"Distances Computed"`
	Bytes      float64 `json:"Bytes Read"`
	Plans      []scanCounts
}

// ioResult is what one index costs. Each count is a mean over the queries, unless it is called a median.
type ioResult struct {
	method  string // "vafile", or a cluster bound
	setting int    // bits, or clusters
	storage int64  // the bytes of what was computed ahead: not the vectors and row ids

	random, medianRandom, sequential, clusters, rows, distances, medianDistances float64
	randomWithID                                                                 float64 // when the query fetches a column too
}

// IO repeats Ramaswamy and Rose's experiment on the first server. It prints a table, and writes io.csv and io.png.
func IO(ctx context.Context, options Options, w io.Writer) error {
	var results []ioResult
	for bits := 3; bits <= 8; bits++ {
		results = append(results, ioResult{method: "vafile", setting: bits})
	}
	for _, bound := range []string{"hyperplane", "reduced", "sphere", "box"} {
		for _, clusters := range []int{20, 50, 100, 200, 600} {
			results = append(results, ioResult{method: bound, setting: clusters})
		}
	}
	err := withOurs(ctx, options, func(b *bench, s *server) error {
		table, err := b.table(ctx, s, "io")
		for i := 0; err == nil && i < len(results); i++ {
			err = b.countIO(ctx, s, table, &results[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	return reportIO(results, options, w)
}

// withOurs calls run with the one server of an experiment that only vorodb can take part in.
func withOurs(ctx context.Context, options Options, run func(*bench, *server) error) error {
	return withBench(ctx, options, func(b *bench) error {
		if len(b.servers) != 1 || b.servers[0].peer {
			return errors.New("this experiment runs on one vorodb server")
		}
		return run(b, b.servers[0])
	})
}

// countIO builds r's index, as the table's only one, and fills in r.
func (b *bench) countIO(ctx context.Context, s *server, table string, r *ioResult) (err error) {
	index := table + "_index"
	using := fmt.Sprintf("kmeans (feat) WITH (clusters = %d, bound = %s, codes = off)", r.setting, r.method)
	if r.method == "vafile" {
		using = fmt.Sprintf("vafile (feat) WITH (bits = %d)", r.setting)
	}
	b.logf("counting the IO of %s", using)
	if err := s.exec(ctx, noScan, "DROP INDEX IF EXISTS "+index, fmt.Sprintf("CREATE INDEX %s ON %s USING %s", index, table, using)); err != nil {
		return err
	}
	r.storage, err = s.number(ctx, "SELECT sum(bytes)::bigint FROM vorodb_index_size('%s') WHERE component IN ('model', 'bounds', 'codes')", index)
	if err != nil {
		return err
	}
	var random, distances []float64
	share := 1 / float64(len(b.Data.Queries))
	for _, q := range b.Data.Queries {
		alone, err := explain(ctx, s.admin, fmt.Sprintf("SELECT feat <-> $1 FROM %s ORDER BY 1 LIMIT %d", table, b.K), q)
		if err != nil {
			return err
		}
		withID, err := explain(ctx, s.admin, b.plain().sql(table), q)
		if err != nil {
			return err
		}
		random, distances = append(random, alone.Random), append(distances, alone.Distances)
		r.sequential += share * alone.Sequential
		r.clusters += share * alone.Clusters
		r.rows += share * alone.Rows
		r.randomWithID += share * withID.Random
	}
	r.random, r.medianRandom = stat.Mean(random, nil), quantile(random, 0.5)
	r.distances, r.medianDistances = stat.Mean(distances, nil), quantile(distances, 0.5)
	return nil
}

// explain runs a search, and returns its index scan's counts.
func explain(ctx context.Context, conn *pgx.Conn, sql string, q client.Vector) (scanCounts, error) {
	var output []struct{ Plan scanCounts }
	if err := conn.QueryRow(ctx, "EXPLAIN (ANALYZE, FORMAT JSON) "+sql, q).Scan(&output); err != nil {
		return scanCounts{}, err
	}
	node := output[0].Plan
	for node.Index == "" {
		if len(node.Plans) == 0 {
			return node, fmt.Errorf("no index served %s", sql)
		}
		node = node.Plans[0]
	}
	return node, nil
}

func reportIO(results []ioResult, options Options, w io.Writer) error {
	records := [][]string{{
		"method", "bits or clusters", "random IOs", "median", "with id", "sequential IOs",
		"clusters read", "rows read", "distances", "median distances", "storage bytes",
	}}
	charts := []chart{
		{title: options.Data.String(), x: "sequential IOs", y: "random IOs", logX: true, logY: true},
		{title: "means over the queries", x: "pre-processing storage, kB", y: "distances computed", logX: true, logY: true},
	}
	for _, r := range results {
		record := []string{r.method, strconv.Itoa(r.setting)}
		for _, count := range []float64{r.random, r.medianRandom, r.randomWithID, r.sequential, r.clusters, r.rows, r.distances, r.medianDistances, float64(r.storage)} {
			record = append(record, cmp.Or(figure(count, ""), "0"))
		}
		records = append(records, record)
		charts[0].add(r.method, r.sequential, r.random)
		charts[1].add(r.method, float64(r.storage)/1000, r.distances)
	}
	return errors.Join(
		printGrid(w, fmt.Sprintf("%s: a query for the %d nearest", options.Data, options.K), records),
		writeCSV(filepath.Join(options.Out, "io.csv"), records),
		save(filepath.Join(options.Out, "io.png"), [][]chart{charts}))
}
