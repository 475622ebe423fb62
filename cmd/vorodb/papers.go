package main

import (
	"github.com/spf13/cobra"

	"vorodb/internal/bench"
)

func partitionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "partitions",
		Short:   "Repeat Lau and King's comparison of four partitioning methods",
		Long:    "Partitions mixtures of Gaussians, and prints recall, precision and time beside the published figures. It needs no server.",
		Example: "  vorodb bench partitions --out results",
		Args:    cobra.NoArgs,
	}
	trials := cmd.Flags().Int("trials", 20, "trials to take the mean of")
	out := cmd.Flags().String("out", ".", "the `folder` for partitions.csv and partitions.png")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return bench.Partitions(cmd.Context(), *trials, *out, cmd.OutOrStdout())
	}
	return cmd
}

func ioCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:     "io",
		Short:   "Repeat Ramaswamy and Rose's count of IOs for cluster bounds and the VA-File",
		Long:    "Builds each index in turn, and reads its costs from EXPLAIN ANALYZE. Writes io.csv and io.png.",
		Example: "  vorodb bench io --base texture.base.fvecs --out results",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := f.resolve(cmd)
			if err != nil {
				return err
			}
			return bench.IO(cmd.Context(), options, cmd.OutOrStdout())
		},
	}
	f.register(cmd.Flags(), 200)
	return cmd
}

func feedbackCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:     "feedback",
		Short:   "Measure relevance feedback on labelled vectors",
		Example: "  vorodb bench feedback --base fashion.base.fvecs --labels fashion-labels.base.fvecs",
		Args:    cobra.NoArgs,
	}
	f.register(cmd.Flags(), 200)
	path := cmd.Flags().String("labels", "", "NAME.base.fvecs, a `file` of each row's class, with the queries' in NAME.query.fvecs")
	cobra.CheckErr(cmd.MarkFlagRequired("labels"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := f.resolve(cmd)
		if err != nil {
			return err
		}
		labels, err := bench.ReadData(*path, "")
		if err != nil {
			return err
		}
		return bench.Feedback(cmd.Context(), options, labels, cmd.OutOrStdout())
	}
	return cmd
}
