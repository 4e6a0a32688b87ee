package serve

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// There is no label for the model, since any client can make names up.
var predictionTimes = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name: "freshet_serve_prediction_seconds", Help: "Time taken by each well-formed request for predictions, over NATS or HTTP.",
	Buckets: prometheus.ExponentialBuckets(0.000025, 4, 9),
}, []string{"outcome"})

func observe(began time.Time, err error) {
	outcome := "answered"
	if err != nil {
		outcome = "refused"
	}
	predictionTimes.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
}
