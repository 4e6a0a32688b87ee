package model

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/freshet/freshet/internal/bulk"
	"github.com/freshet/freshet/pkg/sgd"
)

// Fingerprint returns a hash of all that predictions take from the weights. It
// is a sum over keys, so Apply keeps it up at a cost that follows the change,
// and it does not depend on the steps by which the weights were reached.
func (w *Weights) Fingerprint() uint64 {
	sum := w.sum
	for i := range w.parts {
		sum += w.parts[i].sum
	}
	return sum
}

// hashVector is 0 for a vector of zeros, which predicts as no vector does.
func hashVector(key uint32, vector []float32) (sum uint64) {
	for k, v := range vector {
		if v != 0 {
			sum += scramble(scramble(uint64(key)<<32|uint64(k)) + uint64(math.Float32bits(v)))
		}
	}
	return sum
}

func hashDense(p *sgd.Params) uint64 {
	values := []float64{float64(p.Columns), float64(p.Classes), p.Offset, p.Unit}
	for _, s := range p.Scales {
		values = append(values, s.Centre, s.Spread)
	}
	return xxhash.Sum64(bulk.Bytes(append(append(values, p.Dense...), p.Head...)))
}

// scramble is the finaliser of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
