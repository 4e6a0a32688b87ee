// Package catalog records which models exist, and what their processes must
// agree on: settings, schema, and the owner and checkpoints of each shard.
package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/freshet/freshet/internal/broker"
	"github.com/freshet/freshet/internal/spec"
)

const (
	modelsBucket = "freshet_models"

	maxConflicts = 1000 // before a compare-and-set is given up
)

// ErrNotFound means that no model of a name is ready.
var ErrNotFound = errors.New("there is no model")

// A Phase is a stage in a model's life. Making and removing one take several
// steps, which anyone may repeat after a crash. Only a ready model is served.
type Phase string

// The phases, in order.
const (
	Creating Phase = "creating"
	Ready    Phase = "ready"
	Deleting Phase = "deleting"
)

// A Model is an entry of the catalog.
type Model struct {
	Name     string    `json:"name"`
	ID       string    `json:"id"` // random, so a name that is used again names another model
	Phase    Phase     `json:"phase"`
	Created  time.Time `json:"created"`
	Spec     spec.Spec `json:"spec"`
	Original spec.Spec `json:"original"`           // as created, so that create can be repeated after an update
	Rollback *Rollback `json:"rollback,omitempty"` // the latest
	Revision uint64    `json:"-"`                  // changes with any of the above
}

// A name goes into subjects, keys and the names of folders.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// CheckName returns an error unless a model may have this name.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a model: use up to 64 of A-Z, a-z, 0-9, - and _, starting with a letter or digit", name)
	}
	return nil
}

// A Catalog is the models of one NATS account.
type Catalog struct{ Conn *broker.Conn }

// read returns a model in any phase. Its Revision is 0 if there is none.
func (c Catalog) read(ctx context.Context, name string) (Entry[Model], Model, error) {
	if err := CheckName(name); err != nil {
		return Entry[Model]{}, Model{}, err
	}
	bucket, err := c.Conn.JS.KeyValue(ctx, modelsBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return Entry[Model]{}, Model{}, nil
	} else if err != nil {
		return Entry[Model]{}, Model{}, err
	}
	entry := Entry[Model]{bucket, name}
	m, revision, err := entry.Read(ctx)
	m.Revision = revision
	return entry, m, err
}

// Get returns a ready model, or ErrNotFound with the names of those there are.
func (c Catalog) Get(ctx context.Context, name string) (Model, error) {
	_, m, err := c.read(ctx, name)
	if err == nil && m.Phase != Ready {
		return Model{}, c.notFound(ctx, name)
	}
	return m, err
}

func (c Catalog) notFound(ctx context.Context, name string) error {
	models, _ := c.List(ctx) // only to be helpful
	if len(models) == 0 {
		return fmt.Errorf("%w %q: make it with `freshet create`", ErrNotFound, name)
	}
	var names []string
	for _, m := range models {
		names = append(names, m.Name)
	}
	return fmt.Errorf("%w %q; the models are: %s", ErrNotFound, name, strings.Join(names, ", "))
}

// List returns the ready models in order of name.
func (c Catalog) List(ctx context.Context) ([]Model, error) {
	stream, err := c.Conn.JS.Stream(ctx, "KV_"+modelsBucket)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	var models []Model
	for _, subject := range slices.Sorted(maps.Keys(info.State.Subjects)) {
		_, m, err := c.read(ctx, strings.TrimPrefix(subject, "$KV."+modelsBucket+"."))
		if err != nil {
			return nil, err
		}
		if m.Phase == Ready {
			models = append(models, m)
		}
	}
	return models, nil
}

// Resources makes and removes what a model has outside the catalog. Both must
// be safe to repeat.
type Resources struct {
	Make, Remove func(context.Context, Model) error
}

