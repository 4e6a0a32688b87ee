// Package checkpoint keeps a shard's snapshots in the object store.
package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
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

	// maxStall is how long a save may stand still.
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

	Learned  uint64 `json:"rows_learned"`
	Rejected uint64 `json:"rows_rejected"`
	Rollback uint64 `json:"rollback,omitempty"` // the number of the last that it has been through
}

// A Store is the bucket of one shard. Each has its own, so that its owner can
// tell what in it is litter.
type Store struct {
	Conn  *broker.Conn
	Model string
	Shard int
}

// WholeModels, as a Store's Shard, is the bucket of a model's named snapshots.
const WholeModels = -1

// Join, as a Store's Shard, is the bucket of the join of late labels.
const Join = -2

func (s Store) bucket() string {
	if s.Shard == Join {
		return "freshet_" + s.Model + "_joins"
	}
	if s.Shard == WholeModels {
		return "freshet_" + s.Model + "_snapshots"
	}
	return fmt.Sprintf("freshet_%s_checkpoints_%d", s.Model, s.Shard)
}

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
	// Without a deadline, the object store would allow each chunk only a few seconds.
	ctx, cancel := context.WithTimeout(ctx, 24*time.Hour)
	defer cancel()
	stall := time.AfterFunc(maxStall, cancel)
	defer stall.Stop()

	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		chunks := bufio.NewWriterSize(w, chunkBytes)
		w.CloseWithError(cmp.Or(write(chunks), chunks.Flush()))
	}()
	info, err := objects.Put(ctx, meta, readerFunc(func(p []byte) (int, error) {
		defer stall.Reset(maxStall)
		return r.Read(p)
	}))
	r.Close()
	<-written
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{Name: meta.Name, Time: now, Bytes: info.Size}, nil
}

// Remove deletes one checkpoint.
func (s Store) Remove(ctx context.Context, c Checkpoint) error {
	objects, err := s.Conn.JS.ObjectStore(ctx, s.bucket())
	if err != nil {
		return err
	}
	return objects.Delete(ctx, c.Name)
}

// Load calls restore on the newest of kept that is whole, and returns kept from
// that one on. It logs each that it passes over, and returns ErrDamaged if none
// is left.
func (s Store) Load(ctx context.Context, kept []Checkpoint, restore func([]byte) error, log *zap.Logger) ([]Checkpoint, error) {
	var err error
	for i, c := range kept {
		if err = s.load(ctx, c, restore); err == nil {
			return kept[i:], nil
		} else if !errors.Is(err, ErrDamaged) {
			return nil, err
		}
		log.Error("a checkpoint is damaged; falling back to the one before, and learning again from there",
			zap.String("checkpoint", c.Name), zap.Error(err))
	}
	return nil, err
}

func (s Store) load(ctx context.Context, c Checkpoint, restore func([]byte) error) error {
	damaged := func(err error) error {
		return fmt.Errorf("%w %s in bucket %s: %w", ErrDamaged, c.Name, s.bucket(), err)
	}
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
	stream, err := s.Conn.JS.Stream(ctx, "OBJ_"+s.bucket())
	if err != nil {
		return err
	}
	// The chunks are asked for one by one. Get would wait for ever for one that is
	// missing, or that fails NATS's own checksum, and that looks like an outage.
	snapshot, digest := make([]byte, 0, c.Bytes), sha256.New()
	for seq, i := uint64(1), uint32(0); i < info.Chunks; i++ {
		chunk, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(s.chunkSubject(info)))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return damaged(fmt.Errorf("only %d of its %d chunks can be read", i, info.Chunks))
		} else if err != nil {
			return err
		}
		digest.Write(chunk.Data)
		snapshot, seq = append(snapshot, chunk.Data...), chunk.Sequence+1
	}
	if jetstream.GetObjectDigestValue(digest) != info.Digest {
		return damaged(jetstream.ErrDigestMismatch)
	}
	if err := restore(snapshot); err != nil {
		return damaged(err)
	}
	return nil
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

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
