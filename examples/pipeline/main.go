// Pipeline predicts whether each visitor will click, and tells the model later
// whether they did. The model starts from nothing, and improves as it serves.
//
//	freshet up &
//	freshet create ads --id visit --label click --classes no,yes --loss logistic
//	go run ./examples/pipeline
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/freshet/freshet/pkg/client"
)

type visit struct {
	ID   string `json:"visit"`
	Page string `json:"page"`
}

type outcome struct {
	ID    string `json:"visit"`
	Click string `json:"click"`
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	conn, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL))
	if err != nil {
		return err
	}
	defer conn.Close()
	ads, err := client.New(conn, "ads")
	if err != nil {
		return err
	}

	// What the model has to find out.
	pages, chances := []string{"news", "shop"}, []float64{0.1, 0.8}

	for range 5 {
		var outcomes []any
		var predicted [2]client.Prediction
		for i := range 200 {
			page, id := i%2, fmt.Sprintf("%x", rand.Uint64())
			if predicted[page], err = ads.Predict(ctx, visit{id, pages[page]}); err != nil {
				return err
			}
			click := "no"
			if rand.Float64() < chances[page] {
				click = "yes"
			}
			outcomes = append(outcomes, outcome{id, click})
		}
		fmt.Printf("news %.2f, shop %.2f, from version %s\n",
			predicted[0].Probabilities["yes"], predicted[1].Probabilities["yes"], predicted[1].Version)

		// The labels come later, with nothing but the id.
		if err := ads.Label(ctx, outcomes...); err != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
	return nil
}
