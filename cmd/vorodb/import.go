package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"vorodb/internal/picture"
	"vorodb/internal/transfer"
)

func init() { root.AddCommand(importCommand()) }

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE|FOLDER|URL --table NAME",
		Short: "Make an indexed table from a file of vectors, a folder of pictures or a pgvector table",
		Long: `Makes a table, loads it and indexes its vectors. If a row is bad, nothing is loaded.

FILE    .fvecs, .bvecs, .npy, .parquet, .csv, .tsv or .jsonl. Rows that have no id are numbered from 0.
FOLDER  JPEG, PNG and WebP pictures, for "vorodb similar". A second run adds only what is new.
URL     a postgres:// server with pgvector, whose table is copied.`,
		Example: `  vorodb import embeddings.npy --table docs --distance cosine
  vorodb import points.csv --table points --vector x..z
  vorodb import ~/Pictures --table photos
  vorodb import postgres://me@db.example.com/shop --table products`,
		Args: cobra.ExactArgs(1),
	}
	var table, from tableFlag
	var layout transfer.Layout
	target := transfer.Target{Method: "rpcl"}
	flags := cmd.Flags()
	flags.Var(&table, "table", "the table to make")
	flags.Var(&from, "from", "the table to copy from a URL (default: the one that --table names)")
	flags.BoolVar(&target.Replace, "replace", false, "drop the table if it exists")
	choiceFlag(cmd, &target.Method, "index", "the index method", "rpcl", "kmeans", "cl", "vptree", "vafile", "hnsw", "ivfflat", "none")
	choiceFlag(cmd, &target.Distance, "distance", "the distance to index (default: l2, or what a copied table has)", "l2", "cosine", "ip", "l1")
	flags.StringSliceVar(&layout.Vector, "vector", nil, "the `columns` that hold one dimension each, as x,y,z or first..last")
	flags.StringSliceVar(&layout.Skip, "skip", nil, "`columns` to leave out")
	flags.StringSliceVar(&layout.Text, "text", nil, "`columns` of a CSV or JSON Lines file to keep as text, though most cells are numbers")
	choiceFlag(cmd, &layout.Header, "header", "whether a CSV file names its columns, if that is unclear", "yes", "no")
	choiceFlag(cmd, &layout.Decimal, "decimal", "a CSV file's decimal mark, if that is unclear", ".", ",")
	cobra.CheckErr(cmd.MarkFlagRequired("table"))
	return asClient(cmd, func(conn *pgx.Conn, args []string) (err error) {
		target.Table, target.Log = table.Identifier, cmd.ErrOrStderr()
		var result transfer.Imported
		switch info, statErr := os.Stat(args[0]); {
		case strings.HasPrefix(args[0], "postgres://") || strings.HasPrefix(args[0], "postgresql://"):
			if from.Identifier == nil {
				from = table
			}
			result, err = transfer.ImportTable(cmd.Context(), conn, args[0], from.Identifier, layout.Skip, target)
		case statErr != nil:
			return statErr
		case info.IsDir():
			return importPictures(cmd, conn, args[0], target)
		default:
			result, err = transfer.Import(cmd.Context(), conn, args[0], layout, target)
		}
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Imported %d rows into %s (%s).\n", result.Rows, &table, strings.Join(result.Columns, ", "))
		}
		return err
	})
}

func importPictures(cmd *cobra.Command, conn *pgx.Conn, folder string, target transfer.Target) error {
	if target.Replace || target.Distance != "" {
		return errors.New("--replace and --distance do not apply to pictures; to start afresh, drop the table")
	}
	result, err := picture.Import(cmd.Context(), conn, folder, target.Table, target.Method, target.Log)
	for _, unread := range result.Unread {
		cmd.PrintErrln("not read:", unread)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Added %d pictures to %s; %d were there already, and %d could not be read.\n",
		result.Added, target.Table.Sanitize(), result.Known, len(result.Unread))
	if result.Added+result.Known == 0 {
		return errors.New("no picture could be read")
	}
	return nil
}
