package httpapi

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"

	"github.com/freshet/freshet/internal/broker"
	"github.com/freshet/freshet/internal/catalog"
	"github.com/freshet/freshet/internal/feature"
	"github.com/freshet/freshet/internal/format"
	"github.com/freshet/freshet/internal/input"
	"github.com/freshet/freshet/internal/joiner"
	"github.com/freshet/freshet/internal/rowlog"
	"github.com/freshet/freshet/internal/serve"
)

const (
	keyHeader  = "Idempotency-Key"
	blockBytes = 128 << 10

	// roomTime is how long a request that is partly stored waits for room for the rest.
	roomTime = 10 * time.Second
)

// formats are the media types that settle a body's format. Any other, such as
// the one that curl sends unasked, leaves it to be recognised as a file's is.
var formats = map[string]string{"text/csv": "csv", "text/tab-separated-values": "tsv"}

// A receipt says that rows are safe in the log.
type receipt struct {
	Stored   int      `json:"rows_stored"`
	Repeated int      `json:"rows_repeated"` // of those, how many an earlier request had stored
	Notes    []string `json:"notes,omitempty"`
}

// A parcel is some of a request's rows.
type parcel struct {
	format.Block
	rows int
}

// An upload is a request's rows, all read before any is stored.
type upload struct {
	parcels []parcel
	notes   []string
	id      string // the same whenever the request is repeated, if it has a key
	first   uint64 // likewise: the partition of the first parcel, before it is reduced
}

func (a *API) storeRows(w http.ResponseWriter, r *http.Request) error {
	return a.withUpload(w, r, func(m catalog.Model, u *upload) error {
		return a.store(w, r, u, func(i int) *nats.Msg {
			partition := (u.first + uint64(i)) % uint64(m.Spec.Partitions)
			return m.Log(a.client.Conn).Message(int(partition), u.parcels[i].Block)
		})
	})
}

func (a *API) storeLabels(w http.ResponseWriter, r *http.Request) error {
	return a.withUpload(w, r, func(m catalog.Model, u *upload) error {
		if !m.Spec.Joins() {
			return serve.Refuse(http.StatusConflict, "model %s was created without --id, so it takes no late labels: post whole rows instead", m.Name)
		}
		if err := checkLabels(u, m.Spec.Features.ID, m.Spec.Features.Label); err != nil {
			return err
		}
		return a.store(w, r, u, func(i int) *nats.Msg {
			return &nats.Msg{Subject: joiner.Log{Model: m}.Labels(), Data: u.parcels[i].Data}
		})
	})
}

func checkLabels(u *upload, fields ...string) error {
	var document format.Document
	for _, p := range u.parcels {
		if p.Layout.Kind != format.JSON {
			return serve.Refuse(http.StatusBadRequest, "labels must be JSON objects, each with the fields %q", fields)
		}
		number := p.Line - 1
		for line := range bytes.Lines(p.Data) {
			if number++; len(format.Trim(line)) == 0 {
				continue
			}
			if err := document.Parse(line); err != nil {
				return serve.Refuse(http.StatusBadRequest, "line %d: %v", number, err)
			}
			for _, field := range fields {
				if _, ok := document.Field(field); !ok {
					return serve.Refuse(http.StatusBadRequest, "line %d has no %q", number, field)
				}
			}
		}
	}
	return nil
}

func (a *API) withUpload(w http.ResponseWriter, r *http.Request, use func(catalog.Model, *upload) error) error {
	m, err := a.server.Model(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	return a.withBody(w, r, func(body []byte) error {
		media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		u := &upload{id: rand.Text(), first: a.turn.Add(1)}
		if key := r.Header.Get(keyHeader); key != "" {
			// With the body in the id, a key that is reused by mistake loses no rows.
			u.first = xxhash.Sum64String(key)
			u.id = fmt.Sprintf("%x-%x", u.first, xxhash.Sum64(body))
		}
		options := input.Options{Format: formats[media], NoHeader: m.Spec.NoHeader, Label: m.Spec.Features.Label, Columns: m.Spec.Header}
		if err := u.read(r.Context(), body, options); errors.Is(err, errTooLarge) {
			return err
		} else if err != nil {
			return serve.Refuse(http.StatusBadRequest, "%v", err)
		}
		return use(m, u)
	})
}

func (u *upload) read(ctx context.Context, body []byte, o input.Options) error {
	reader, err := input.FromBytes(ctx, "request", body, o)
	if err != nil {
		return err
	}
	defer reader.Close()
	isLabel := func(column string) bool { return feature.Fold(column) == feature.Fold(o.Label) }
	if l := reader.Layout(); l.Kind == format.CSV && !slices.ContainsFunc(l.Columns, isLabel) {
		return fmt.Errorf("the body reads as CSV, and has no column %q, which is the label", o.Label)
	}
	for size := 0; size <= maxBodyBytes; { // the body may be compressed
		block, err := reader.Next(blockBytes)
		if errors.Is(err, io.EOF) {
			u.notes = reader.Notes()
			return nil
		} else if err != nil {
			return err
		}
		p := parcel{Block: block}
		for _, length := range reader.Lengths() {
			if length > 1 {
				p.rows++
			}
		}
		if size += len(block.Data); p.rows > 0 {
			p.Data = bytes.Clone(p.Data)
			u.parcels = append(u.parcels, p)
		}
	}
	return errTooLarge
}

// store publishes an upload's parcels in order, and replies with a receipt.
func (a *API) store(w http.ResponseWriter, r *http.Request, u *upload, message func(parcel int) *nats.Msg) error {
	done, began := receipt{Notes: u.notes}, time.Now()
	for i := 0; i < len(u.parcels); {
		repeated, err := rowlog.Offer(r.Context(), a.client.Conn, message(i), fmt.Sprintf("%s-%d", u.id, i))
		if errors.Is(err, rowlog.ErrNoRoom) && done.Stored > done.Repeated && time.Since(began) < roomTime &&
			broker.Sleep(r.Context(), 100*time.Millisecond) == nil {
			continue
		} else if err != nil {
			return notStored(err, done.Stored)
		}
		if done.Stored += u.parcels[i].rows; repeated {
			done.Repeated += u.parcels[i].rows
		}
		i++
	}
	return reply(w, http.StatusOK, done)
}

func notStored(err error, stored int) error {
	refusal := serve.AsError(err)
	status := refusal.Status
	if errors.Is(err, rowlog.ErrNoRoom) {
		status = http.StatusTooManyRequests
	} else if errors.Is(err, nats.ErrMaxPayload) {
		status = http.StatusRequestEntityTooLarge
	}
	if stored == 0 {
		return serve.Refuse(status, "%v", refusal)
	}
	return serve.Refuse(status, "%v. The first %d rows are stored: send the rest, or all of them with the same %s", refusal, stored, keyHeader)
}
