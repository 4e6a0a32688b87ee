package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"freshet": main}) }

// TestScripts runs the commands as a person would, on the cases in testdata.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"replace": replace, "utf16": utf16, "rows": rows},
	})
}

// replace FROM TO OLD NEW... copies a file with each OLD changed to its NEW.
// They may hold Go's escapes.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	pairs := make([]string, len(args)-2)
	for i, arg := range args[2:] {
		var err error
		pairs[i], err = strconv.Unquote(`"` + arg + `"`)
		ts.Check(err)
	}
	write(ts, args[1], strings.NewReplacer(pairs...).Replace(ts.ReadFile(args[0])))
}

// utf16 FROM TO copies a file as Windows saves "Unicode text".
func utf16(ts *testscript.TestScript, _ bool, args []string) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ts.ReadFile(args[0]))
	ts.Check(err)
	write(ts, args[1], text)
}

// rows FILE HEADER N ROW LAST... writes a table of N rows, and then the LAST ones.
// In a ROW, # stands for its number and % for 0 and 1 by turns.
func rows(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[2])
	ts.Check(err)
	lines := []string{args[1]}
	for i := range n {
		lines = append(lines, strings.ReplaceAll(strings.ReplaceAll(args[3], "#", strconv.Itoa(i)), "%", strconv.Itoa(i%2)))
	}
	write(ts, args[0], strings.Join(append(lines, args[4:]...), "\n"))
}

func write(ts *testscript.TestScript, name, text string) {
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
}
