package sgd

import (
	"math"
	"slices"
)

// A Task is a kind of label.
type Task int

// The tasks. A class is given by its index, and 1 is the positive class of two.
const (
	Regression Task = iota
	Counting        // regression on labels that are not negative
	Binary
	Multiclass
)

// Classifies reports whether labels are classes.
func (t Task) Classifies() bool { return t == Binary || t == Multiclass }

// outputs returns the number of scores that a row gets.
func (t Task) outputs(classes int) int {
	if t == Multiclass {
		return max(classes, 1)
	}
	return 1
}

// A loss judges the scores z of a row against its label y.
type loss interface {
	task() Task

	// eval writes ∂loss/∂z to dz. The prediction is the expected label, which of
	// two classes is the chance of the second, or else the likeliest class.
	eval(dz, z []float64, y float64) (value, prediction float64)

	// link appends what z predicts: one number, or a probability for each class.
	link(dst, z []float64) []float64

	// constant appends the scores that best fit labels with no features to go by.
	constant(dst []float64, labels *Labels) []float64

	// units returns the natural sizes of a score and of its derivative, for
	// labels of that spread. Optimizers work in these, so no rate needs tuning
	// to the scale of the label.
	units(spread float64) (score, derivative float64)
}

var losses = map[string]func(Config) loss{
	"squared":  func(Config) loss { return squared{} },
	"logistic": func(Config) loss { return logistic{} },
	"softmax":  func(Config) loss { return softmax{} },
}

// squared is ½(z − y)².
type squared struct{}

func (squared) task() Task { return Regression }

func (squared) eval(dz, z []float64, y float64) (value, prediction float64) {
	dz[0] = z[0] - y
	return dz[0] * dz[0] / 2, z[0]
}

func (squared) link(dst, z []float64) []float64 { return append(dst, z[0]) }

func (squared) constant(dst []float64, labels *Labels) []float64 { return append(dst, labels.Mean) }

func (squared) units(spread float64) (score, derivative float64) { return spread, spread }

// logistic is log(1 + exp(−m)) for the margin m = ±z.
type logistic struct{}

func (logistic) task() Task { return Binary }

// eval uses max(−m, 0) + log(1 + exp(−|m|)). The plain form overflows below
// m = −710, and one confident mistake would make the running mean infinite for good.
func (logistic) eval(dz, z []float64, y float64) (value, prediction float64) {
	size := math.Abs(z[0])
	e := math.Exp(-size)
	p := 1 / (1 + e)
	if z[0] < 0 {
		p *= e
	}
	dz[0] = p - y
	return (size-(2*y-1)*z[0])/2 + math.Log1p(e), p
}

func (logistic) link(dst, z []float64) []float64 {
	return append(dst, 1/(1+math.Exp(z[0])), 1/(1+math.Exp(-z[0])))
}

func (logistic) constant(dst []float64, labels *Labels) []float64 {
	return append(dst, math.Log(labels.smoothed(1)/labels.smoothed(0)))
}

func (logistic) units(float64) (score, derivative float64) { return 1, 1 }

// softmax is log Σ exp(z) − z[y].
type softmax struct{}

func (softmax) task() Task { return Multiclass }

func (softmax) eval(dz, z []float64, y float64) (value, prediction float64) {
	best, sum := exponentiate(dz, z)
	dz[int(y)]--
	return math.Log(sum) + z[best] - z[int(y)], float64(best)
}

func (softmax) link(dst, z []float64) []float64 {
	dst = append(dst, z...)
	exponentiate(dst[len(dst)-len(z):], z)
	return dst
}

// exponentiate sets p to the softmax of z. It returns the index of the highest
// score and Σ exp(z − highest).
func exponentiate(p, z []float64) (best int, sum float64) {
	highest := slices.Max(z)
	for k, score := range z {
		p[k] = math.Exp(score - highest)
		sum += p[k]
	}
	for k := range z {
		p[k] /= sum
	}
	return max(slices.Index(z, highest), 0), sum
}

func (softmax) constant(dst []float64, labels *Labels) []float64 {
	for k := range labels.Classes {
		dst = append(dst, math.Log(labels.smoothed(k)))
	}
	return dst
}

func (softmax) units(float64) (score, derivative float64) { return 1, 1 }
