package sgd

import "math/rand/v2"

// What the models beyond linear have in common. They multiply weights together,
// so their weights cannot take on the label's units as a linear model's do:
// they are pure numbers, and the score is multiplied by Params.Unit.

// Changing the unit changes every prediction. So it follows the label's spread
// through the first rows, and after those only once it is far off.
const unitSettles, unitSlack = 256, 4

// settleUnit keeps h.Unit near the natural size of a score.
func (h *history) settleUnit(natural float64) {
	if h.Rows <= unitSettles || natural > h.Unit*unitSlack || natural < h.Unit/unitSlack {
		h.Unit = natural
	}
}

// scatter fills a vector evenly from ±spread. A longer vector begins alike.
func scatter(vector []float64, spread float64, seed uint64) {
	var random rand.PCG
	random.Seed(seed, seed)
	for i := range vector {
		vector[i] = spread * (float64(random.Uint64()>>11)/(1<<52) - 1)
	}
}

// tamest is far beyond any inner value of a sound model.
const tamest = 32

func wild(v float32) bool { return !(v*v <= tamest*tamest) }

// tame bounds an inner value on its way into a gradient, so that one wild input
// can neither overflow it nor drown a weight's history.
func tame(v float32) float32 {
	switch {
	case !wild(v):
		return v
	case v != v:
		return 0
	}
	return min(max(v, -tamest), tamest)
}
