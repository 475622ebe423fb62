package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vorodb/exec"
	"vorodb/internal/server"
	"vorodb/wire"
)

func init() { root.AddCommand(serveCommand()) }

func serveCommand() *cobra.Command {
	var config server.Config
	var certFile, keyFile string
	logFormat := "text"
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server until SIGINT or SIGTERM.

The user and the database are postgres. The password is VORODB_PASSWORD; without that,
a new data folder gets a random one, which is kept in its pgpass file.`,
		Example: `  vorodb serve --init examples.sql
  vorodb serve --data /srv/vorodb --cache 4GB --listen :5433 --tls-cert server.crt --tls-key server.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			config.Password, config.Output, config.Log = os.Getenv("VORODB_PASSWORD"), cmd.OutOrStdout(), logger(logFormat)
			if config.Dir, err = dataDir(config.Dir); err != nil {
				return err
			}
			if config.Wire.TLS, err = tlsConfig(certFile, keyFile); err != nil {
				return err
			}
			if config.Wire.MaxConnections < 1 {
				return errors.New("--max-connections must be at least 1")
			}
			server.PaceCollector()
			running, err := server.Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "vorodb is ready. Connect with:\n\n  %s\n\n", running.PsqlLine())
			return running.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Dir, "data", "", dataUsage)
	flags.StringVar(&config.Address, "listen", server.DefaultAddress, "listen at `HOST:PORT`")
	flags.Var(sizeFlag(&config.SQL.Engine.CacheBytes, 1<<30), "cache", "memory for cached pages, such as 256MB or 4GB")
	flags.StringVar(&config.Init, "init", "", "run the SQL in `FILE` if the data folder is new")
	flags.StringVar(&certFile, "tls-cert", "", "offer TLS with the PEM certificate chain in `FILE`")
	flags.StringVar(&keyFile, "tls-key", "", "the certificate's PEM private key `FILE`")
	flags.BoolVar(&config.Wire.AllowPlaintext, "allow-plaintext", false, "accept clients on other machines without TLS")
	flags.IntVar(&config.Wire.MaxConnections, "max-connections", wire.DefaultMaxConnections, "sessions at once")
	flags.Var(sizeFlag(&config.SQL.QueryMemory, exec.DefaultQueryMemory), "query-memory", "memory that one query may hold")
	flags.Var(sizeFlag(&config.SQL.TotalQueryMemory, exec.DefaultTotalQueryMemory), "total-query-memory", "memory that all queries together may hold")
	flags.DurationVar(&config.SQL.SlowQuery, "slow-query", time.Second, "log statements that take this long; 0 logs none")
	choiceFlag(cmd, &logFormat, "log-format", "how the log is written to standard error", "text", "json")
	flags.StringVar(&config.Metrics, "metrics", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

const dataUsage = "the data folder `DIR` (default: vorodb in the user's own data folder)"

// dataDir returns the absolute path of the data folder that --data names.
func dataDir(flag string) (string, error) {
	if flag == "" {
		return server.DefaultDataDir()
	}
	return filepath.Abs(flag)
}

func logger(format string) *slog.Logger {
	if format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, nil))
}

func tlsConfig(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true}, nil
}

// size is a flag's number of bytes. As in PostgreSQL, each unit is 1024 of the one before.
type size int64

var sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGT])(?:I?B)?$`)

func sizeFlag(bytes *int64, initial int64) *size {
	*bytes = initial
	return (*size)(bytes)
}

func (s *size) Type() string   { return "SIZE" }
func (s *size) String() string { return fmt.Sprintf("%gGB", float64(*s)/(1<<30)) }

func (s *size) Set(text string) error {
	m := sizeSyntax.FindStringSubmatch(strings.ToUpper(text))
	if m == nil {
		return errors.New("write a size with its unit, like 256MB or 4GB")
	}
	n, _ := strconv.ParseFloat(m[1], 64)
	if n = math.Ldexp(n, 10+10*strings.Index("KMGT", m[2])); n < 1<<20 || n > 1<<50 {
		return errors.New("a size must be between 1MB and 1024TB")
	}
	*s = size(n)
	return nil
}
