package sgd_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/freshet/freshet/pkg/sgd"
)

func figures(m *sgd.Metrics) map[string]float64 {
	predicted, actual := m.Calibration()
	return map[string]float64{
		"loss": m.MeanLoss(), "baseline": m.MeanBaseline(), "accuracy": m.Accuracy(), "AUC": m.AUC(),
		"RMSE": m.RMSE(), "MAE": m.MAE(), "mean prediction": predicted, "mean label": actual,
	}
}

func TestMetricsMergeAcrossWorkers(t *testing.T) {
	each(t, sgd.Losses(), []string{""}, func(t *testing.T, c sgd.Config) {
		rows := mixed(c.Task(), 900, 17)
		tr, test := newTrainer(t, c).learn(rows[:400], 20), rows[400:]
		merged := tr.evaluate(test[470:])
		merged.Add(&sgd.Metrics{})
		for part := range slices.Chunk(test[:470], 37) {
			merged.Add(tr.evaluate(part))
		}
		for name, want := range figures(tr.evaluate(test)) {
			near(t, name, figures(merged)[name], want, 1e-6)
		}
	})
}

func TestMetricsMatchGonum(t *testing.T) {
	rows := mixed(sgd.Binary, 3000, 18)
	tr, test := newTrainer(t, sgd.Config{Loss: "logistic"}).learn(rows[:200], 20), rows[200:]
	var chances, labels, weights, right, misses, squares []float64
	var positive []bool
	predictions := tr.predict(test)
	for i, r := range test {
		p := predictions[2*i+1]
		chances, labels, weights = append(chances, p), append(labels, r.label), append(weights, r.weight)
		miss := math.Abs(p - r.label)
		right, misses, squares = append(right, 1-math.Round(miss)), append(misses, miss), append(squares, miss*miss)
		positive = append(positive, r.label == 1)
	}
	got := figures(tr.evaluate(test))
	near(t, "the accuracy", got["accuracy"], stat.Mean(right, weights), 1e-9)
	near(t, "the MAE", got["MAE"], stat.Mean(misses, weights), 1e-9)
	near(t, "the RMSE", got["RMSE"], math.Sqrt(stat.Mean(squares, weights)), 1e-9)
	near(t, "the mean prediction", got["mean prediction"], stat.Mean(chances, weights), 1e-9)
	near(t, "the mean label", got["mean label"], stat.Mean(labels, weights), 1e-9)

	stat.SortWeightedLabeled(chances, positive, weights)
	truePositives, falsePositives, _ := stat.ROC(nil, chances, positive, weights)
	near(t, "the AUC", got["AUC"], integrate.Trapezoidal(falsePositives, truePositives), 1e-4)
}
