package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/freshet/freshet/internal/broker/brokertest"
	"github.com/freshet/freshet/internal/feature"
	"github.com/freshet/freshet/internal/spec"
)

func nothing(context.Context, Model) error { return nil }

func TestEveryReaderGivesAClassTheSameIndex(t *testing.T) {
	c := Catalog{brokertest.Start(t).Connect()}
	m, _, err := c.Create(t.Context(), "m", spec.Spec{}, Resources{nothing, nothing})
	if err != nil {
		t.Fatal(err)
	}
	state, err := c.State(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	seen := make([]feature.Schema, 16)
	var readers sync.WaitGroup
	for i := range seen {
		readers.Go(func() {
			var err error
			seen[i], err = state.SchemaStore(t.Context(), zap.NewNop()).Extend(func(s *feature.Schema) {
				s.Classes = append(s.Classes, fmt.Sprint(i))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	final, _, err := state.Schema().Read(t.Context())
	if err != nil || len(final.Classes) != len(seen) {
		t.Fatalf("the classes are %v, %v", final.Classes, err)
	}
	for _, s := range seen {
		if !slices.Equal(s.Classes, final.Classes[:len(s.Classes)]) {
			t.Errorf("%v is not the start of %v", s.Classes, final.Classes)
		}
	}
}

func TestAnInterruptedCreateIsNotServedAndCanBeFinishedOrReplaced(t *testing.T) {
	c := Catalog{brokertest.Start(t).Connect()}
	for name, again := range map[string]spec.Spec{"finished": {}, "replaced": {Batch: 7}} {
		var interrupted, removed string
		_, _, err := c.Create(t.Context(), name, spec.Spec{}, Resources{Make: func(_ context.Context, m Model) error {
			interrupted = m.ID
			return nats.ErrTimeout
		}})
		if _, missing := c.Get(t.Context(), name); err == nil || !errors.Is(missing, ErrNotFound) {
			t.Fatalf("create gave %v, and then get %v", err, missing)
		}
		m, created, err := c.Create(t.Context(), name, again, Resources{nothing, func(_ context.Context, m Model) error {
			removed = m.ID
			return nil
		}})
		if replaced := again.Batch != 0; err != nil || !created || (m.ID != interrupted) != replaced || (removed == interrupted) != replaced {
			t.Errorf("%s: began %s, removed %q, made %+v, %v", name, interrupted, removed, m, err)
		}
	}
}
