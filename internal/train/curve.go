package train

import (
	"context"
	"time"

	"github.com/freshet/freshet/internal/worker"
	"github.com/freshet/freshet/pkg/shard"
)

// A Point is how a run stands at one moment.
type Point struct {
	shard.Tally
	Elapsed time.Duration
	Last    bool // the run is over
}

// A curve picks the moments at which to look at a run: whenever its rows have
// grown by a twentieth, and a few times a second. Going by rows gives even the
// shortest run a whole learning curve.
type curve struct {
	of         *shard.Shard
	began, due time.Time
	rows, next uint64
}

func (c *curve) advance(rows uint64, last bool) (Point, bool) {
	c.rows += rows
	now := time.Now()
	if c.rows < c.next && now.Before(c.due) && !last {
		return Point{}, false
	}
	c.next, c.due = c.rows+c.rows/20+1, now.Add(200*time.Millisecond)
	return Point{c.of.Progress().Tally, now.Sub(c.began), last}, true
}

// watched tells a run of each push that shard 0 has answered.
type watched struct {
	worker.Shards
	run  *run
	rows uint64
}

func (w *watched) Send(index int, req *shard.Request, reply *shard.Reply) {
	if index == 0 && req.Push != nil {
		w.rows = req.Push.Tally.Learned + req.Push.Tally.Rejected
	}
	w.Shards.Send(index, req, reply)
}

func (w *watched) Await(ctx context.Context, index int) error {
	err := w.Shards.Await(ctx, index)
	if index == 0 && w.rows > 0 {
		w.run.note(w.rows, false)
		w.rows = 0
	}
	return err
}
