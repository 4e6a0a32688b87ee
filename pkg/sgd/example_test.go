package sgd_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/freshet/freshet/pkg/sgd"
)

// Columns need no scaling, and categories no dictionary.
func ExampleLearner() {
	learner, err := sgd.NewLearner(sgd.Config{Loss: "squared"})
	if err != nil {
		log.Fatal(err)
	}
	for i := range 5000 {
		area, city, premium := float64(30+i*37%90), "Leeds", 0.0
		if i%7 < 3 {
			city, premium = "York", 50_000
		}
		if err := learner.Learn(2000*area+premium, sgd.Number("area", area), sgd.Category("city", city)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.0f thousand\n", learner.Predict(sgd.Number("area", 100), sgd.Category("city", "York"))/1000)
	// Output: 250 thousand
}

// A factorization machine learns who likes what, which no sum of weights can.
func ExampleLearner_factors() {
	learner, err := sgd.NewLearner(sgd.Config{Loss: "logistic", Factors: 4})
	if err != nil {
		log.Fatal(err)
	}
	pets, foods := []string{"cat", "rabbit"}, []string{"fish", "carrot"}
	for i := range 2000 {
		pet, food, likes := i%2, i/2%2, 0.0
		if pet == food {
			likes = 1
		}
		if err := learner.Learn(likes, sgd.Category("pet", pets[pet]), sgd.Category("food", foods[food])); err != nil {
			log.Fatal(err)
		}
	}
	for _, food := range foods {
		fmt.Printf("%s %.1f\n", food, learner.Probabilities(sgd.Category("pet", "cat"), sgd.Category("food", food))[1])
	}
	// Output:
	// fish 1.0
	// carrot 0.0
}

func ExampleRestoreLearner() {
	learner, err := sgd.NewLearner(sgd.Config{Loss: "softmax", Optimizer: "adagrad"})
	if err != nil {
		log.Fatal(err)
	}
	for i := range uint32(300) {
		if err := learner.Learn(float64(i%3), sgd.Indexed(10+i%3, 0.5)); err != nil {
			log.Fatal(err)
		}
	}
	var file bytes.Buffer
	if _, err := learner.WriteTo(&file); err != nil {
		log.Fatal(err)
	}
	restored, err := sgd.RestoreLearner(file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("class", restored.Predict(sgd.Indexed(12, 0.5)))
	// Output: class 2
}

// Two workers pull the same weights, so the second step of each round is stale.
func ExampleTable() {
	config := sgd.Config{Loss: "squared"}
	table, err := sgd.NewTable(config, 0, 1<<20)
	if err != nil {
		log.Fatal(err)
	}
	model, err := sgd.NewModel(config)
	if err != nil {
		log.Fatal(err)
	}

	// Two rows of one feature each: the key 17 goes with 3, and the key 4711 with 5.
	keys := []uint32{17, 4711}
	batch := sgd.Batch{Labels: []float64{3, 5}, Weights: []float64{1, 1}, Ends: []int32{1, 2}, Features: []uint32{0, 1}}
	var (
		params    sgd.Params
		metrics   sgd.Metrics
		marks     [2]sgd.Marks
		gradients [2]sgd.Gradient
	)
	for range 100 {
		for worker := range 2 {
			if err := table.Pull(&params, &marks[worker], keys, sgd.Shape{}); err != nil {
				log.Fatal(err)
			}
			model.Gradient(&gradients[worker], &metrics, &batch, &params)
		}
		for worker := range 2 {
			if err := table.Step(&gradients[worker], &marks[worker]); err != nil {
				log.Fatal(err)
			}
		}
	}
	fmt.Printf("%.1f\n", model.Predict(nil, &batch, &params))
	// Output: [3.0 5.0]
}

// The normal equations give the least-squares line in one step.
func ExampleSolver() {
	config := sgd.Config{Loss: "squared"}
	table, err := sgd.NewTable(config, 0, 1)
	if err != nil {
		log.Fatal(err)
	}
	rows := sgd.Batch{
		Labels: []float64{1, 4, 4, 7}, Weights: []float64{1, 1, 1, 1},
		Columns: 1, Numbers: []float64{0, 1, 2, 3}, Ends: make([]int32, 4),
	}
	end, err := sgd.Solver{Method: "normal"}.Solve(context.Background(), table, &rows, nil, 0)
	if err != nil {
		log.Fatal(err)
	}

	model, err := sgd.NewModel(config)
	if err != nil {
		log.Fatal(err)
	}
	var params sgd.Params
	if err := table.Pull(&params, &sgd.Marks{}, nil, sgd.Shape{Columns: 1}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.2f\n", end.Converged, model.Predict(nil, &rows, &params))
	// Output: true [1.30 3.10 4.90 6.70]
}
