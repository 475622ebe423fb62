// Vorodb is a PostgreSQL-compatible server for exact similarity search, and its client tools.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// root is the command that each subcommand's file adds itself to.
var root = &cobra.Command{
	Use:           "vorodb",
	Short:         "Exact similarity search over the PostgreSQL protocol",
	SilenceUsage:  true,
	SilenceErrors: true,
}

func main() {
	// The first signal ends the command's context, and a second one the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "vorodb:", err)
		os.Exit(1)
	}
}
