package main

import (
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"vorodb/internal/transfer"
)

func init() { root.AddCommand(exportCommand()) }

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE --table NAME|--query SQL",
		Short: "Write a table or a query's rows to a file",
		Long: `Writes rows in the format that the file's name says. Parquet, CSV, TSV and JSON Lines hold every column.
The formats .fvecs, .bvecs and .npy hold only the vectors. A table is written in order of id.`,
		Example: `  vorodb export docs.parquet --table docs
  vorodb export recent.npy --query 'SELECT feat FROM docs WHERE id >= 9000 ORDER BY id'`,
		Args: cobra.ExactArgs(1),
	}
	var table tableFlag
	cmd.Flags().Var(&table, "table", "the table to write")
	query := cmd.Flags().String("query", "", "the query whose rows to write")
	replace := cmd.Flags().Bool("replace", false, "write over the file if it exists")
	cmd.MarkFlagsOneRequired("table", "query")
	cmd.MarkFlagsMutuallyExclusive("table", "query")
	return asClient(cmd, func(conn *pgx.Conn, args []string) (err error) {
		if table.Identifier != nil {
			if *query, err = transfer.TableQuery(cmd.Context(), conn, table.Identifier); err != nil {
				return err
			}
		}
		rows, err := transfer.Export(cmd.Context(), conn, *query, args[0], *replace, cmd.ErrOrStderr())
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %d rows to %s.\n", rows, args[0])
		}
		return err
	})
}
