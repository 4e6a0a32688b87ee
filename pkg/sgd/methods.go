package sgd

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// A stepper proposes a step from the point of its problem, whose gradient is set.
type stepper func(ctx context.Context, step []float64)

// newtonSteps proposes −H⁻¹·g, the way to the minimum of the second-order expansion.
func newtonSteps(p *problem, _ Solver) stepper {
	var b bowl
	gram := make(triangle, pairs(len(p.columns)))
	return func(ctx context.Context, step []float64) {
		b.reset(len(p.columns), p.width)
		for k := range p.width {
			for m := 0; m <= k && ctx.Err() == nil; m++ {
				p.curvature(p.perRow, k, m)
				p.gram(gram, p.perRow)
				for j := range p.columns {
					for l := range j + 1 {
						b.set(j, l, k, m, gram.at(j, l)/p.count)
					}
				}
			}
		}
		for j, l2 := range p.l2 {
			b.penalise(j, 0, l2)
		}
		copy(b.g, p.gradient)
		b.minimise(step)
	}
}

// lbfgsSteps proposes Newton's step with H⁻¹ estimated from the last few changes
// of the gradient.
func lbfgsSteps(p *problem, _ Solver) stepper {
	memory, started := optimize.LBFGS{Store: 10}, false
	return func(_ context.Context, step []float64) {
		at := &optimize.Location{X: p.weight, Gradient: p.gradient}
		if started {
			memory.NextDirection(at, step)
		}
		// A step along a straight stretch of the loss leaves the estimate singular.
		if !started || !finite(step...) || floats.Dot(step, p.gradient) >= 0 {
			memory.InitDirection(at, step)
			started = true
		}
	}
}

// gradientSteps proposes −α·g, followed by the proximal step of the L1 penalty.
// Unless α is fixed, it is one over the curvature that the last step met
// (Barzilai and Borwein, 1988).
func gradientSteps(p *problem, s Solver) stepper {
	alpha := 1.0
	var weight, gradient []float64 // of the last point
	return func(_ context.Context, step []float64) {
		var rise, change float64
		for i := range weight {
			dg := p.gradient[i] - gradient[i]
			rise, change = rise+dg*(p.weight[i]-weight[i]), change+dg*dg
		}
		if s.Step > 0 {
			alpha = s.Step
		} else if rise > 0 {
			alpha = rise / change
		}
		weight, gradient = append(weight[:0], p.weight...), append(gradient[:0], p.gradient...)
		for i, w := range p.weight {
			step[i] = proximal{threshold: alpha * p.l1[i/p.width]}.shrink(w-alpha*p.gradient[i]) - w
		}
	}
}

// coordinateSteps proposes what a few sweeps of coordinate descent make of the
// second-order expansion, with the L1 penalty kept exact. Sweeps after the first
// pass over the weights that are zero.
func coordinateSteps(p *problem, _ Solver) stepper {
	const sweeps = 8
	residual, h := make([]float64, len(p.weights)), make([]float64, len(p.weights))
	diagonal := make([]float64, len(p.columns))
	return func(_ context.Context, step []float64) {
		clear(step)
		for k := range p.width {
			p.slope(residual, k)
			p.curvature(h, k, k)
			if p.width > 1 { // classes move together, and twice its diagonal bounds softmax's curvature
				floats.Scale(2, h)
			}
			for sweep := range sweeps {
				for j, x := range p.columns {
					i := j*p.width + k
					w := p.weight[i] + step[i]
					if sweep > 0 && w == 0 {
						continue
					}
					g := x.dot(residual)/p.count + p.l2[j]*w
					if w == 0 && math.Abs(g) <= p.l1[j] {
						continue
					}
					if sweep == 0 {
						diagonal[j] = x.square(h)/p.count + p.l2[j]
					}
					if d := diagonal[j]; d > 0 {
						next := proximal{threshold: p.l1[j] / d}.shrink(w - g/d)
						x.addProduct(residual, h, next-w)
						step[i] = next - p.weight[i]
					}
				}
			}
		}
		if p.width > 1 {
			p.level(step)
		}
	}
}

// level adds to a step the shift of each feature's vector that makes its penalty
// least. No probability changes with it, so single weights would only creep there.
// The best shift is the median of the weights, where the penalty has corners, and
// of the minima of its pieces.
func (p *problem) level(step []float64) {
	var points []float64
	for j, l2 := range p.l2 {
		vector := step[j*p.width:][:p.width]
		points = append(points[:0], vector...)
		floats.Add(points, p.weight[j*p.width:][:p.width])
		width, mean := float64(p.width), floats.Sum(points)/float64(p.width)
		for below := range p.width + 1 {
			points = append(points, mean+p.l1[j]*(width-2*float64(below))/(width*max(l2, 1e-100)))
		}
		slices.Sort(points)
		shift := points[p.width]
		for k, w := range p.weight[j*p.width:][:p.width] {
			vector[k] = (w + vector[k] - shift) - w
		}
	}
}
