package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/freshet/freshet/internal/feature"
	"github.com/freshet/freshet/internal/input"
	"github.com/freshet/freshet/internal/model"
)

const scoreBlockBytes = 128 << 10

// A scoring is one pass of a saved model over a file.
type scoring struct {
	*model.Scorer
	model   *model.Model
	weights *model.Weights
	labels  bool   // a row needs a label that the model knows
	rejects string // a path for the bad rows

	good, bad uint64
}

func newScoring(m *model.Model, rejects string) (*scoring, error) {
	scorer, err := model.NewScorer(m.Spec.Learning)
	return &scoring{Scorer: scorer, model: m, weights: m.Weights(), rejects: rejects}, err
}

// run parses a file as training would have, and hands its rows to use.
func (s *scoring) run(ctx context.Context, c *cli.Command, path string, use func(*feature.Rows) error) error {
	r, err := input.Open(ctx, path, fileOptions(c, s.model.Spec))
	if err != nil {
		return err
	}
	defer r.Close()
	defer tellNotes(c, r)
	if err := s.checkColumns(c, path, r.Layout().Columns); err != nil {
		return err
	}
	rejects, err := newRejectLog(c, s.rejects)
	if err != nil {
		return err
	}
	extractor := feature.NewExtractor(s.model.Spec.Features, s.model.Schema, nil).WarnOfNaN(warner(c))
	if s.labels {
		extractor.RequireLabels()
	}
	for rows := new(feature.Rows); ; {
		block, err := r.Next(scoreBlockBytes)
		if errors.Is(err, io.EOF) {
			return rejects.close(s.good)
		}
		if err == nil {
			err = extractor.Extract(rows, block)
		}
		if err == nil {
			err = use(rows)
		}
		if err != nil {
			return err
		}
		for _, reject := range rows.Rejects {
			rejects.add(reject)
		}
		s.good, s.bad = s.good+uint64(rows.Len()-len(rows.Rejects)), rejects.count
	}
}

// checkColumns speaks up if a CSV file lacks columns that the model learned from.
func (s *scoring) checkColumns(c *cli.Command, path string, columns []string) error {
	var missing []string
	for _, known := range s.model.Schema.Columns {
		if !slices.ContainsFunc(columns, func(name string) bool { return feature.Fold(name) == feature.Fold(known.Name) }) {
			missing = append(missing, known.Name)
		}
	}
	if len(columns) == 0 || len(missing) == 0 {
		return nil
	}
	list := strings.Join(missing[:min(len(missing), 20)], ", ")
	if len(missing) == len(s.model.Schema.Columns) {
		return fmt.Errorf("%s has none of the model's columns, such as %s", path, list)
	}
	tell(c, "warning: %s lacks %d of the model's columns, which count as absent: %s", path, len(missing), list)
	return nil
}
