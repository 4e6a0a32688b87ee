// Package checkpoint keeps a shard's snapshots in the object store.
package checkpoint

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/freshet/freshet/internal/broker"
)

const (
	// Kept is how many checkpoints a shard has, so that one may be damaged.
	Kept = 2

	chunkBytes = 256 << 10

	// maxStall is how long a transfer may stand still. It has no overall limit,
	// since a shard may be of any size.
	maxStall = 10 * time.Second
)

// ErrDamaged marks a checkpoint that is missing or cannot be read back.
var ErrDamaged = errors.New("damaged checkpoint")

// A Checkpoint describes a stored snapshot.
type Checkpoint struct {
	Name  string    `json:"name"`
	Time  time.Time `json:"time"`
	Bytes uint64    `json:"bytes"`
	Needs []uint64  `json:"needs"` // for each partition, the first message not wholly learned
}

// A Store is the bucket of one shard. Each has its own, so that its owner can
// tell what in it is litter.
type Store struct {
	Conn  *broker.Conn
	Model string
	Shard int
}

func (s Store) bucket() string { return fmt.Sprintf("freshet_%s_checkpoints_%d", s.Model, s.Shard) }

// Create makes the bucket. It is safe to repeat.
func (s Store) Create(ctx context.Context, replicas int) error {
	_, err := s.Conn.JS.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: s.bucket(), Replicas: replicas})
	return err
}

// Delete removes the bucket. It is safe to repeat.
func (s Store) Delete(ctx context.Context) error {
	err := s.Conn.JS.DeleteStream(ctx, "OBJ_"+s.bucket())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// Save stores what write writes, always under a new name: overwriting an
// object in a full store destroys the old one.
func (s Store) Save(ctx context.Context, write func(io.Writer) error) (Checkpoint, error) {
	objects, err := s.Conn.JS.ObjectStore(ctx, s.bucket())
	if err != nil {
		return Checkpoint{}, err
	}
	now := time.Now().UTC()
	meta := jetstream.ObjectMeta{
		Name: now.Format("20060102T150405Z-") + strings.ToLower(rand.Text()[:8]),
		Opts: &jetstream.ObjectMetaOptions{ChunkSize: chunkBytes},
	}
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(write(w))
	}()
	ctx, watched := watch(ctx)
	watched.Reader = r
	info, err := objects.Put(ctx, meta, watched)
	watched.stop()
	r.Close()
	<-written
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{Name: meta.Name, Time: now, Bytes: info.Size}, nil
}

// Load calls read on the newest of kept that is whole, and returns kept from
// that one on. It logs each that it passes over, and returns ErrDamaged if none
// is left. A failure of read must leave nothing half done.
func (s Store) Load(ctx context.Context, kept []Checkpoint, read func(io.Reader) error, log *zap.Logger) ([]Checkpoint, error) {
	var err error
	for i, c := range kept {
		if err = s.load(ctx, c, read); err == nil {
			return kept[i:], nil
		} else if !errors.Is(err, ErrDamaged) {
			return nil, err
		}
		log.Error("a checkpoint is damaged; falling back to the one before, and learning again from there",
			zap.String("checkpoint", c.Name), zap.Error(err))
	}
	return nil, err
}

func (s Store) load(ctx context.Context, c Checkpoint, read func(io.Reader) error) error {
	damaged := func(err error) error { return fmt.Errorf("%w %s in bucket %s: %w", ErrDamaged, c.Name, s.bucket(), err) }
	objects, err := s.Conn.JS.ObjectStore(ctx, s.bucket())
	if err != nil {
		return err
	}
	info, err := objects.GetInfo(ctx, c.Name)
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrBadObjectMeta) {
		return damaged(err)
	} else if err != nil {
		return err
	}
	// Get would wait for ever for a missing chunk, which looks like an outage.
	_, subjects, err := s.subjects(ctx)
	if err != nil {
		return err
	}
	if n := subjects[s.chunkSubject(info)]; n != uint64(info.Chunks) {
		return damaged(fmt.Errorf("it has %d of its %d chunks", n, info.Chunks))
	}

	ctx, watched := watch(ctx)
	defer watched.stop()
	object, err := objects.Get(ctx, c.Name)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { object.Close() })()
	defer object.Close()
	watched.Reader = object
	r := bufio.NewReaderSize(watched, chunkBytes)
	if err = read(r); err == nil {
		_, err = io.Copy(io.Discard, r) // the digest is checked at the end
	}
	switch {
	case err == nil:
		return nil
	case watched.err != nil && !errors.Is(watched.err, jetstream.ErrDigestMismatch):
		return watched.err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return damaged(err)
}

func (s Store) chunkSubject(info *jetstream.ObjectInfo) string {
	return "$O." + s.bucket() + ".C." + info.NUID
}

// subjects returns the bucket's stream and how many messages each subject has.
func (s Store) subjects(ctx context.Context) (jetstream.Stream, map[string]uint64, error) {
	stream, err := s.Conn.JS.Stream(ctx, "OBJ_"+s.bucket())
	if err != nil {
		return nil, nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, nil, err
	}
	return stream, info.State.Subjects, nil
}

// Sweep removes all but the checkpoints that commit returns: older ones, and
// the chunks of saves that were interrupted. commit must prove, by
// compare-and-set, that the caller still owns the shard. Only what was there
// before that proof is removed, so nothing of a later owner's can be.
func (s Store) Sweep(ctx context.Context, commit func() ([]Checkpoint, error)) error {
	stream, litter, listErr := s.subjects(ctx)
	kept, err := commit()
	if err != nil || listErr != nil {
		return errors.Join(err, listErr)
	}
	objects, err := s.Conn.JS.ObjectStore(ctx, s.bucket())
	if err != nil {
		return err
	}
	var keep []string
	for _, c := range kept {
		info, err := objects.GetInfo(ctx, c.Name)
		if err != nil {
			return err
		}
		keep = append(keep, s.chunkSubject(info), "$O."+s.bucket()+".M."+base64.URLEncoding.EncodeToString([]byte(c.Name)))
	}
	for subject := range litter {
		if !slices.Contains(keep, subject) {
			if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
				return err
			}
		}
	}
	return nil
}

// A watchedReader ends a context when it is not read from for maxStall, and
// remembers its Reader's failure.
type watchedReader struct {
	io.Reader
	err   error
	timer *time.Timer
	stop  func()
}

func watch(ctx context.Context) (context.Context, *watchedReader) {
	// Without a deadline, the object store would impose its own of a few seconds.
	ctx, expire := context.WithTimeout(ctx, 24*time.Hour)
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(maxStall, func() { cancel(context.DeadlineExceeded) })
	return ctx, &watchedReader{timer: timer, stop: func() { timer.Stop(); expire() }}
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.timer.Reset(maxStall)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
