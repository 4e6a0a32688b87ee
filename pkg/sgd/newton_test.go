package sgd

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestNewtonHoldsTheRidgeSolutionWhateverTheBatchesAndStaleness(t *testing.T) {
	s := newSurvey("squared", 400, 7)
	for i := range s.Len() { // constant, then a leap; one wild value; one wild label
		if s.Numbers[i*3+2] += 5000; i < 150 {
			s.Numbers[i*3+2] = 3
		}
	}
	s.Numbers[300*3], s.Labels[310], s.Weights[300], s.Weights[310] = 1e6, 1e4, 1, 1
	for _, c := range []Config{{L2: 0.03}, {L2: 0.3, NoIntercept: true}} {
		c.Loss, c.Optimizer = "squared", "newton"
		for _, pace := range [][2]int{{1, 0}, {1, 30}, {7, 3}, {64, 16}, {400, 0}} {
			t.Run(fmt.Sprint(c.NoIntercept, pace), func(t *testing.T) {
				table := emptyTable(t, c)
				for _, rows := range [][2]int{{0, 100}, {100, 400}} {
					s.slice(rows[0], rows[1]).stream(t, table, pace[0], pace[1])
					wantCoefficients(t, s.coefficients(t, table), s.slice(0, rows[1]).ridge(t, c), 1e-6)
				}
			})
		}
	}
}

func TestNewtonIsExactWithAColumnThatComesLate(t *testing.T) {
	s, c := newSurvey("squared", 200, 8), Config{Loss: "squared", Optimizer: "newton", L2: 0.01}
	early := s.slice(0, 120)
	early.Columns, early.Numbers = 2, nil
	for i := range early.Len() {
		early.Numbers, s.Numbers[i*3+2] = append(early.Numbers, s.Numbers[i*3:][:2]...), math.NaN()
	}
	table := emptyTable(t, c)
	early.stream(t, table, 16, 2)
	s.slice(120, 200).stream(t, table, 16, 2)
	wantCoefficients(t, s.coefficients(t, table), s.ridge(t, c), 1e-6)
}

func TestNewtonIsExactWithoutRidgeAndWithLasso(t *testing.T) {
	s := newSurvey("squared", 400, 9)
	for _, l1 := range []float64{0, 0.1} {
		c := Config{Loss: "squared", Optimizer: "newton", L1: l1}
		table := emptyTable(t, c)
		s.stream(t, table, 16, 4)
		w := s.coefficients(t, table)
		if _, steepest := s.objective(c, w); steepest > 1e-6 || slices.Contains(w, 0) != (l1 > 0) {
			t.Errorf("l1 %g: the objective still falls by %g at %g", l1, steepest, w)
		}
	}
}

func TestNewtonForgetsByItsHalfLife(t *testing.T) {
	s, c := newSurvey("squared", 300, 10), Config{Loss: "squared", Optimizer: "newton", L2: 0.01, HalfLife: 50}
	fill(s.Weights, 1)
	table := emptyTable(t, c)
	s.stream(t, table, 1, 0)
	for i := range s.Weights {
		s.Weights[i] = math.Exp2(float64(i) / c.HalfLife)
	}
	wantCoefficients(t, s.coefficients(t, table), s.ridge(t, c), 1e-6)
}

func TestNewtonNearsTheMinimumOfEveryLossInOnePass(t *testing.T) {
	for _, loss := range Losses() {
		s, c := newSurvey(loss, 4000, 11), Config{Loss: loss, Optimizer: "newton", L2: 0.001}
		table := emptyTable(t, c)
		s.stream(t, table, 32, 3)
		got, _ := s.objective(c, s.coefficients(t, table))

		reference, solver := c, Solver{Method: "newton"}
		if solver.Validate(c) == nil {
			table, _ = s.solve(t, c, solver)
		} else {
			reference.Optimizer = ""
			table = emptyTable(t, reference)
			for range 10 {
				s.stream(t, table, 32, 0)
			}
		}
		if want, _ := s.objective(c, s.coefficients(t, table)); !(got < 1.005*want) {
			t.Errorf("%s: the objective is %g, and its minimum about %g", loss, got, want)
		}
	}
}

func TestNewtonStaysExactThroughASolutionAndASnapshot(t *testing.T) {
	s, c := newSurvey("squared", 300, 12), Config{Loss: "squared", Optimizer: "newton", L2: 0.01}
	table, _ := s.slice(0, 100).solve(t, c, Solver{Method: "lbfgs"})
	s.slice(100, 200).stream(t, table, 16, 0)
	var snapshot bytes.Buffer
	if _, err := table.WriteTo(&snapshot); err != nil {
		t.Fatal(err)
	}
	if _, err := RestoreTable(snapshot.Bytes()[:snapshot.Len()-8]); err == nil {
		t.Error("a snapshot that was cut short was restored")
	}
	table, err := RestoreTable(snapshot.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	s.slice(200, 300).stream(t, table, 16, 0)
	wantCoefficients(t, s.coefficients(t, table), s.ridge(t, c), 1e-6)
}

func TestNewtonRefusesAPullPastItsLimitAndGoesOn(t *testing.T) {
	table := emptyTable(t, Config{Loss: "squared", Optimizer: "newton"})
	keys := make([]uint32, newtonWeights)
	for i := range keys {
		keys[i] = uint32(i)
	}
	pull := func(keys []uint32) error { return table.Pull(&Params{}, &Marks{}, keys, Shape{Columns: 1}) }
	if err := pull(keys[:1000]); err != nil {
		t.Fatal(err)
	}
	if err := pull(keys[900:1023]); err == nil || !strings.Contains(err.Error(), "at most 1024 weights") || table.Keys() != 1000 {
		t.Fatalf("got %v and %d keys, want a refusal that changes nothing", err, table.Keys())
	}
	if err := pull(keys[900:1022]); err != nil {
		t.Fatal(err)
	}
	s := numericSurvey(mat.NewDense(2, 1, []float64{1, 2}), []float64{3, 5})
	s.stream(t, table, 2, 0)
	wantCoefficients(t, s.coefficients(t, table), []float64{1, 2}, 1e-9)
}
