package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"vorodb/internal/bench"
)

func init() { root.AddCommand(benchCommand()) }

// benchFlags are the flags of the benchmarks that load data into servers.
type benchFlags struct {
	options               bench.Options
	urls                  []string
	base, query, generate string
	queries               int
}

func (f *benchFlags) register(flags *pflag.FlagSet, queries int) {
	flags.StringArrayVar(&f.urls, "url", []string{""}, "a server to measure; repeat it to compare several (default: the local one)")
	flags.Lookup("url").DefValue = "[]"
	flags.StringVar(&f.base, "base", "", "the .fvecs `file` of rows")
	flags.StringVar(&f.query, "query", "", "the .fvecs `file` of queries (default: NAME.query.fvecs beside NAME.base.fvecs)")
	flags.StringVar(&f.generate, "generate", "", "make data instead, as `SHAPE:ROWSxDIMENSIONS`; the shapes are "+strings.Join(bench.Shapes(), ", "))
	flags.IntVar(&f.queries, "queries", queries, "use at most this many queries")
	flags.IntVarP(&f.options.K, "limit", "k", 10, "rows asked of each search")
	flags.BoolVar(&f.options.Keep, "keep", false, "leave tables and indexes in the servers, and reuse those that an earlier run left")
	flags.StringVar(&f.options.Out, "out", ".", "the `folder` for plots and CSV files")
}

// resolve reads the data and finds the servers.
func (f *benchFlags) resolve(cmd *cobra.Command) (options bench.Options, err error) {
	options = f.options
	options.Log = cmd.ErrOrStderr()
	for _, url := range f.urls {
		config, err := clientConfig(url)
		if err != nil {
			return options, err
		}
		options.Servers = append(options.Servers, config)
	}
	switch {
	case (f.base == "") == (f.generate == ""):
		err = errors.New("give either --base or --generate")
	case f.queries < 1 || options.K < 1:
		err = errors.New("--queries and --limit must be at least 1")
	case f.generate != "":
		options.Data, err = bench.Generate(f.generate)
	default:
		options.Data, err = bench.ReadData(f.base, f.query)
	}
	if err == nil {
		options.Data.Queries = options.Data.Queries[:min(f.queries, len(options.Data.Queries))]
	}
	return options, err
}

func benchCommand() *cobra.Command {
	var f benchFlags
	var asJSON bool
	var workloads strings.Builder
	for _, w := range bench.Workloads {
		fmt.Fprintf(&workloads, "\n  %-12s %s", w.Name, w.About)
	}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure vorodb and PostgreSQL with pgvector side by side",
		Long: `Loads vectors into each server, builds its indexes, and times them in rounds that take turns.
pgvector's indexes get the lowest settings that reach recall 0.99. A ratio says how many times
better a row is than pgvector's best. Only tables named ` + bench.Prefix + `* are touched.

Workloads:` + workloads.String(),
		Example: `  vorodb bench --base texture.base.fvecs --url postgres://postgres@127.0.0.1:5433 --url postgres://postgres@127.0.0.1:54320
  vorodb bench --generate clustered:100000x64 --work search,filter --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := f.resolve(cmd)
			if err != nil {
				return err
			}
			options.Report = func(t *bench.Table) error { return t.Print(cmd.OutOrStdout()) }
			if asJSON {
				options.Report = func(t *bench.Table) error { return json.NewEncoder(cmd.OutOrStdout()).Encode(t) }
			}
			return bench.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	f.register(flags, 1000)
	flags.StringSliceVar(&f.options.Work, "work", []string{"search"}, "the workloads to run, or all")
	flags.IntVar(&f.options.Rounds, "rounds", 3, "timed rounds, after one to warm up")
	flags.DurationVar(&f.options.RoundTime, "round-time", time.Second, "slow work is repeated only as often as fits in this")
	flags.IntVar(&f.options.WriteRows, "write-rows", 50_000, "rows in the tables of the workloads writes and copy")
	flags.IntVar(&f.options.JoinRows, "analytic-rows", 1_000_000, "rows in the table of the workload analytic")
	flags.DurationVar(&f.options.Settle, "settle", 10*time.Second, "a table has settled when its size has been still for this long")
	flags.BoolVar(&asJSON, "json", false, "print each table as a line of JSON")
	cmd.AddCommand(partitionsCommand(), ioCommand(), feedbackCommand())
	return cmd
}
