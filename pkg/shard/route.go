package shard

import "github.com/cespare/xxhash/v2"

// Partition returns the partition of the rows that have key in their key column.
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
