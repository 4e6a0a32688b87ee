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
		panel("passes of freshet train --optimizer", streaming, least, 1e-6),
		panel("iterations of freshet solve --method", batch, least, 1e-10),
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

func panel(title string, curves []curve, least, floor float64) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = title, "mean loss above the minimum"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: 3}
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decades)
	p.Legend.Left, p.Legend.XOffs, p.Legend.TextStyle.Font.Size = true, 2*vg.Millimeter, 10
	p.Legend.Padding = 2
	for i, c := range curves {
		line := &plotter.Line{LineStyle: draw.LineStyle{Color: palette[i%len(palette)], Width: 1.5}}
		for _, point := range c.points {
			line.XYs = append(line.XYs, plotter.XY{X: point.X, Y: max(point.Y-least, floor/100)})
		}
		if c.name == "ftrl" || c.name == "nesterov" { // these lie on others
			line.Dashes = []vg.Length{4, 4}
		}
		p.Add(line)
		p.Legend.Add(c.name, line)
	}
	p.X.Min, p.Y.Min, p.Y.Max = p.X.Min*0.6, floor, 1 // leaves room for the legend
	return p
}

func decades(low, high float64) (ticks []plot.Tick) {
	for power := int(math.Round(math.Log10(low))); math.Pow10(power) <= high; power++ {
		ticks = append(ticks, plot.Tick{Value: math.Pow10(power), Label: fmt.Sprint("1e", power)})
	}
	return ticks
}
