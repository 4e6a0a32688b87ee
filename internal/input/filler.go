package input

import (
	"bytes"
	"fmt"
)

var (
	byteOrderMark = []byte("\ufeff")
	codeFence     = []byte("```")
)

// A filler knows the lines of a file that hold no row: blank ones, a
// spreadsheet's empty rows, and the headers of files that were joined by cat.
type filler struct {
	notes     *notebook
	separator byte   // 0 unless the file is a table
	header    []byte // without its line end; nil if there is none

	suspect [256]bool // the bytes that such a line can begin with

	emptyRows, headers int64
}

func newFiller(notes *notebook, separator byte, header []byte) *filler {
	f := &filler{notes: notes, separator: separator, header: bytes.Clone(bytes.TrimRight(header, "\r\n"))}
	for _, c := range []byte(blanks + "`\"") {
		f.suspect[c] = true
	}
	f.suspect[separator] = true
	if len(f.header) > 0 {
		f.suspect[f.header[0]], f.suspect[byteOrderMark[0]] = true, true
	}
	return f
}

// blanks includes the Ctrl-Z that ends a DOS file.
const blanks = " \t\r\n\x1a"

func (f *filler) drops(record []byte) bool { return f.suspect[record[0]] && f.inspect(record) }

func (f *filler) inspect(record []byte) bool {
	if rest, ok := bytes.CutPrefix(bytes.TrimPrefix(record, byteOrderMark), f.header); ok && len(f.header) > 0 && isBlank(rest) {
		f.headers++
		return true
	}
	if isBlank(bytes.TrimPrefix(record, codeFence)) {
		return true
	}
	if f.separator == 0 {
		return false
	}
	for i := 0; i < len(record); i++ {
		switch c := record[i]; {
		case c == '"' && record[i+1] == '"': // a record ends in "\n", so i+1 is inside it
			i++
		case c != f.separator && !isBlank(record[i:i+1]):
			return false
		}
	}
	f.emptyRows++
	return true
}

func isBlank(p []byte) bool {
	for _, c := range p {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' && c != '\x1a' {
			return false
		}
	}
	return true
}

func (f *filler) report() {
	if f.emptyRows > 0 {
		f.notes.add(fmt.Sprintf("skipped %s with every cell empty", count(f.emptyRows, "row")))
	}
	if f.headers > 0 {
		f.notes.add(fmt.Sprintf("skipped %s of the header", count(f.headers, "repeat")))
	}
	f.emptyRows, f.headers = 0, 0
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
