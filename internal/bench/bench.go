// Package bench measures servers side by side, and repeats the experiments of the two papers.
//
// It reaches servers only as a client, and touches only tables whose names start with Prefix.
// Whatever it compares is timed in one run, in rounds that take turns, so that a change in the
// machine's speed falls on all alike. Recall is judged against its own brute force.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Prefix starts the name of every table that a benchmark makes.
const Prefix = "vorodb_bench_"

// Options says what to measure.
type Options struct {
	Servers   []*pgx.ConnConfig
	Data      *Data
	Work      []string           // names of Workloads, or "all"
	K         int                // rows asked of a search
	Rounds    int                // timed rounds, after one that warms up and judges recall
	RoundTime time.Duration      // slow work is repeated only as often as fits in this
	WriteRows int                // the size of the tables that are written to
	JoinRows  int                // the size of the table of the analytic workload
	Settle    time.Duration      // a table has settled when its size has been still for this long
	Keep      bool               // leave tables and indexes for later runs, and reuse those left
	Out       string             // the folder for plots and CSV files
	Log       io.Writer          // progress
	Report    func(*Table) error // called with each table once it is complete
}

// Workload is a named group of measurements.
type Workload struct {
	Name, About string
	run         func(*bench, context.Context) error
}

// Workloads lists what Run can measure, in the order that it does.
var Workloads = []Workload{
	{"cold", "the first searches, for servers that have just started on kept tables", (*bench).coldStart},
	{"search", "the k nearest rows, by each index and by a scan", (*bench).searches},
	{"scan", "the same with no index built", (*bench).scans},
	{"floor", "a search against the round trip and memory bandwidth", (*bench).floors},
	{"filter", "under filters that keep 0.01%, 1%, 10% and 90% of rows", (*bench).filters},
	{"recall", "with vorodb.recall at 0.9, 0.95 and 0.99", (*bench).recalls},
	{"curve", "recall against queries a second, with a plot", (*bench).curve},
	{"metrics", "by cosine distance and inner product", (*bench).metrics},
	{"k", "for 1 and 100 rows", (*bench).limits},
	{"connections", "from 2, 16 and 64 connections", (*bench).connections},
	{"literal", "with the vector as text, over the simple protocol", (*bench).literals},
	{"methods", "with each of vorodb's partitioners", (*bench).methods},
	{"weighted", "under new weights in each query", (*bench).weighted},
	{"empty", "with an index made before the rows came", (*bench).filledLater},
	{"churn", "after half the rows were deleted and inserted again", (*bench).churn},
	{"writer", "while another connection inserts 1,000 rows a second", (*bench).underWriter},
	{"writes", "INSERT, UPDATE and DELETE on an indexed table", (*bench).writes},
	{"copy", "COPY in and out, in each format", (*bench).copies},
	{"basics", "SELECT 1, a lookup by key, connecting", (*bench).basics},
	{"analytic", "aggregates, joins, sorts and jsonb filters", (*bench).analytics},
}

// bench is one run over one set of data.
type bench struct {
	Options
	servers []*server
	stem    string // the start of its tables' names
	truths  map[search]*truth

	loads, builds, sizes *Table
}

// Run measures the workloads, then reports what the loads and builds that they needed cost.
func Run(ctx context.Context, options Options) error {
	if options.Rounds < 1 {
		return errors.New("there must be at least one round")
	}
	for _, name := range options.Work {
		if name != "all" && !slices.ContainsFunc(Workloads, func(w Workload) bool { return w.Name == name }) {
			return fmt.Errorf("there is no workload %q", name)
		}
	}
	return withBench(ctx, options, func(b *bench) error {
		for _, w := range Workloads {
			if slices.Contains(b.Work, w.Name) || slices.Contains(b.Work, "all") {
				if err := w.run(b, ctx); err != nil {
					return fmt.Errorf("%s: %w", w.Name, err)
				}
			}
		}
		return errors.Join(b.report(b.loads), b.report(b.builds), b.report(b.sizes))
	})
}

// withBench connects to the servers, calls run, and drops the tables that it made.
func withBench(ctx context.Context, options Options, run func(*bench) error) error {
	b := &bench{
		Options: options,
		stem:    Prefix + options.Data.fingerprint() + "_",
		truths:  map[search]*truth{},
		loads:   &Table{Title: "load by binary COPY"},
		builds:  &Table{Title: "index build"},
		sizes:   &Table{Title: "index size"},
	}
	if !b.Keep {
		b.stem += "tmp_" // so that it neither replaces nor drops kept tables
	}
	for _, config := range options.Servers {
		s, err := newServer(ctx, config)
		if err != nil {
			return err
		}
		defer b.release(context.WithoutCancel(ctx), s)
		if slices.ContainsFunc(b.servers, func(other *server) bool { return other.name == s.name }) {
			s.name = fmt.Sprintf("%s:%d", s.name, config.Port)
		}
		b.servers = append(b.servers, s)
	}
	return run(b)
}

func (b *bench) logf(format string, args ...any) {
	fmt.Fprintf(b.Log, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (b *bench) report(t *Table) error {
	if len(t.Rows) == 0 {
		return nil
	}
	t.Data = b.Data.String()
	t.compare()
	return b.Report(t)
}

// plain returns the search that workloads vary.
func (b *bench) plain() search { return search{l2, b.K, tags} }

func (b *bench) truth(s search) *truth {
	if b.truths[s] == nil {
		b.logf("finding the true neighbours")
		b.truths[s] = newTruth(b.Data, s)
	}
	return b.truths[s]
}

// ours returns the servers that are vorodb.
func (b *bench) ours() []*server {
	return slices.DeleteFunc(slices.Clone(b.servers), func(s *server) bool { return s.peer })
}
