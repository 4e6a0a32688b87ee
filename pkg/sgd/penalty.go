package sgd

// The textbook rules follow each step on the loss with a proximal step on the
// penalties. Those are due on every weight at every step, but a step visits only
// the keys of its batch. So a weight notes when it last paid, and what it has
// missed since is taken as one proximal step, at the present rate, when it is
// next read or stepped.

// A debtor is the first floats of a cell: a weight, and the time until which it
// has paid. A float32 counts only to 2²⁴, so the time wraps there, into laps.
type debtor [debtorFloats]float64

const (
	debtorFloats = 3
	lap          = 1 << 24
)

// weight returns the weight at a time, in steps or rows, where rate is the size
// of the proximal step for one of them.
func (d *debtor) weight(now, rate, gain float64, at *pace) float64 {
	if at.l1+at.l2 == 0 {
		return d[0]
	}
	return at.proximal(rate*(now-d[1]*lap-d[2]), gain).shrink(d[0])
}

// set makes w the weight, with nothing owing at a time.
func (d *debtor) set(w, now float64) {
	d[0], d[1], d[2] = w, float64(uint64(now)/lap), float64(uint64(now)%lap)
}

// setAll is set for a run of cells.
func setAll(c cells, stride int, weights []float64, now float64) {
	for i, w := range weights {
		(*debtor)(c.state[i*stride:]).set(w, now)
	}
}

// stepsBefore and rowsBefore are the time before the gradient in hand, if any.
func (at *pace) stepsBefore() float64 { return at.steps - min(at.rows, 1) }
func (at *pace) rowsBefore() float64  { return at.seen - at.rows }