// Create makes a model, and reports whether it was new. If one of that name has
// other settings, it fails with the difference.
func (c Catalog) Create(ctx context.Context, name string, s spec.Spec, r Resources) (m Model, created bool, err error) {
	if err := CheckName(name); err != nil {
		return Model{}, false, err
	}
	if err := makeBucket(ctx, c.Conn, modelsBucket, s.Replicas); err != nil {
		return Model{}, false, err
	}
	for range maxConflicts {
		entry, m, err := c.read(ctx, name)
		if err != nil {
			return Model{}, false, err
		}
		changes := difference(m.Spec, s)
		same := len(changes) == 0 || len(difference(m.Original, s)) == 0
		switch {
		case m.Revision == 0:
			id := strings.ToLower(rand.Text()[:10])
			_, err = entry.Swap(ctx, 0, Model{Name: name, ID: id, Phase: Creating, Created: time.Now().UTC(), Spec: s, Original: s})
		case m.Phase == Ready && same:
			return m, false, nil
		case m.Phase == Ready:
			return Model{}, false, fmt.Errorf("model %s exists with other settings: %s. Choose another name, or run `freshet delete %[1]s` first",
				name, strings.Join(changes, "; "))
		case m.Phase == Creating && same:
			if m, err = c.finish(ctx, entry, m, r); err == nil {
				return m, true, nil
			}
		default: // left by a create or delete that did not finish
			err = c.remove(ctx, entry, m, r)
		}
		if err != nil && !errors.Is(err, ErrConflict) {
			return Model{}, false, err
		}
	}
	return Model{}, false, ErrConflict
}

func (c Catalog) finish(ctx context.Context, entry Entry[Model], m Model, r Resources) (Model, error) {
	err := makeBucket(ctx, c.Conn, stateBucket(m.Name), m.Spec.Replicas)
	if err == nil {
		err = r.Make(ctx, m)
	}
	if err != nil {
		if !broker.Unavailable(err) { // give back the storage that it has reserved
			if undo := c.remove(ctx, entry, m, r); errors.Is(undo, ErrConflict) {
				return Model{}, undo
			}
		}
		return Model{}, err
	}
	m.Phase = Ready
	m.Revision, err = entry.Swap(ctx, m.Revision, m)
	return m, err
}

// Update changes a model's settings. Every role then starts on it afresh, from
// a checkpoint. change may be called several times.
func (c Catalog) Update(ctx context.Context, name string, change func(*spec.Spec) error) (Model, error) {
	return c.amend(ctx, name, func(m *Model) error { return change(&m.Spec) })
}

func (c Catalog) amend(ctx context.Context, name string, change func(*Model) error) (Model, error) {
	for range maxConflicts {
		entry, m, err := c.read(ctx, name)
		if err != nil {
			return Model{}, err
		}
		if m.Phase != Ready {
			return Model{}, c.notFound(ctx, name)
		}
		if err := change(&m); err != nil {
			return Model{}, err
		}
		if m.Revision, err = entry.Swap(ctx, m.Revision, m); !errors.Is(err, ErrConflict) {
			return m, err
		}
	}
	return Model{}, ErrConflict
}

// Delete removes a model, in whatever phase, with all that it has.
func (c Catalog) Delete(ctx context.Context, name string, r Resources) error {
	entry, m, err := c.read(ctx, name)
	if err != nil {
		return err
	}
	if m.Revision == 0 {
		return c.notFound(ctx, name)
	}
	return c.remove(ctx, entry, m, r)
}

func (c Catalog) remove(ctx context.Context, entry Entry[Model], m Model, r Resources) error {
	m.Phase = Deleting
	revision, err := entry.Swap(ctx, m.Revision, m)
	if err != nil {
		return err
	}
	if err := r.Remove(ctx, m); err != nil {
		return err
	}
	if err := c.Conn.JS.DeleteKeyValue(ctx, stateBucket(m.Name)); err != nil && !errors.Is(err, jetstream.ErrBucketNotFound) {
		return err
	}
	return entry.bucket.Delete(ctx, m.Name, jetstream.LastRevision(revision))
}
