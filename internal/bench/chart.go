package bench

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// chart is a plot of named lines.
type chart struct {
	title, x, y string
	logX, logY  bool
	xTicks      []int // if not the usual ones
	shares      bool  // y runs from 0 to 1
	names       []string
	lines       []plotter.XYs
}

// add extends the named line to a point. One that a logarithmic axis has no place for is left out.
func (c *chart) add(name string, x, y float64) {
	if c.logX && x <= 0 || c.logY && y <= 0 {
		return
	}
	i := slices.Index(c.names, name)
	if i < 0 {
		i = len(c.names)
		c.names, c.lines = append(c.names, name), append(c.lines, nil)
	}
	c.lines[i] = append(c.lines[i], plotter.XY{X: x, Y: y})
}

// plot draws the lines, and returns their legend beside them.
func (c *chart) plot() (*plot.Plot, plot.Legend, error) {
	p, legend := plot.New(), plot.NewLegend()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = c.title, c.x, c.y
	p.Add(plotter.NewGrid())
	for i, points := range c.lines {
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, legend, err
		}
		line.Color = plotutil.DarkColors[i%len(plotutil.DarkColors)]
		marks.Color, marks.Shape = line.Color, plotutil.Shape(i)
		p.Add(line, marks)
		legend.Add(c.names[i], line, marks)
	}
	if c.shares {
		p.Y.Min, p.Y.Max = 0, 1
	}
	if len(c.lines) > 0 {
		scale(&p.X, c.logX)
		scale(&p.Y, c.logY)
	}
	if c.xTicks != nil {
		var ticks plot.ConstantTicks
		for _, x := range c.xTicks {
			ticks = append(ticks, plot.Tick{Value: float64(x), Label: strconv.Itoa(x)})
		}
		p.X.Tick.Marker = ticks
	}
	return p, legend, nil
}

// scale makes an axis logarithmic if asked, with ticks at 1, 2 and 5 times each power of ten.
func scale(axis *plot.Axis, logarithmic bool) {
	if !logarithmic {
		return
	}
	axis.Scale, axis.Min, axis.Max = plot.LogScale{}, axis.Min/1.2, axis.Max*1.2
	axis.Tick.Marker = plot.TickerFunc(func(low, high float64) (ticks []plot.Tick) {
		steps := []float64{1, 2, 5}
		if high/low > 100 {
			steps = steps[:1]
		}
		for power := -6; power <= 9; power++ {
			for _, step := range steps {
				if value := step * math.Pow10(power); low <= value && value <= high {
					ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', max(-power, 0), 64)})
				}
			}
		}
		return ticks
	})
}

// save draws rows of charts into a PNG file, with the legend of the first at their right.
func save(path string, charts [][]chart) error {
	const legendWidth = 4 * vg.Centimeter
	tiles := draw.Tiles{Rows: len(charts), Cols: len(charts[0]), PadX: 12, PadY: 12, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: legendWidth}
	side := 18 * vg.Centimeter / vg.Length(math.Sqrt(float64(tiles.Cols)))
	image := vgimg.New(side*vg.Length(tiles.Cols)+legendWidth, 0.8*side*vg.Length(tiles.Rows))
	canvas := draw.New(image)
	for i, row := range charts {
		for j, c := range row {
			p, legend, err := c.plot()
			if err != nil {
				return err
			}
			p.Draw(tiles.At(canvas, j, i))
			if i+j == 0 {
				legend.Top, legend.XOffs, legend.YOffs = true, -6, -24
				legend.Draw(canvas)
			}
		}
	}
	return writeFile(path, func(w io.Writer) error {
		_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
		return err
	})
}

// writeFile makes the file at path, and its folder, from what write produces.
func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
