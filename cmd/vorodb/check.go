package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"vorodb/internal/server"
)

func init() { root.AddCommand(checkCommand()) }

func checkCommand() *cobra.Command {
	var config server.Config
	config.SQL.Engine.CacheBytes = 256 << 20
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Verify a data folder",
		Long: `Read every page of a data folder, and verify that its indexes agree with their tables.
No server may have the folder open: to check a running server, check a backup of it.`,
		Example: "  vorodb check --data /srv/vorodb",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				config.Dir = args[0]
			}
			if config.Dir, err = dataDir(config.Dir); err != nil {
				return err
			}
			server.PaceCollector()
			if err := server.Check(cmd.Context(), config); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is sound\n", config.Dir)
			return nil
		},
	}
	cmd.Flags().StringVar(&config.Dir, "data", "", dataUsage)
	return cmd
}
