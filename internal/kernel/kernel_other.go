//go:build !amd64

package kernel

// AVX2 says whether the vector kernels are in use.
const AVX2 = false

func standardiseAVX2([]float32, *float64, []float64, *float64, int, float64) { panic("no AVX2") }
func mulVecAVX2(*float32, int, *float32, int, []float32)                     { panic("no AVX2") }
func addRowsAVX2([]float32, *float32, int, *float32, int)                    { panic("no AVX2") }
