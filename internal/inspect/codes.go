package inspect

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/freshet/freshet/internal/feature"
)

// testedRows bounds the rows on which a column is tested against the label.
const testedRows = 2000

// codeName matches a name whose last word says that its numbers are not amounts.
var codeName = regexp.MustCompile(`(^|[^\pL])(?i:id|code|zip|zipcode|postcode|sku|type|category|` +
	`hr|hour|weekday|dow|day.?of.?week|month|mnth|season)$|\p{Ll}(Id|ID|Code|Type)$`)

// rateName matches such as cost_per_hour.
var rateName = regexp.MustCompile(`(?i)(^|[^\pL])(per|last|next)[^\pL]`)

// tested returns rows spread evenly over the sample, that would be learned.
func (e *examination) tested() []int {
	var rows []int
	for i := range min(e.rows.Len(), testedRows) {
		// The multiplier is prime, so the rows are distinct and keep step with no cycle in the data.
		if row := int(int64(i) * 1_000_003 % int64(e.rows.Len())); e.rows.Weights[row] > 0 {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return rows
}

// pairs returns a numeric column and the label, for the rows that have both.
func (e *examination) pairs(rows []int, slot int) (x, y []float64) {
	for _, i := range rows {
		if v := e.rows.Numbers[i*e.rows.Columns+slot]; !math.IsNaN(v) {
			x, y = append(x, v), append(y, e.rows.Labels[i])
		}
	}
	return x, y
}

// warnOfCodes finds whole numbers that name things rather than measure them.
func (e *examination) warnOfCodes() {
	var serials, codes []string
	rows := e.tested()
	for slot, name := range e.Schema.Numbers {
		cells := e.profile.byKey[feature.Fold(name)]
		if cells == nil || declared(e.Settings, name) {
			continue
		}
		x, y := e.pairs(rows, slot)
		if slices.ContainsFunc(x, func(v float64) bool { return v != math.Trunc(v) }) {
			continue
		}
		kinds := len(slices.Compact(slices.Sorted(slices.Values(x))))
		named := codeName.MatchString(name) && !rateName.MatchString(name)
		switch unique := kinds == len(x) && kinds >= 30; {
		case unique && (named || slices.IsSorted(x) && x[kinds-1]-x[0] < 2*float64(max(e.fileRows, int64(e.rows.Len())))):
			serials = append(serials, name)
		case kinds <= 2:
		case named, 20*cells.zeroPadded > cells.present:
			codes = append(codes, name)
		case e.unlabelled || e.Settings.Target == feature.Multiclass:
		case slices.Max(x)-slices.Min(x) < 64 && len(x) >= 30*kinds && bend(x, y) > 0.1:
			codes = append(codes, name)
		}
	}
	if len(serials) > 0 {
		e.warn("%s the rows, which says nothing of new ones; consider --ignore %s", subject(serials, "numbers", "number"), flagValue(serials))
	}
	if len(codes) > 0 {
		e.warn("%s like codes, but would be learned as amounts; consider --categorical %s", subject(codes, "looks", "look"), flagValue(codes))
	}
}

// bend returns the share of y's variance that a mean for each value of x
// explains and a straight line does not: η² − r².
func bend(x, y []float64) float64 {
	type group struct{ sum, n float64 }
	groups := map[float64]group{}
	mean, variance := stat.PopMeanVariance(y, nil)
	for i, v := range x {
		groups[v] = group{groups[v].sum + y[i] - mean, groups[v].n + 1}
	}
	between := 0.0
	for _, g := range groups {
		between += g.sum * g.sum / g.n
	}
	r := stat.Correlation(x, y, nil)
	return between/(variance*float64(len(y))) - r*r
}

func subject(columns []string, singular, plural string) string {
	if len(columns) == 1 {
		return fmt.Sprintf("column %s %s", columns[0], singular)
	}
	return fmt.Sprintf("columns %s %s", list(columns), plural)
}

func flagValue(columns []string) string {
	value := strings.Join(columns[:min(len(columns), 60)], ",")
	if strings.ContainsAny(value, " ()") {
		return `"` + value + `"`
	}
	return value
}
