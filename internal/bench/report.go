package bench

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// Table compares ways of doing one piece of work.
type Table struct {
	Data  string `json:"data"`
	Title string `json:"title"`
	Rows  []Row  `json:"rows"`

	cost func(Row) float64 // what ratios compare, if not the mean time or the size
}

// Row is one way's figures. Times are in seconds, and zero stands for what was not measured.
type Row struct {
	Server    string  `json:"server"`
	Method    string  `json:"method"`
	Count     int     `json:"operations,omitzero"` // in a round
	Mean      float64 `json:"mean,omitzero"`       // of the median round
	Median    float64 `json:"median,omitzero"`
	P99       float64 `json:"p99,omitzero"`
	PerSecond float64 `json:"per_second,omitzero"`
	Recall    *Recall `json:"recall,omitzero"`
	Bytes     int64   `json:"bytes,omitzero"`
	Rival     bool    `json:"rival,omitzero"`
	Ratio     float64 `json:"ratio,omitzero"` // how many times better than the best rival
}

// Recall is the share of the true neighbours that were found, over the queries of a round.
type Recall struct {
	Mean  float64 `json:"mean"`
	Worst float64 `json:"worst"`
}

func (t *Table) compare() {
	cost := t.cost
	if cost == nil {
		cost = func(r Row) float64 { return r.Mean + float64(r.Bytes) }
	}
	best := math.Inf(1)
	for _, row := range t.Rows {
		if row.Rival && cost(row) > 0 {
			best = min(best, cost(row))
		}
	}
	for i, row := range t.Rows {
		if cost(row) > 0 && !math.IsInf(best, 1) {
			t.Rows[i].Ratio = best / cost(row)
		}
	}
}

// columns are the printed figures. A column is left out if none of its cells is set.
var columns = []struct {
	title string
	cell  func(Row) string
}{
	{"server", func(r Row) string { return r.Server }},
	{"method", func(r Row) string { return r.Method }},
	{"mean", func(r Row) string {
		if r.Mean == 0 && r.Bytes == 0 {
			return "not measured"
		}
		return duration(r.Mean)
	}},
	{"median", func(r Row) string { return duration(r.Median) }},
	{"p99", func(r Row) string { return duration(r.P99) }},
	{"a second", func(r Row) string { return figure(r.PerSecond, "") }},
	{"recall (worst)", func(r Row) string {
		if r.Recall == nil {
			return ""
		}
		return fmt.Sprintf("%.4f (%.2f)", r.Recall.Mean, r.Recall.Worst)
	}},
	{"size", func(r Row) string {
		if r.Bytes == 0 {
			return ""
		}
		return humanize.Bytes(uint64(r.Bytes))
	}},
	{"runs", func(r Row) string { return figure(float64(r.Count), "") }},
	{"ratio", func(r Row) string { return figure(r.Ratio, "x") }},
}

// figure prints at least three significant digits, and nothing for zero.
func figure(x float64, unit string) string {
	switch {
	case x == 0:
		return ""
	case x >= 100:
		return fmt.Sprintf("%.0f%s", x, unit)
	}
	return fmt.Sprintf("%.3g%s", x, unit)
}

func duration(seconds float64) string {
	switch {
	case seconds < 1e-3:
		return figure(seconds*1e6, " µs")
	case seconds < 1:
		return figure(seconds*1e3, " ms")
	}
	return figure(seconds, " s")
}

// Print writes the table as aligned text.
func (t *Table) Print(w io.Writer) error {
	lines := make([][]string, len(t.Rows)+1)
	for _, column := range columns {
		if slices.ContainsFunc(t.Rows, func(r Row) bool { return column.cell(r) != "" }) {
			lines[0] = append(lines[0], column.title)
			for i, row := range t.Rows {
				lines[i+1] = append(lines[i+1], column.cell(row))
			}
		}
	}
	return printGrid(w, t.Data+": "+t.Title, lines)
}

func printGrid(w io.Writer, title string, lines [][]string) error {
	fmt.Fprintf(w, "\n%s\n", title)
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		fmt.Fprintf(aligned, "  %s\n", strings.Join(cells, "\t"))
	}
	return aligned.Flush()
}

func writeCSV(path string, records [][]string) error {
	return writeFile(path, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(records) })
}
