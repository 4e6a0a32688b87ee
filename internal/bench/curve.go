package bench

import (
	"sort"
	"time"

	"github.com/freshet/freshet/pkg/shard"
)

// A Curve is a run's progressive loss, from its start.
type Curve []Sample

// A Sample is how a run stood at one moment.
type Sample struct {
	Rows    uint64
	Elapsed time.Duration

	weight, loss, baseline float64 // sums since the start
}

// Add takes in a tally. The last is always kept, and of the others enough that
// they are about a fiftieth apart in rows, which bounds the curve of any run.
func (c *Curve) Add(t *shard.Tally, elapsed time.Duration) {
	if t.Metrics.Weight == 0 {
		return
	}
	if n := len(*c); n >= 2 && (*c)[n-1].Rows <= (*c)[n-2].Rows+(*c)[n-2].Rows/50 {
		*c = (*c)[:n-1]
	}
	*c = append(*c, Sample{t.Learned, elapsed, t.Metrics.Weight, t.Metrics.Loss, t.Metrics.Baseline})
}

// Mean returns the loss, and a constant predictor's, over all the rows until a sample.
func (c Curve) Mean(i int) (loss, constant float64) { return c[i].since(Sample{}) }

// Recent is Mean over the latest quarter or so of those rows.
func (c Curve) Recent(i int) (loss, constant float64) {
	if j := sort.Search(i, func(j int) bool { return c[j].weight > 0.75*c[i].weight }); j > 0 {
		return c[i].since(c[j-1])
	}
	return c.Mean(i)
}

func (s Sample) since(earlier Sample) (loss, constant float64) {
	weight := s.weight - earlier.weight
	return (s.loss - earlier.loss) / weight, (s.baseline - earlier.baseline) / weight
}

// reach returns when the recent loss fell to a target for good. Its first fall
// would not do, since a young run's few rows can be lucky.
func (c Curve) reach(target float64) (when time.Duration, reached bool) {
	for i := len(c) - 1; i >= 0; i-- {
		if loss, _ := c.Recent(i); !(loss <= target) {
			break
		}
		when, reached = c[i].Elapsed, true
	}
	return when, reached
}
