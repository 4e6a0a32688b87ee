package sgd

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Config says what is learned and how. Only Loss is required.
//
// The objective is mean loss + L1·‖w‖₁ + ½·L2·‖w‖², with w in the units of the
// input and the intercept free.
type Config struct {
	Loss      string `json:"loss"`
	Optimizer string `json:"optimizer,omitempty"`

	Rate     float64  `json:"rate,omitempty"`      // 0 is the optimizer's own default
	Momentum *float64 `json:"momentum,omitempty"`  // nil is the optimizer's own default
	HalfLife float64  `json:"half_life,omitempty"` // in rows; 0 is the default

	L1          float64 `json:"l1,omitempty"`
	L2          float64 `json:"l2,omitempty"`
	NoIntercept bool    `json:"no_intercept,omitempty"`
	Seed        uint64  `json:"seed,omitempty"`
}

// Losses returns the names that Config.Loss accepts.
func Losses() []string { return slices.Sorted(maps.Keys(losses)) }

// Optimizers returns the names that Config.Optimizer accepts.
func Optimizers() []string { return slices.Sorted(maps.Keys(optimizers)) }

// Validate returns an error that names the first setting that is out of range.
func (c Config) Validate() error {
	if losses[c.Loss] == nil {
		return fmt.Errorf("unknown loss %q: the choices are %s", c.Loss, strings.Join(Losses(), ", "))
	}
	if optimizers[c.optimizerName()] == nil {
		return fmt.Errorf("unknown optimizer %q: the choices are %s", c.Optimizer, strings.Join(Optimizers(), ", "))
	}
	for _, s := range []struct {
		name         string
		value, below float64
	}{
		{"rate", c.Rate, 1e6},
		{"momentum", c.momentum(0), 1},
		{"half-life", c.HalfLife, math.Inf(1)},
		{"l1", c.L1, 1e30},
		{"l2", c.L2, 1e30},
	} {
		if !(s.value >= 0 && s.value < s.below) {
			return fmt.Errorf("%s is %g: it must be at least 0 and below %g", s.name, s.value, s.below)
		}
	}
	return nil
}

// Task returns the kind of label that c's loss takes. c must be valid.
func (c Config) Task() Task { return c.loss().task() }

func (c Config) loss() loss { return losses[c.Loss](c) }

func (c Config) optimizerName() string { return cmp.Or(c.Optimizer, defaultOptimizer) }

func (c Config) optimizer() optimizer { return optimizers[c.optimizerName()](c) }

func (c Config) architecture() architecture { return &linear{} }

func (c Config) momentum(otherwise float64) float64 {
	if c.Momentum == nil {
		return otherwise
	}
	return *c.Momentum
}
