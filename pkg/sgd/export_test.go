package sgd

// The constants that the float64 references share with the rules.
const (
	AveragedEpsilon = avgEpsilon
	AdagradEpsilon  = adagradEpsilon
	StepsPerTime    = stepsPerTime
)

// DerivativeUnit returns what a Gradient is divided by, for labels of a scale.
func DerivativeUnit(c Config, label Scale) float64 {
	_, derivative := c.loss().units(label)
	return derivative
}

// Skip lets so many steps of one row each go by, which touch nothing.
func (t *Table) Skip(steps float64) {
	t.history.Steps += steps
	t.history.Rows += steps
}
