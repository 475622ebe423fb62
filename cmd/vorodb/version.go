package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by scripts/release. Other builds report what the Go command recorded.
var release string

func init() {
	root.Version = release
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "vorodb %s %s %s/%s\n", root.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
}
