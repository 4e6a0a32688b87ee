package sgd

import (
	"cmp"
	"math"
)

// averaged is the default rule: AdaGrad revised for delay (McMahan and Streeter,
// 2014), with momentum as the interpolated average of schedule-free SGD
// (Defazio et al., 2024). Heavy-ball momentum diverges on stale gradients;
// averaging gives its smoothing and cannot overshoot.
//
//	read:  w = (1−β)·z + β·a, and the mark S
//	step:  b = S − mark                        what others applied since the read
//	       r₀ = α/√(M+ε);  G += g² + 2gb;  M = max(M, G);  r = α/√(M+ε)
//	       z += −r·g + (r₀−r)·b;  S += g
//	       n += 1;  a += (z−a)·4/(n+3)
//
// It takes the batch's sum, and a key that a batch does not touch stands still.
// G, M and n fade with the half-life, so steps never shrink to nothing.
//
// Penalties enter as in FTRL-Proximal: z gathers the gradients alone, and is
// shrunk when read by the penalty of all the rows so far. That reaches the
// minimum of the stated objective without visiting untouched keys.
type averaged struct{ rate, momentum float64 }

func newAveraged(c Config) optimizer { return averaged{cmp.Or(c.Rate, 0.7), c.momentum(0.7)} }

// The floats of a cell.
const (
	avgZ = iota
	avgA
	avgG
	avgM
	avgS
	avgN
	avgTick
	avgStride
)

const (
	avgEpsilon = 0.1

	// avgLongest bounds n, so that the average still moves in float32.
	avgLongest = 1 << 15
)

func (averaged) stride() int { return avgStride }

// alpha divides the rate by the length of a row, so that a step changes a score
// by about as much whether a row has five features or five thousand.
func (o averaged) alpha(at *pace) float64 { return o.rate * at.unit / math.Sqrt(at.norm) }

func (o averaged) read(weights, marks []float64, c cells, at *pace) {
	for i := range weights {
		cell := (*[avgStride]float64)(c.state[i*avgStride:])
		z := cell[avgZ]
		if at.l1+at.l2 > 0 {
			z = o.penalty(cell, c.gain[i], at).shrink(z)
		}
		weights[i], marks[i] = (1-o.momentum)*z+o.momentum*cell[avgA], cell[avgS]
		if z == 0 && at.l1 > 0 {
			weights[i] = 0
		}
	}
}

func (o averaged) step(c cells, gradient, marks []float64, at *pace) {
	alpha := o.alpha(at)
	for i, g := range gradient {
		cell := (*[avgStride]float64)(c.state[i*avgStride:])
		if cell[avgTick] != at.tick {
			kept := at.kept(cell[avgTick])
			cell[avgG], cell[avgM], cell[avgN], cell[avgTick] = cell[avgG]*kept, cell[avgM]*kept, cell[avgN]*kept, at.tick
		}
		b := cell[avgS] - marks[i]
		r0 := alpha / math.Sqrt(cell[avgM]+avgEpsilon)
		cell[avgG] += g*g + 2*g*b
		cell[avgM] = max(cell[avgM], cell[avgG])
		r := alpha / math.Sqrt(cell[avgM]+avgEpsilon)
		z := cell[avgZ] - r*g + (r0-r)*b
		cell[avgZ] = z
		if at.l1+at.l2 > 0 && r0 > 0 {
			p := o.penalty(cell, c.gain[i], at)
			cell[avgZ] += (1 - r/r0) * (p.shrink(z) - z)
			z = p.shrink(cell[avgZ])
		}
		cell[avgS] += g
		cell[avgN] = min(cell[avgN]+1, avgLongest)
		cell[avgA] += (z - cell[avgA]) * 4 / (cell[avgN] + 3)
	}
}

func (o averaged) assign(c cells, weights []float64, at *pace) {
	for i, w := range weights {
		cell := (*[avgStride]float64)(c.state[i*avgStride:])
		p := o.penalty(cell, c.gain[i], at)
		z := p.shrink(cell[avgZ])
		if z == 0 && w == 0 {
			continue
		}
		lead := z - cell[avgA]
		cell[avgZ], cell[avgA] = p.unshrink(w+o.momentum*lead), w-(1-o.momentum)*lead
	}
}

func (o averaged) penalty(cell *[avgStride]float64, gain float64, at *pace) proximal {
	r := o.alpha(at) / math.Sqrt(cell[avgM]*at.kept(cell[avgTick])+avgEpsilon)
	return at.proximal(r*at.penalised, gain)
}

// A proximal is a step on the penalties alone, taken exactly: the w that
// minimises ½(w − z)² + threshold·|w| + ½·ridge·w².
type proximal struct{ threshold, ridge float64 }

// proximal returns the step for a weight whose rate, summed over rows, is size.
func (at *pace) proximal(size, gain float64) proximal {
	return proximal{size * at.l1 * gain, size * at.l2 * gain * gain}
}

func (p proximal) shrink(z float64) float64 { return (z - clamp(z, p.threshold)) / (1 + p.ridge) }

// unshrink returns a z that shrinks to w.
func (p proximal) unshrink(w float64) float64 {
	return clamp(w*(1+p.ridge)+math.Copysign(p.threshold, w), math.MaxFloat32)
}
