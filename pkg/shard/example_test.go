package shard_test

import (
	"fmt"
	"log"
	"time"

	"github.com/freshet/freshet/pkg/sgd"
	"github.com/freshet/freshet/pkg/shard"
)

// A worker pulls, computes a gradient and pushes. If it never hears the reply it
// may push again, and the row still counts once.
func Example() {
	config := shard.Config{Learning: sgd.Config{Loss: "logistic"}, Bits: 18, Shards: 1, Partitions: 1}
	s, err := shard.New(config, 0, 1)
	if err != nil {
		log.Fatal(err)
	}
	model, err := sgd.NewModel(config.Learning)
	if err != nil {
		log.Fatal(err)
	}
	var reply shard.Reply
	ask := func(req shard.Request) {
		if err := s.Handle(&req, &reply, time.Now()); err != nil {
			log.Fatal(err)
		}
	}

	// The first message of the partition has one row, with the feature 4711.
	from, to := shard.Position{Seq: 1}, shard.Position{Seq: 2}
	batch := sgd.Batch{Labels: []float64{1}, Weights: []float64{1}, Ends: []int32{1}, Features: []uint32{0}}
	ask(shard.Request{Pull: &shard.Pull{From: from, Keys: []uint32{4711}}})

	push := shard.Push{Epoch: reply.Epoch, Ticket: reply.Ticket, From: from, To: to, Tally: shard.Tally{Learned: 1}}
	model.Gradient(&push.Gradient, &push.Tally.Metrics, &batch, &reply.Params)
	ask(shard.Request{Push: &push})
	ask(shard.Request{Push: &push})

	fmt.Println("cursor", reply.Cursor.Position, "rows", s.Progress().Tally.Learned)
	// Output: cursor {2 0} rows 1
}
