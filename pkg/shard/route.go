// Package shard divides a model among parameter servers and a stream among
// workers, and is the state machine of one part of a model.
//
// A [Shard] keeps, beside its weights, a cursor into each partition of the
// stream. It applies a push only if the push starts at that cursor, and saves
// both together, so every row counts once however messages are lost, repeated
// or reordered, and whichever snapshot it restarts from. It does no I/O and
// reads no clock.
package shard

import "github.com/cespare/xxhash/v2"

// Partition returns the partition of the rows whose key column has a value.
func Partition(key []byte, partitions int) int {
	return int(xxhash.Sum64(key) % uint64(partitions))
}

// Range returns the keys that a shard holds, from first up to but not including
// end. A key is a feature's hash mod 2^Bits whatever the number of shards, so
// that number changes no collision; and sorted keys divide by two searches.
//
// If the optimizer's keys cannot be divided, shard 0 has them all.
func (c Config) Range(shard int) (first, end uint32) {
	if !c.Learning.Divisible() {
		return uint32(min(shard, 1)) << c.Bits, 1 << c.Bits
	}
	edge := func(i int) uint32 { return uint32(uint64(i) << c.Bits / uint64(c.Shards)) }
	return edge(shard), edge(shard + 1)
}
