package main

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// palette is Okabe and Ito's, with grey for its yellow.
var palette = []color.RGBA{
	{230, 159, 0, 255}, {86, 180, 233, 255}, {0, 158, 115, 255}, {213, 94, 0, 255},
	{0, 0, 0, 255}, {0, 114, 178, 255}, {204, 121, 167, 255}, {153, 153, 153, 255},
}

// render writes a PNG of two panels, each with the curves' height above least.
func render(w io.Writer, streaming, batch []curve, least float64) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	panels := []*plot.Plot{
		panel("Streaming: freshet train --optimizer", "passes over the rows", streaming, least, -6),
		panel("Batch: freshet solve --method", "iterations", batch, least, -10),
	}
	image := vgimg.NewWith(vgimg.UseWH(28*vg.Centimeter, 12*vg.Centimeter), vgimg.UseDPI(144))
	page := draw.New(image)
	const margin = 4 * vg.Millimeter
	tiles := draw.Tiles{Rows: 1, Cols: 2, PadX: 2 * margin, PadLeft: margin, PadRight: margin, PadTop: margin, PadBottom: margin}
	for i, p := range panels {
		p.Draw(tiles.At(page, i, 0))
	}
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}

// panel has logarithmic axes, and reaches down to a power of ten.
func panel(title, unit string, curves []curve, least, lowest float64) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, unit, "mean loss above the minimum"
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(decades), plot.TickerFunc(decades)
	p.Legend.Left, p.Legend.XOffs, p.Legend.Padding, p.Legend.TextStyle.Font.Size = true, 2*vg.Millimeter, 2, 10
	for i, c := range curves {
		line := &plotter.Line{LineStyle: draw.LineStyle{Color: palette[i%len(palette)], Width: 1.5}}
		for _, point := range c.points {
			line.XYs = append(line.XYs, plotter.XY{X: math.Log10(point.X), Y: math.Log10(max(point.Y-least, 1e-16))})
		}
		if c.name == "ftrl" || c.name == "nesterov" { // these lie on others
			line.Dashes = []vg.Length{4, 4}
		}
		p.Add(line)
		p.Legend.Add(c.name, line)
	}
	p.X.Min, p.Y.Min, p.Y.Max = p.X.Min-0.25, lowest, 0 // leaves room for the legend
	return p
}

func decades(low, high float64) (ticks []plot.Tick) {
	for power := math.Ceil(low); power <= high; power++ {
		ticks = append(ticks, plot.Tick{Value: power, Label: fmt.Sprint(math.Pow10(int(power)))})
	}
	return ticks
}
