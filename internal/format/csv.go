package format

import (
	"bytes"
	"errors"
)

// MaxColumns bounds the columns of a table.
const MaxColumns = 16384

// ErrOpenQuote is the fault of a record with a quoted cell that never ends.
var ErrOpenQuote = errors.New("a quote is never closed")

// Slack is the number of bytes that can be read past the last cell of Cells.Text,
// so that a short cell can be loaded as one word.
const Slack = 8

// Cells is one CSV record, split and unquoted. Padding is kept: see Trim. The
// zero value is ready for Split, and its memory is used again by each call.
type Cells struct {
	// Cell i is Text[Bounds[i]+1:Bounds[i+1]]. Text may be the data that was split.
	Text   []byte
	Bounds []int32
	// Lines is the number of lines that the record covers.
	Lines int

	unquoted []byte
}

// Len returns the number of cells.
func (c *Cells) Len() int { return len(c.Bounds) - 1 }

// At returns cell i, which is valid until the next Split.
func (c *Cells) At(i int) []byte { return c.Text[c.Bounds[i]+1 : c.Bounds[i+1]] }

// Strings returns a copy of the cells.
func (c *Cells) Strings() []string {
	cells := make([]string, c.Len())
	for i := range cells {
		cells[i] = string(c.At(i))
	}
	return cells
}

// Blank reports whether the record holds nothing but separators and padding.
// Such a line is not a row.
func (c *Cells) Blank() bool {
	for i := range c.Len() {
		if len(Trim(c.At(i))) > 0 {
			return false
		}
	}
	return true
}

// Split reads the first record of data and returns its length, line end
// included. A record with an open quote ends with the line of that quote, so
// that one stray character costs one row.
func (c *Cells) Split(l *Layout, data []byte) (n int, err error) {
	d := Delimiters{Marks: [3]byte{l.Separator, l.Separator, l.Separator}, Stop: '"'}
	if l.BareQuotes {
		d.Stop = '\n'
	}
	bounds, end := d.Scan(append(c.Bounds[:0], -1), data)
	c.Bounds = bounds
	if end < len(data) && data[end] == '"' {
		return c.splitQuoted(l.Separator, data)
	}
	n = min(end+1, len(data))
	if end > 0 && data[end-1] == '\r' {
		end--
	}
	c.Text, c.Bounds, c.Lines = data, append(bounds, int32(end)), 1
	if end+Slack > len(data) {
		c.keep(append(c.unquoted[:0], data[:end]...))
	}
	return n, nil
}

func (c *Cells) keep(text []byte) {
	c.unquoted = append(text, make([]byte, Slack)...)
	c.Text = c.unquoted
}

func (c *Cells) splitQuoted(separator byte, data []byte) (n int, err error) {
	text := c.unquoted[:0]
	c.Bounds = c.Bounds[:1]
	for more := true; more; {
		cell := nextCell(separator, data, n)
		if cell.escaped {
			text = appendUnescaped(text, data[cell.from:cell.to])
		} else {
			text = append(text, data[cell.from:cell.to]...)
		}
		if cell.open {
			err = ErrOpenQuote
		}
		c.Bounds = append(c.Bounds, int32(len(text)))
		text = append(text, separator)
		more = cell.end < len(data) && data[cell.end] != '\n'
		n = min(cell.end+1, len(data))
	}
	c.keep(text)
	c.Lines = 1 + bytes.Count(data[:n-1], []byte{'\n'})
	return n, err
}

func appendUnescaped(dst, quoted []byte) []byte {
	for i := 0; i < len(quoted); i++ {
		if quoted[i] == '"' || quoted[i] == '\r' && i+1 < len(quoted) && quoted[i+1] == '\n' {
			i++
		}
		dst = append(dst, quoted[i])
	}
	return dst
}

// A cellSpan locates one cell.
type cellSpan struct {
	from, to int  // its content
	end      int  // the separator or newline after it, or the end of the data
	escaped  bool // the content has doubled quotes or line ends
	open     bool // its quote is not closed
	starved  bool // more data might close it
}

// nextCell finds the cell that begins at start. A quote is special only at the
// beginning of a cell, padding aside, and only if its partner ends the cell:
// "Hello" she said is plain text.
func nextCell(separator byte, data []byte, start int) cellSpan {
	first := skipPadding(separator, data, start)
	if first < len(data) && data[first] == '"' {
		cell, multiline := cellSpan{from: first + 1}, false
		i := cell.from
		for ; i < len(data); i++ {
			if data[i] == '\n' {
				cell.escaped, multiline = true, true
			} else if data[i] == '"' {
				if i+1 == len(data) || data[i+1] != '"' {
					break
				}
				cell.escaped = true
				i++
			}
		}
		if i < len(data) {
			cell.to, cell.end = i, skipPadding(separator, data, i+1)
			if cell.end == len(data) || data[cell.end] == separator || data[cell.end] == '\n' {
				return cell
			}
		}
		if i == len(data) || multiline {
			end := start + len(FirstLine(data[start:]))
			return cellSpan{from: start, to: end, end: end, open: true, starved: i == len(data)}
		}
	}
	cell := cellSpan{from: start, end: first}
	for cell.end < len(data) && data[cell.end] != separator && data[cell.end] != '\n' {
		cell.end++
	}
	cell.to = cell.end
	if cell.to > start && data[cell.to-1] == '\r' && (cell.end == len(data) || data[cell.end] == '\n') {
		cell.to--
	}
	return cell
}

func skipPadding(separator byte, data []byte, i int) int {
	for i < len(data) && data[i] != separator && (data[i] == ' ' || data[i] == '\t' || data[i] == '\r') {
		i++
	}
	return i
}

// FirstLine returns data up to its first newline, or all of it.
func FirstLine(data []byte) []byte {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return data[:i]
	}
	return data
}

// RecordEnd returns the length of the first record of data in any layout, line
// end included. Unless final says that no data follows, it returns -1 if the
// record may be incomplete.
func (l *Layout) RecordEnd(data []byte, final bool) int {
	end := len(FirstLine(data))
	if l.Kind == CSV && !l.BareQuotes && bytes.IndexByte(data[:end], '"') >= 0 {
		for start := 0; ; start = end + 1 {
			cell := nextCell(l.Separator, data, start)
			if cell.starved && !final {
				return -1
			}
			if end = cell.end; end == len(data) || data[end] == '\n' {
				break
			}
		}
	}
	switch {
	case end < len(data):
		return end + 1
	case final:
		return end
	}
	return -1
}
