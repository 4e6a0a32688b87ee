package feature

import "testing"

func FuzzSampleFastPathAgrees(f *testing.F) {
	for _, cell := range []string{"", ".", "007", "5.", ".5", "1.2.3", "1.234", "12e4", " 1", "-1", "/", ":"} {
		f.Add("123", cell, false)
		f.Add(cell, "123", true)
	}
	f.Fuzz(func(t *testing.T, first, second string, decimalComma bool) {
		var fast, slow Sample
		for _, cell := range []string{first, second} {
			fast.Add([]byte(cell), decimalComma)
			slow.addAny([]byte(cell), decimalComma)
		}
		if fast != slow {
			t.Errorf("got %+v, want %+v", fast, slow)
		}
	})
}
