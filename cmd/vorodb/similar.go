package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"vorodb/internal/picture"
)

func init() { root.AddCommand(similarCommand()) }

func similarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "similar PHOTO --table NAME",
		Short: "Find the imported pictures that look most like one",
		Example: `  vorodb similar beach.jpg --table photos --html similar.html
  vorodb similar beach.jpg --table photos --like dunes.jpg --like coast.jpg`,
		Args: cobra.ExactArgs(1),
	}
	var table tableFlag
	cmd.Flags().Var(&table, "table", `the table that "vorodb import" made from a folder`)
	limit := cmd.Flags().Uint16P("limit", "k", 10, "how many pictures to find")
	liked := cmd.Flags().StringArray("like", nil, "another good example, at this `path`, to refine the search; may be repeated")
	html := cmd.Flags().String("html", "", "also write a page of thumbnails to this `file`")
	cobra.CheckErr(cmd.MarkFlagRequired("table"))
	return asClient(cmd, func(conn *pgx.Conn, args []string) error {
		examples := append([]string{args[0]}, *liked...)
		matches, err := picture.Similar(cmd.Context(), conn, table.Identifier, examples, int(*limit))
		for _, m := range matches {
			if strings.ContainsFunc(m.Path, unicode.IsControl) {
				m.Path = strconv.Quote(m.Path) // a terminal would obey it
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%.4f\t%s\n", m.Distance, m.Path)
		}
		if err != nil || *html == "" {
			return err
		}
		var page bytes.Buffer
		if err := picture.WriteSheet(cmd.Context(), &page, examples, matches); err != nil {
			return err
		}
		return os.WriteFile(*html, page.Bytes(), 0o666)
	})
}
