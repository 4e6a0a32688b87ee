// Package inspect decides from a sample how a file will be learned.
package inspect

import (
	"context"
	"errors"

	"github.com/freshet/freshet/internal/feature"
	"github.com/freshet/freshet/internal/input"
	"github.com/freshet/freshet/internal/spec"
)

// A Report is what a sample says of a file.
type Report struct {
	Settings  feature.Settings
	Schema    feature.Schema
	Loss, Why string
	Warnings  []string
}

// Input examines the start of r.
func Input(_ context.Context, r *input.Reader, settings feature.Settings, loss string) (Report, error) {
	if loss == "" {
		return Report{}, errors.New("give --loss")
	}
	s := spec.Spec{Features: settings}
	s.Learning.Loss = loss
	if err := s.Complete(); err != nil {
		return Report{}, err
	}
	store := feature.NewLocalSchema(feature.Schema{})
	err := feature.NewExtractor(s.Features, feature.Schema{}, store).Extract(new(feature.Rows), r.Sample())
	return Report{Settings: s.Features, Schema: store.Schema(), Loss: loss}, err
}
