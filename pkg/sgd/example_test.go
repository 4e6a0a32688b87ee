package sgd_test

import (
	"bytes"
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
