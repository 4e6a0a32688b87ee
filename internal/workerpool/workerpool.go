// Package workerpool is the worker as a service: it runs a loop for each
// partition, of every model on a NATS, that falls to this process.
package workerpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/freshet/freshet/internal/broker"
	"github.com/freshet/freshet/internal/catalog"
	"github.com/freshet/freshet/internal/feature"
	"github.com/freshet/freshet/internal/member"
	"github.com/freshet/freshet/internal/rowlog"
	"github.com/freshet/freshet/internal/wire"
	"github.com/freshet/freshet/internal/worker"
	"github.com/freshet/freshet/pkg/shard"
)

const (
	// drainBeats is how long a loop that must stop has to push the rows that it holds.
	drainBeats = 4

	// retryBeats is the pause before a loop that has failed runs again.
	retryBeats = 4

	// rejectsPerSecond bounds the bad rows that a loop sets aside, after a first
	// streamful. More would only push each other out, and all are counted anyway.
	rejectsPerSecond = 1000
)

// Options are a worker's settings. The zero value is the usual one.
type Options struct {
	ID   string
	Beat time.Duration // between heartbeats; the same for all workers
}

// Run serves until ctx ends. It then pushes the rows that it holds and hands its partitions on.
func Run(ctx context.Context, conn *broker.Conn, o Options, log *zap.Logger) error {
	o.ID, o.Beat = cmp.Or(o.ID, member.NewID()), cmp.Or(o.Beat, member.DefaultBeat)
	group, err := member.Join(conn, member.Worker, o.ID, o.Beat)
	if err != nil {
		return err
	}
	defer group.Leave()
	log.Info("worker is ready", zap.String("id", o.ID))

	return catalog.Catalog{Conn: conn}.Serve(ctx, log, func(ctx context.Context, m catalog.Model) {
		defer forget(ctx, m.Name)
		var relaying sync.WaitGroup
		defer relaying.Wait()
		relaying.Go(func() {
			relays := relaysOf(conn, m)
			group.Divide(ctx, m.Name+" relays", len(relays), func(ctx context.Context, i int) {
				r, log := relays[i], log.With(zap.String("model", m.Name), zap.String("part", relays[i].topic))
				j := job{beat: o.Beat, log: log, trouble: broker.NewReminder(log)}
				run := func(ctx context.Context) error { return r.run(ctx, log) }
				j.serve(ctx, r.kind, run, func(err error) { group.Report(m.ID+"/"+r.topic, err) })
			})
		})
		group.Divide(ctx, m.Name, m.Spec.Partitions, func(ctx context.Context, partition int) {
			log := log.With(zap.String("model", m.Name), zap.Int("partition", partition))
			j := job{conn: conn, model: m, partition: partition, beat: o.Beat, log: log, trouble: broker.NewReminder(log)}
			held := partitionsHeld.WithLabelValues(m.Name)
			held.Inc()
			defer held.Dec()
			j.serve(ctx, "partition", j.learn, func(err error) { group.Report(fmt.Sprintf("%s/partition %d", m.ID, partition), err) })
		})
	})
}

// A job is one partition of one model, or one of its relays.
type job struct {
	conn      *broker.Conn
	model     catalog.Model
	partition int
	beat      time.Duration
	log       *zap.Logger
	trouble   *broker.Reminder
}

// serve runs the loop until ctx ends. One failure proves nothing: a worker that
// was paused finds the log trimmed past the place where it fell asleep. One
// that comes straight back is reported, until a run outlasts it.
func (j *job) serve(ctx context.Context, kind string, run func(context.Context) error, report func(error)) {
	j.log.Info("took the " + kind)
	defer j.log.Info("left the " + kind)
	defer report(nil)
	settled := retryBeats * j.beat
	for failedBefore := false; ; {
		recovered := time.AfterFunc(settled, func() { report(nil) })
		err := run(ctx)
		pause := j.beat
		switch again := recovered.Stop() && failedBefore; {
		case ctx.Err() != nil:
			return
		case broker.Unavailable(err):
			j.trouble.Outage(err)
		case again:
			report(err)
			j.trouble.Warn("cannot learn the "+kind, zap.Error(err))
			pause = settled
		}
		if failedBefore = true; broker.Sleep(ctx, pause) != nil {
			return
		}
	}
}

func (j *job) learn(ctx context.Context) error {
	m := j.model
	state, err := catalog.Catalog{Conn: j.conn}.State(ctx, m)
	if err != nil {
		return err
	}
	schema, _, err := state.Schema().Read(ctx)
	if err != nil {
		return err
	}
	shards, err := wire.Dial(j.conn, m.Name, m.ID, m.Spec.Shards)
	if err != nil {
		return err
	}
	defer shards.Close()
	source := m.Log(j.conn).Source(j.partition, j.log)
	defer source.Close()

	draining, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainBeats*j.beat, abort) })()
	began := time.Now()
	loop, err := worker.New(worker.Config{
		Spec: m.Spec, Partition: j.partition, Source: endingSource{source, ctx}, Shards: meter(shards, m.Name, m.Spec.Shards),
		Extractor: feature.NewExtractor(m.Spec.Features, schema, state.SchemaStore(draining, j.log)).
			WarnOfNaN(func(first string) { j.log.Warn("a cell is not a number", zap.String("first", first)) }),
		Reject: j.rejecter(),
		Waiting: func(err error) {
			if ctx.Err() != nil {
				abort()
			} else if time.Since(began) > 2*j.beat { // a new model's shards take a moment
				j.trouble.Warn("waiting for a shard", zap.Error(err))
			}
		},
	})
	if err != nil {
		return err
	}
	return loop.Run(draining)
}

func (j *job) rejecter() func(shard.Position, feature.Reject) error {
	log, limit := j.model.Log(j.conn), rate.NewLimiter(rejectsPerSecond, rowlog.MaxRejects)
	return func(at shard.Position, r feature.Reject) error {
		if !limit.Allow() {
			return nil
		}
		j.trouble.Warn("rejected a row; `freshet rejects` lists them", zap.Stringer("row", r))
		return log.Reject(rowlog.Reject{Partition: j.partition, Seq: at.Seq, Index: int(at.Row), Reject: r})
	}
}

// An endingSource ends when its context does, so that the loop finishes its batch.
type endingSource struct {
	*rowlog.Source
	ctx context.Context
}

func (s endingSource) Next(_ context.Context, idle bool) (worker.Message, error) {
	if s.ctx.Err() != nil {
		return worker.Message{}, io.EOF
	}
	m, err := s.Source.Next(s.ctx, idle)
	if errors.Is(err, context.Canceled) {
		err = io.EOF
	}
	return m, err
}
