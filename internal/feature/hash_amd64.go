//go:build !purego

package feature

import "golang.org/x/sys/cpu"

// XXH64 is mostly 64-bit multiplications, which AVX2 does not have.
var hasAVX512 = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasBMI2

func shortKeys(keys []uint32, text []byte, before, after []int32, seeds []uint64, mask uint32) (doubtful uint64) {
	if n := len(keys); hasAVX512 && n >= 3 {
		return shortKeysAVX512(keys, text, before[:n], after[:n], seeds[:n], mask)
	}
	return shortKeysGo(keys, text, before, after, seeds, mask)
}

// shortKeysAVX512 is shortKeysGo for one cell or more, with format.Slack bytes
// of text after each.
//
//go:noescape
func shortKeysAVX512(keys []uint32, text []byte, before, after []int32, seeds []uint64, mask uint32) (doubtful uint64)
