package main

import (
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"vorodb/internal/server"
)

func init() { root.AddCommand(backupCommand()) }

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy a running server's data to a new folder",
		Long: `Copy all databases and roles, as of one moment, from a running server to a new folder on this machine.
It connects as a superuser. To restore, run vorodb serve --data DIR.`,
		Example: `  vorodb backup /backups/monday
  vorodb backup /backups/monday --url 'postgres://postgres@db.example.com:5433/postgres?sslmode=verify-full'`,
		Args: cobra.ExactArgs(1),
	}
	return asClient(cmd, func(conn *pgx.Conn, args []string) error {
		bytes, err := server.Backup(cmd.Context(), &conn.Config().Config, args[0])
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "copied %.1f MB to %s\n", float64(bytes)/(1<<20), args[0])
		}
		return err
	})
}
