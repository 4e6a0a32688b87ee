package paramserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/freshet/freshet/internal/broker"
	"github.com/freshet/freshet/internal/catalog"
	"github.com/freshet/freshet/internal/wire"
	"github.com/freshet/freshet/pkg/shard"
)

// A handler answers one kind of request, at any length. It runs beside the
// workers' exchanges and the other kinds, but never beside itself.
type handler func(h *holder, ctx context.Context, request []byte, answer io.Writer) error

// handlers are what a shard answers besides exchanges. Remote has a method for each.
var handlers = map[string]handler{
	"progress": (*holder).answerProgress,
	"marks":    (*holder).answerMarks,
	"snapshot": (*holder).answerSnapshot,
}

// expose subscribes to the shard's subjects, and returns what undoes that even with an error.
func (h *holder) expose(ctx context.Context) (withdraw func(), err error) {
	var subs []*nats.Subscription
	withdraw = func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only on a closed connection
		}
	}
	at := wire.Address{Model: h.model.Name, ID: h.model.ID, Shard: h.index}
	for kind, handle := range handlers {
		sub, err := h.conn.Subscribe(at.Subject(kind), func(msg *nats.Msg) {
			if msg.Reply == "" || !h.lease.valid() {
				return
			}
			err := wire.Answer(h.conn, msg, func(request []byte, w io.Writer) error { return handle(h, ctx, request, w) })
			if err != nil {
				h.trouble.Warn("cannot answer a request", zap.String("kind", kind), zap.Error(err))
			}
		})
		if err != nil {
			return withdraw, err
		}
		subs = append(subs, sub)
	}
	changes, err := h.exposeChanges(ctx, at)
	if err != nil {
		return withdraw, err
	}
	subs = append(subs, changes)
	sub, err := wire.Expose(h.conn, at, h.shard, func() bool { return h.awaitLease(ctx) })
	if err == nil {
		subs = append(subs, sub)
	}
	return withdraw, err
}

// awaitLease holds a request back while a renewal is late, as on a busy disk.
// Dropping it would cost the worker a whole timeout.
func (h *holder) awaitLease(ctx context.Context) bool {
	for !h.lease.valid() {
		h.trouble.Warn("NATS is slow to confirm that this server still holds the shard; learning waits")
		if broker.Sleep(ctx, h.Beat/50) != nil {
			return false
		}
	}
	return true
}

// A Remote is a shard as seen by those who ask things of it. While nobody holds
// it, they get an error for which broker.Unavailable is true.
type Remote struct {
	Conn  *broker.Conn
	Model catalog.Model
	Index int
}

func (r Remote) call(ctx context.Context, kind string, request []byte) ([]byte, error) {
	var answer bytes.Buffer
	at := wire.Address{Model: r.Model.Name, ID: r.Model.ID, Shard: r.Index}
	if err := wire.Call(ctx, r.Conn, at.Subject(kind), request, &answer); err != nil {
		return nil, fmt.Errorf("shard %d: %w", r.Index, err)
	}
	return answer.Bytes(), nil
}

// Progress returns the shard's counts and cursors, without the producers' marks.
func (r Remote) Progress(ctx context.Context) (shard.Progress, error) { return r.progress(ctx, "") }

// Glance is Progress without the bins of the metrics, which are most of its
// cost, for those who ask many times a second.
func (r Remote) Glance(ctx context.Context) (shard.Progress, error) { return r.progress(ctx, noBins) }

const noBins = "no bins"

func (r Remote) progress(ctx context.Context, request string) (shard.Progress, error) {
	var p shard.Progress
	answer, err := r.call(ctx, "progress", []byte(request))
	if err == nil {
		err = json.Unmarshal(answer, &p)
	}
	if err == nil && len(p.Cursors) != r.Model.Spec.Partitions {
		err = fmt.Errorf("shard %d has %d partitions, not %d", r.Index, len(p.Cursors), r.Model.Spec.Partitions)
	}
	return p, err
}

func (h *holder) answerProgress(_ context.Context, request []byte, w io.Writer) error {
	p := h.shard.Progress()
	if string(request) == noBins {
		p.Tally.Metrics.Bins = nil
	}
	for i := range p.Cursors {
		p.Cursors[i].Marks = nil
	}
	return json.NewEncoder(w).Encode(p)
}

// Marks returns how much of a producer's source the shard has learned from each partition.
func (r Remote) Marks(ctx context.Context, source uint64) ([]shard.Mark, error) {
	var marks []shard.Mark
	answer, err := r.call(ctx, "marks", strconv.AppendUint(nil, source, 10))
	if err == nil {
		err = json.Unmarshal(answer, &marks)
	}
	return marks, err
}

func (h *holder) answerMarks(_ context.Context, request []byte, w io.Writer) error {
	source, err := strconv.ParseUint(string(request), 10, 64)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(Marks(h.shard, source))
}

// Marks returns a source's mark in each of a shard's partitions.
func Marks(s *shard.Shard, source uint64) (marks []shard.Mark) {
	for _, cursor := range s.Progress().Cursors {
		mark, _ := cursor.Mark(source)
		marks = append(marks, mark)
	}
	return marks
}

// Snapshot returns a copy of the shard as it is now.
func (r Remote) Snapshot(ctx context.Context) (*shard.Shard, error) {
	snapshot, err := r.call(ctx, "snapshot", nil)
	if err != nil {
		return nil, err
	}
	return shard.Restore(r.Model.Spec.ShardConfig(), r.Index, 0, snapshot)
}

func (h *holder) answerSnapshot(_ context.Context, _ []byte, w io.Writer) error {
	_, err := h.shard.Clone().WriteTo(w)
	return err
}
