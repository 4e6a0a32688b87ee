package model

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/feature"
	"github.com/freshet/freshet/pkg/shard"
)

// A Listing is a model's weights by name, in the units of the input. A linear
// model's score is Intercept plus each feature's value times its Weights.
type Listing struct {
	Intercept []float64
	Features  []Feature // the most influential first
}

// A Feature is one line of a Listing.
type Feature struct {
	Name    string    // "#" and the key, if the name was not kept
	Weights []float64 // one, or one for each class

	Numeric bool    // a column, rather than a category or a word
	Absent  float64 // the value that an absent cell counts as

	// Influence is the most that a typical change in the feature moves a score.
	Influence float64
}

// Listing returns the model's weights by name.
func (m *Model) Listing() Listing {
	var names []shard.Name
	for _, s := range m.Shards {
		names = append(names, s.Names()...)
	}
	return m.Weights().List(m.Schema, names)
}

// List returns every numeric column, and every hashed feature whose weight is not zero.
func (w *Weights) List(schema feature.Schema, names []shard.Name) Listing {
	width := len(w.dense.Dense) / (1 + len(w.dense.Scales))
	l := Listing{Intercept: slices.Clone(w.dense.Dense[:width])}
	for k := range l.Intercept {
		l.Intercept[k] += w.dense.Offset
	}
	for j, scale := range w.dense.Scales[:min(len(w.dense.Scales), len(schema.Numbers))] {
		f := Feature{Name: schema.Numbers[j], Weights: make([]float64, width), Numeric: true, Absent: scale.Centre}
		for k, v := range w.dense.Dense[(1+j)*width:][:width] {
			if scale.Spread > 0 {
				f.Weights[k], f.Influence = v/scale.Spread, max(f.Influence, math.Abs(v))
				l.Intercept[k] -= f.Weights[k] * scale.Centre
			}
		}
		l.Features = append(l.Features, f)
	}

	named := make(map[uint32]string, len(names))
	for _, name := range names {
		named[name.Key] = name.Text
	}
	for _, p := range w.parts {
		for key, slot := range p.slots {
			f := Feature{Name: named[key], Weights: make([]float64, max(width, p.width))}
			for k, v := range p.vectors[int(slot)*p.width:][:p.width] {
				f.Weights[k], f.Influence = float64(v), max(f.Influence, math.Abs(float64(v)))
			}
			if f.Name == "" {
				f.Name = "#" + strconv.Itoa(int(key))
			}
			if f.Influence > 0 {
				l.Features = append(l.Features, f)
			}
		}
	}
	slices.SortFunc(l.Features, func(a, b Feature) int {
		return cmp.Or(cmp.Compare(b.Influence, a.Influence), cmp.Compare(a.Name, b.Name))
	})
	return l
}
