package train

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"github.com/freshet/freshet/internal/broker"
	"github.com/freshet/freshet/internal/producer"
	"github.com/freshet/freshet/internal/rowlog"
	"github.com/freshet/freshet/internal/spec"
	"github.com/freshet/freshet/internal/wire"
	"github.com/freshet/freshet/internal/worker"
	"github.com/freshet/freshet/pkg/shard"
)

// The name and id of the one model on a run's own server.
const modelName, modelID = "train", "local"

// NATS connects the roles through a server in this process, which keeps its
// streams in memory and listens on no port.
func NATS(ctx context.Context, s spec.Spec, shards []*shard.Shard) (Transport, error) {
	server, err := broker.StartServer(broker.ServerOptions{}, zap.NewNop())
	if err != nil {
		return nil, err
	}
	t := &brokered{server: server, shards: len(shards)}
	if err := t.open(ctx, s.Partitions, shards); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

type brokered struct {
	server *broker.Server
	spool  *rowlog.Spool
	shards int

	mu    sync.Mutex
	conns []*broker.Conn
}

// connect gives each role a connection of its own, so that a small reply does
// not queue behind a block of rows.
func (t *brokered) connect() (*broker.Conn, error) {
	conn, err := t.server.Connect(zap.NewNop())
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.conns = append(t.conns, conn)
	}
	return conn, err
}

func (t *brokered) open(ctx context.Context, partitions int, shards []*shard.Shard) error {
	conn, err := t.connect()
	if err != nil {
		return err
	}
	for i, s := range shards {
		at := wire.Address{Model: modelName, ID: modelID, Shard: i}
		if _, err := wire.Expose(conn, at, s, func() bool { return true }); err != nil {
			return err
		}
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	log := rowlog.Log{Model: modelName, ID: modelID, Partitions: partitions}
	if log.Conn, err = t.connect(); err != nil {
		return err
	}
	t.spool, err = rowlog.NewSpool(ctx, log, zap.NewNop())
	return err
}

func (t *brokered) Sink() producer.Sink { return t.spool }

func (t *brokered) Worker(_ context.Context, partition int) (worker.Source, worker.Shards, error) {
	conn, err := t.connect()
	if err != nil {
		return nil, nil, err
	}
	shards, err := wire.Dial(conn, modelName, modelID, t.shards)
	return t.spool.Source(partition), shards, err
}

func (t *brokered) End(ctx context.Context) error {
	defer t.spool.End()
	return t.spool.Flush(ctx)
}

// Traffic returns how many bytes the roles have sent to the server.
func (t *brokered) Traffic() (bytes uint64) {
	for _, conn := range t.conns {
		bytes += conn.Stats().OutBytes
	}
	return bytes
}

func (t *brokered) Close() {
	if t.spool != nil {
		t.spool.Close()
	}
	for _, conn := range t.conns {
		conn.Close()
	}
	_ = t.server.Close() // at worst an empty temporary folder is left
}
