package sgd_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/freshet/freshet/pkg/sgd"
)

func features(x row) []sgd.Feature {
	var out []sgd.Feature
	for j, v := range x.numbers {
		out = append(out, sgd.Number([]string{"a", "b\xff", ""}[j], v))
	}
	for i, key := range x.keys {
		out = append(out, sgd.Indexed(key, float64(x.values[i])))
	}
	return out
}

func saved(t *testing.T, l *sgd.Learner) []byte {
	var out bytes.Buffer
	_, err := l.WriteTo(&out)
	must(t, err)
	return out.Bytes()
}

func TestLearnerIsATableSteppedByTheRow(t *testing.T) {
	each(t, []string{"squared", "softmax"}, []string{""}, func(t *testing.T, c sgd.Config) {
		rows := mixed(c.Task(), 301, 32)
		l, err := sgd.NewLearner(c)
		must(t, err)
		for i := range rows[:300] {
			rows[i].weight = 1
			must(t, l.Learn(rows[i].label, features(rows[i])...))
			if i == 100 {
				l, err = sgd.RestoreLearner(saved(t, l))
				must(t, err)
			}
		}
		before := saved(t, l)
		asked := append(features(rows[300]), sgd.Indexed(2, 1), sgd.Category("new", "x"), sgd.Number("new", 4))
		got := l.Probabilities(asked...)
		if got == nil {
			got = []float64{l.Predict(asked...)}
		}
		for k, want := range newTrainer(t, c).learn(rows[:300], 1).predict(rows[300:]) {
			near(t, "the prediction", got[k], want, 1e-6)
		}
		if !bytes.Equal(saved(t, l), before) {
			t.Error("predicting changed the learner")
		}
		near(t, "the rows scored", l.Metrics().Weight, 300, 0.005)
	})
}

func TestLearnerRefusesBadRows(t *testing.T) {
	for _, bad := range []struct {
		loss         string
		label, value float64
		want         string
	}{
		{"logistic", -1, 0, "from 0 to 1"},
		{"softmax", 1.5, 0, "index of a class"},
		{"softmax", math.NaN(), 0, "index of a class"},
		{"poisson", -2, 0, "negative"},
		{"squared", math.NaN(), 0, "label is NaN"},
		{"squared", 1, math.Inf(1), "feature 1 of the row is +Inf"},
	} {
		l, err := sgd.NewLearner(sgd.Config{Loss: bad.loss})
		must(t, err)
		before := saved(t, l)
		err = l.Learn(bad.label, sgd.Number("x", bad.value))
		if err == nil || !strings.Contains(err.Error(), bad.want) || !bytes.Equal(saved(t, l), before) {
			t.Errorf("%+v: the error is %v, or the learner changed", bad, err)
		}
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	for want, c := range map[string]sgd.Config{
		"the choices are hinge, huber":     {Loss: "l2"},
		"the choices are adagrad, adam":    {Loss: "squared", Optimizer: "rmsprop"},
		"the choices are 1/sqrt, 1/t":      {Loss: "squared", Schedule: "cosine"},
		"rate is NaN":                      {Loss: "squared", Rate: math.NaN()},
		"quantile is 90":                   {Loss: "quantile", Quantile: 90},
		"hidden is -1":                     {Loss: "squared", Hidden: -1},
		"not both":                         {Loss: "squared", Hidden: 2, Factors: 2},
		"squared loss takes no delta":      {Loss: "squared", Delta: 2},
		"sgd optimizer takes no momentum":  {Loss: "squared", Optimizer: "sgd", Momentum: new(0.9)},
		"ftrl optimizer takes no schedule": {Loss: "squared", Optimizer: "ftrl", Schedule: "1/t"},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
