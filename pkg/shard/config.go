package shard

import (
	"fmt"

	"github.com/freshet/freshet/pkg/sgd"
)

// Config is what all the shards of a model have in common.
type Config struct {
	Learning   sgd.Config
	Bits       int // of a key, from 8 to 30
	Shards     int // from 1 to 256
	Partitions int // of the stream, from 1 to 1,024

	// Staleness, if set, bounds the pushes of others between a pull and its
	// push. At 0 learning is synchronous.
	Staleness *int
}

const (
	minBits, maxBits = 8, 30
	maxShards        = 256
	maxPartitions    = 1024
)

// Validate returns an error that names the first setting that is out of range.
func (c Config) Validate() error {
	for _, s := range []struct {
		name             string
		value, low, high int
	}{
		{"bits", c.Bits, minBits, maxBits},
		{"shards", c.Shards, 1, maxShards},
		{"partitions", c.Partitions, 1, maxPartitions},
	} {
		if s.value < s.low || s.value > s.high {
			return fmt.Errorf("%s is %d: it must be from %d to %d", s.name, s.value, s.low, s.high)
		}
	}
	if c.Staleness != nil && *c.Staleness < 0 {
		return fmt.Errorf("staleness is %d: it must be at least 0", *c.Staleness)
	}
	return c.Learning.Validate()
}
