package feature

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/format"
)

// maxPlans bounds the layouts that an extractor remembers.
const maxPlans = 16

type csvReader struct {
	cells format.Cells
	plans []*plan // the newest last
}

// A plan sorts the columns of a layout by what is done with them, so that each
// of the two common kinds is read by a loop with nothing to decide.
type plan struct {
	layout  *format.Layout
	columns []column

	numbers    []numberStep
	categories []categoryStep
	others     []int
}

type numberStep struct{ cell, slot int32 }

type categoryStep struct {
	cell int
	seed uint64
}

func (e *Extractor) planOf(l *format.Layout) *plan {
	r := &e.csv
	for _, p := range slices.Backward(r.plans) {
		if p.layout == l || slices.Equal(p.layout.Columns, l.Columns) {
			p.layout = l
			return p
		}
	}
	p := &plan{layout: l, columns: make([]column, len(l.Columns))}
	repeats := make(map[string]int, len(l.Columns))
	for i, name := range l.Columns {
		for key := Fold(name); key != ""; key = Fold(name) {
			if repeats[key]++; repeats[key] == 1 {
				break
			}
			name += "." + strconv.Itoa(repeats[key]-1)
		}
		c := e.newColumn(name, role{}, false)
		switch crossed := len(c.operands) > 0; {
		case c.reading == asNumber && !crossed:
			p.numbers = append(p.numbers, numberStep{int32(i), int32(c.slot)})
		case c.reading == asCategory && !crossed && c.declared == "":
			p.categories = append(p.categories, categoryStep{i, c.seed})
		case c.reading != skipped:
			p.others = append(p.others, i)
		}
		p.columns[i] = c
	}
	r.plans = append(r.plans[max(0, len(r.plans)+1-maxPlans):], p)
	return p
}

func (e *Extractor) readCSV() {
	layout, data, line := e.block.Layout, e.block.Data, e.block.Line
	p, cells := e.planOf(layout), &e.csv.cells
	for offset := 0; offset < len(data); {
		n, err := cells.Split(layout, data[offset:])
		if !cells.Blank() {
			e.beginRow(offset)
			switch {
			case err != nil:
				e.reject(causeMalformed, "%v", err)
			case cells.Len() != len(p.columns):
				e.reject(causeFieldCount, "the row has %d fields, but there are %d columns", cells.Len(), len(p.columns))
			case e.observed():
				for i := range p.columns {
					e.cell(&p.columns[i], cells.At(i), bare)
				}
			default:
				e.readNumbers(p, cells)
				e.readCategories(p, cells)
				for _, i := range p.others {
					e.cell(&p.columns[i], cells.At(i), bare)
				}
			}
			e.endRow(line, data[offset:offset+n])
		}
		offset += n
		line += int64(cells.Lines)
	}
}

func (e *Extractor) readNumbers(p *plan, cells *format.Cells) {
	for steps := p.numbers; ; steps = steps[1:] {
		if steps = steps[readIntegers(e.row.numbers, steps, cells.Text, cells.Bounds):]; len(steps) == 0 {
			return
		}
		i := int(steps[0].cell)
		if x, ok := format.ParseNumber(cells.At(i), e.block.Layout.DecimalComma); ok && inRange(x) {
			e.row.numbers[steps[0].slot] = x
		} else {
			e.cell(&p.columns[i], cells.At(i), bare)
		}
	}
}

// readIntegers takes steps while their cells are empty or short whole numbers,
// and returns how many it took. Neither the length of a number nor its absence
// costs a branch, as both are random.
func readIntegers(dst []float64, steps []numberStep, text []byte, bounds []int32) int {
	nan := math.Float64bits(math.NaN())
	for i, step := range steps {
		from := int(bounds[step.cell]) + 1
		n := int(bounds[step.cell+1]) - from
		value, ok := format.ShortInteger(binary.LittleEndian.Uint64(text[from:from+8]), n)
		if !ok || n > 8 {
			return i
		}
		ifEmpty := uint64(int64(n-1) >> 63)
		dst[step.slot] = math.Float64frombits(math.Float64bits(float64(int64(value))) | nan&ifEmpty)
	}
	return len(steps)
}

func (e *Extractor) readCategories(p *plan, cells *format.Cells) {
	text, bounds, mask := cells.Text, cells.Bounds, e.mask
	keys := e.dst.Keys
	for _, step := range p.categories {
		cell := text[bounds[step.cell]+1 : bounds[step.cell+1]]
		switch n := len(cell); {
		case n == 0:
		case !format.IsPlain(cell[0], cell[n-1], n):
			e.dst.Keys = keys
			e.cell(&p.columns[step.cell], cell, bare)
			keys = e.dst.Keys
		case n == 8:
			keys = append(keys, uint32(hashWord(binary.LittleEndian.Uint64(cell), step.seed))&mask)
		default:
			keys = append(keys, uint32(hash(cell, step.seed))&mask)
		}
	}
	e.dst.Keys = keys
}
