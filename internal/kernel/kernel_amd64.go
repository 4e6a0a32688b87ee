package kernel

import "golang.org/x/sys/cpu"

// AVX2 says whether the vector kernels are in use. GODEBUG=cpu.avx2=off turns them off.
var AVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func standardiseAVX2(dst []float32, src *float64, centre []float64, gain *float64, columns int, limit float64)

//go:noescape
func mulVecAVX2(dst *float32, step int, a *float32, rows int, w []float32)

//go:noescape
func addRowsAVX2(dst []float32, a *float32, rows int, c *float32, step int)
