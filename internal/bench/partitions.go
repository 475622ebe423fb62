package bench

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"vorodb/indexes/partition"
	"vorodb/indexes/points"
)

// The design of Lau and King's experiment.
const (
	studyPoints    = 2560
	studyDeviation = 0.1
)

var (
	studyGaussians = []int{2, 4, 8, 16, 32}
	studyClusters  = []int{4, 8, 16, 32}
	studyMethods   = []string{"vptree", "kmeans", "cl", "rpcl"}
)

// The study's figures: a row for each number of Gaussians, and in it, for each number of clusters, one for each method.
var (
	publishedRecall = [5][16]float64{
		{.50, .67, .54, .54, .25, .58, .26, .25, .13, .52, .19, .13, .06, .51, .17, .11},
		{.95, .96, .95, .96, .48, .65, .48, .49, .24, .45, .22, .25, .12, .20, .16, .13},
		{.80, .96, .81, .90, .49, .84, .80, .80, .29, .61, .51, .41, .16, .34, .30, .23},
		{.59, .78, .78, .78, .50, .85, .71, .81, .36, .71, .58, .61, .20, .37, .42, .37},
		{.78, .77, .79, .81, .58, .79, .65, .73, .44, .55, .50, .58, .30, .45, .38, .38},
	}
	publishedPrecision = [5][16]float64{
		{1, 1, 1, 1, 1, 1, .99, 1, 1, 1, 1, 1, 1, 1, 1, 1},
		{.38, .58, .57, .60, .56, .60, .65, .63, .66, .59, .68, .73, .75, .74, .74, .78},
		{.20, .24, .23, .23, .26, .35, .36, .38, .44, .44, .49, .53, .60, .56, .55, .62},
		{.11, .12, .12, .12, .16, .21, .18, .20, .21, .30, .22, .28, .32, .41, .27, .35},
		{.05, .06, .06, .06, .08, .10, .08, .09, .11, .13, .11, .12, .16, .16, .15, .17},
	}
)

// Partitions repeats Lau and King's experiment. It prints its tables beside theirs, and writes
// partitions.csv and partitions.png into the folder out.
func Partitions(ctx context.Context, trials int, out string, w io.Writer) error {
	if trials < 1 {
		return fmt.Errorf("%d trials are too few", trials)
	}
	var recall, precision, milliseconds [5][16]float64
	for g, gaussians := range studyGaussians {
		for trial := range trials {
			data := gaussianMixture(gaussians, trial)
			for cell := range recall[g] {
				clusters, method := studyCell(cell)
				start := time.Now()
				labels, err := partition.Study(ctx, method, data, clusters, trial+1)
				if err != nil {
					return err
				}
				milliseconds[g][cell] += time.Since(start).Seconds() * 1000 / float64(trials)
				r, p := retrieval(labels, gaussians, clusters)
				recall[g][cell] += r / float64(trials)
				precision[g][cell] += p / float64(trials)
			}
		}
	}
	measures := []studyMeasure{
		{"recall", recall, &publishedRecall}, {"precision", precision, &publishedPrecision}, {"milliseconds", milliseconds, nil},
	}
	for _, m := range measures {
		if err := m.print(w); err != nil {
			return err
		}
	}
	if err := writeCSV(filepath.Join(out, "partitions.csv"), studyRecords(measures)); err != nil {
		return err
	}
	return save(filepath.Join(out, "partitions.png"), [][]chart{measures[0].charts(), measures[1].charts(), measures[2].charts()})
}

func studyCell(cell int) (clusters int, method string) {
	return studyClusters[cell/len(studyMethods)], studyMethods[cell%len(studyMethods)]
}

// gaussianMixture draws means in the unit cube, and points around them. Point i comes from Gaussian i mod gaussians.
func gaussianMixture(gaussians, trial int) points.Set {
	r := rand.New(rand.NewPCG(uint64(gaussians), uint64(trial)))
	means, data := make([]float64, 3*gaussians), points.Make(studyPoints, 3)
	for i := range means {
		means[i] = r.Float64()
	}
	for i := range data.Data {
		data.Data[i] = float32(means[i%len(means)] + studyDeviation*r.NormFloat64())
	}
	return data
}

// retrieval pairs each Gaussian with the cluster that holds most of its points, and returns the pairs' mean recall and precision.
func retrieval(labels []int, gaussians, clusters int) (recall, precision float64) {
	overlaps, sizes := make([]float64, gaussians*clusters), make([]float64, clusters)
	for i, label := range labels {
		overlaps[i%gaussians*clusters+label]++
		sizes[label]++
	}
	for overlap := range slices.Chunk(overlaps, clusters) {
		best := floats.MaxIdx(overlap)
		recall += overlap[best] / floats.Sum(overlap) / float64(gaussians)
		precision += overlap[best] / sizes[best] / float64(gaussians)
	}
	return recall, precision
}

// studyMeasure is one of the experiment's tables.
type studyMeasure struct {
	name      string
	ours      [5][16]float64
	published *[5][16]float64
}

func (m studyMeasure) print(w io.Writer) error {
	lines := [][]string{{"Gaussians", ""}}
	for _, clusters := range studyClusters {
		lines[0] = append(lines[0], fmt.Sprintf("%d clusters", clusters))
	}
	add := func(gaussians, origin string, figures [16]float64) {
		line := []string{gaussians, origin}
		for methods := range slices.Chunk(figures[:], len(studyMethods)) {
			line = append(line, strings.Trim(fmt.Sprintf("%.2f", methods), "[]")+" ")
		}
		lines = append(lines, line)
	}
	for g, gaussians := range studyGaussians {
		if add(strconv.Itoa(gaussians), "here", m.ours[g]); m.published != nil {
			add("", "published", m.published[g])
		}
	}
	return printGrid(w, m.name+", as "+strings.Join(studyMethods, " / "), lines)
}

func (m studyMeasure) charts() (charts []chart) {
	for g, gaussians := range studyGaussians {
		c := chart{
			title: fmt.Sprintf("%d Gaussians", gaussians), x: "clusters", logX: true, xTicks: studyClusters,
			y: m.name, logY: m.published == nil, shares: m.published != nil,
		}
		for cell, value := range m.ours[g] {
			clusters, method := studyCell(cell)
			c.add(method, float64(clusters), value)
		}
		charts = append(charts, c)
	}
	return charts
}

func studyRecords(measures []studyMeasure) [][]string {
	records := [][]string{{"measure", "gaussians", "clusters", "method", "value", "published"}}
	for _, m := range measures {
		for g, gaussians := range studyGaussians {
			for cell, value := range m.ours[g] {
				clusters, method := studyCell(cell)
				published := ""
				if m.published != nil {
					published = fmt.Sprint(m.published[g][cell])
				}
				records = append(records, []string{m.name, strconv.Itoa(gaussians), strconv.Itoa(clusters), method, fmt.Sprintf("%.4f", value), published})
			}
		}
	}
	return records
}
