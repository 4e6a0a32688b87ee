package worker

import (
	"math/bits"

	"github.com/freshet/freshet/internal/bulk"
)

// A keySet finds the distinct keys of a batch. It sets a bit for each, reads the
// bits off in order, and finds a key's place by counting the bits before it.
// Unlike a hash table that takes no branch on the data, and the keys come out
// sorted: ready to divide among shards, to pack, and to walk a table forwards.
type keySet struct {
	present []uint64 // a bit for each key
	used    []uint64 // a bit for each word of present that is not zero
	before  []uint32 // for each word in use, the number of keys in earlier ones
}

func newKeySet(keyBits int) keySet {
	words := 1 << keyBits / 64
	return keySet{bulk.Large[uint64](words), make([]uint64, (words+63)/64), bulk.Large[uint32](words)}
}

// index returns the distinct keys in ascending order, in the memory of dst, and
// replaces each of keys by its place among them.
func (s *keySet) index(dst, keys []uint32) []uint32 {
	present, used, before := s.present, s.used, s.before
	for _, key := range keys {
		present[key>>6] |= 1 << (key & 63)
		used[key>>12] |= 1 << (key >> 6 & 63)
	}
	dst, n := bulk.Resize(dst, len(keys)), uint32(0)
	for i, words := range used {
		for ; words != 0; words &= words - 1 {
			w := uint32(i<<6 + bits.TrailingZeros64(words))
			before[w] = n
			for word := present[w]; word != 0; word &= word - 1 {
				dst[n] = w<<6 + uint32(bits.TrailingZeros64(word))
				n++
			}
		}
	}
	for i, key := range keys {
		keys[i] = before[key>>6] + uint32(bits.OnesCount64(present[key>>6]&(1<<(key&63)-1)))
	}
	for _, key := range dst[:n] {
		present[key>>6], used[key>>12] = 0, 0
	}
	return dst[:n]
}
