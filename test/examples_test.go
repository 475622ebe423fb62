package test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"vorodb/test/harness"
)

func TestExamplesUseTheIndex(t *testing.T) {
	tour, err := os.ReadFile("../examples.sql")
	if err != nil {
		t.Fatal(err)
	}
	results, err := harness.Start(t).Connect().PgConn().Exec(t.Context(), string(tour)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	for _, result := range results {
		for _, row := range result.Rows {
			output.WriteString(string(row[0]) + "\n")
		}
	}
	for _, want := range []string{
		`Index Scan using images_feat_idx on images .*actual`, `Clusters Read: [1-9]`, `Random IOs: [1-9]`,
		`(?m)^7\n20001$`, `Target Recall: 0.95`,
	} {
		if !regexp.MustCompile(want).MatchString(output.String()) {
			t.Errorf("nothing matches %q in:\n%s", want, output.String())
		}
	}
}
