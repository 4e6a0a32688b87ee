// Package cluster tests the programs as they are deployed: real processes, a
// real nats-server and real signals, observed through the command line.
//
// The tests are short unless flags say otherwise:
//
//	go test ./test/cluster -v -timeout 1h -run Storm -kills 100 -seed 7
//	go test ./test/cluster -v -timeout 1h -run 'Recovery|Overload|Late' -long
package cluster

import (
	"flag"
	"os"
	"testing"
)

var (
	kills = flag.Int("kills", 0, "go on with each storm until it has killed so many processes")
	seed  = flag.Uint64("seed", 1, "of a storm's faults")
	long  = flag.Bool("long", false, "also run the tests that take minutes or need a quiet machine")

	trainFile  = flag.String("train", "", "the absolute path of a CSV file for the storms, in place of the flights example")
	testFile   = flag.String("held-out", "", "the absolute path of the held-out file that goes with -train")
	modelFlags = flag.String("model", "--label late --categorical month,day,hour,flight,time_hour --cross month:day,origin:time_hour,carrier:flight",
		"the model flags that go with -train")
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
