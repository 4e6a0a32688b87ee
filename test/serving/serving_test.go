package serving

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/freshet/freshet/internal/model"
	"github.com/freshet/freshet/internal/proctest"
	"github.com/freshet/freshet/pkg/client"
)

const create = "create m --label y --loss logistic "

type answer struct {
	Prediction    json.RawMessage
	Probabilities map[string]float64
	Snapshot      string
	Explanation   model.Explanation
}

// ask returns the answers to JSON Lines.
func (r *rig) ask(rows []byte, header nats.Header) (answers []answer) {
	r.Helper()
	msg, err := r.conn.RequestMsg(&nats.Msg{Subject: "freshet.m.predict", Data: rows, Header: header}, proctest.Patience)
	r.must(err)
	for line := range strings.Lines(string(msg.Data)) {
		answers = append(answers, answer{})
		r.must(json.Unmarshal([]byte(line), &answers[len(answers)-1]))
	}
	return answers
}

func TestServedScoresAreThoseOfAnExport(t *testing.T) {
	number := func(x float64, c int) string { return fmt.Sprint(3*x + float64(c)) }
	classes := func(x float64, c int) string { return fmt.Sprintf(`"class \"%d\""`, (c+int(x))%4) }
	for flags, label := range map[string]world{
		"--loss logistic --cross c:d --shards 3":      usual,
		"--loss softmax --optimizer adam":             classes,
		"--loss squared --l2 0.001 --batch 16":        number,
		"--loss logistic --hidden 4 --batch 16":       usual,
		"--loss squared --optimizer newton":           number,
		"--loss squared --factors 2 --half-life 1000": number,
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.up()
			r.freshet("create m --label y " + flags)
			r.until("a model that has learned nothing answers", func(client.Prediction) bool { return true })
			r.teach(1000, label)
			live := r.settled()

			r.freshet("snapshot m first")
			r.freshet("pin m first")
			r.teach(500, label)
			if pinned := r.predict(); fmt.Sprint(pinned) != fmt.Sprint(live) || pinned.Version != r.exported("--snapshot first").Version {
				t.Errorf("pinned %+v, and was %+v", pinned, live)
			}
			file := r.rows(200, label)
			rows, err := os.ReadFile(file)
			r.must(err)
			table, err := csv.NewReader(strings.NewReader(r.freshet("predict m.freshet " + file))).ReadAll()
			r.must(err)
			answers := r.ask(rows, nil)
			if len(answers) != 200 || len(table) != 201 {
				t.Fatalf("%d answers and %d lines", len(answers), len(table))
			}
			for i, a := range answers {
				cells := []string{string(a.Prediction)}
				if class, err := strconv.Unquote(cells[0]); err == nil {
					cells[0] = class
				}
				for _, column := range table[0][1:] {
					cells = append(cells, fmt.Sprint(a.Probabilities[strings.TrimPrefix(column, "p_")]))
				}
				if fmt.Sprint(cells) != fmt.Sprint(table[1+i]) || a.Snapshot != "first" {
					t.Fatalf("row %d: served %v from %q, and predict wrote %v", i, cells, a.Snapshot, table[1+i])
				}
			}

			r.freshet("unpin m")
			if r.predict().Version == live.Version {
				t.Error("the snapshot is still served")
			}
		})
	}
}

func TestContributionsAddUpToTheScore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.up()
	r.freshet(create + "--cross c:d --text note")
	r.teach(2000, func(x float64, c int) string { return usual(x, c) + `,"note":"very good"` })
	r.settled()
	a := r.ask([]byte(`{"x":2,"c":"c4","d":"d0","note":"very very good"}`), nats.Header{"Freshet-Explain": {"true"}})[0]
	sum, values := a.Explanation.Base, map[string]float64{}
	for _, c := range a.Explanation.Contributions {
		sum, values[c.Feature] = sum+c.Value, c.Value
	}
	odds := math.Log(a.Probabilities["true"] / a.Probabilities["false"])
	if math.Abs(sum-odds) > 1e-4 || math.Abs(a.Explanation.Score-odds) > 1e-4 || values["x"] < 1 || values["c=c4"] <= 0 {
		t.Errorf("the log-odds are %v, and the parts sum to %v: %+v", odds, sum, a.Explanation)
	}
}

// A ledger checks that no version ever gives two predictions.
type ledger struct {
	sync.Mutex
	seen map[string]float64
}

func (l *ledger) note(t testing.TB, p client.Prediction) {
	l.Lock()
	defer l.Unlock()
	if before, ok := l.seen[p.Version]; ok && before != p.Probabilities["true"] {
		t.Errorf("version %s predicted %v, and now %v", p.Version, before, p.Probabilities["true"])
	}
	l.seen[p.Version] = p.Probabilities["true"]
}

func TestManyClientsAreAnsweredDuringCheckpoints(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	holder := r.apart("--checkpoint-every", "50ms")
	r.freshet(create)
	r.serve()
	r.serve()
	r.teach(100, usual)
	r.settled()

	versions := ledger{seen: map[string]float64{}}
	var done atomic.Bool
	var clients sync.WaitGroup
	defer func() { done.Store(true); clients.Wait() }()
	for range 64 {
		clients.Go(func() {
			for asked := false; !asked || !done.Load(); asked = true {
				p, err := r.tryPredict()
				if err != nil {
					t.Error(err)
					return
				}
				versions.note(t, p)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	// Each new paramserver starts from checkpoints that were taken under the load.
	for range 3 {
		r.Run("producer", "--model", "m", "--pace", "2000", r.rows(1000, usual))
		holder.Await("took a checkpoint")
		holder.Terminate()
		holder.Start()
	}
	if p := r.settled(); !strings.HasPrefix(p.Version, "3100-") || strings.Contains(holder.Log(), "damaged") {
		t.Errorf("ended at version %s", p.Version)
	}
	done.Store(true)
	if clients.Wait(); len(versions.seen) < 3 {
		t.Errorf("only %d versions were served", len(versions.seen))
	}
}

func TestServingOutlastsAShardAndNoVersionNamesTwoModels(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	holder := r.apart("--checkpoint-every", "1h")
	r.freshet(create)
	server := r.serve()
	r.teach(500, usual)
	saved := r.settled()
	holder.Terminate()
	holder.Start()
	if again := r.settled(); again.Version != saved.Version {
		t.Errorf("a restart turned version %s into %s", saved.Version, again.Version)
	}

	r.teach(2000, usual)
	last := r.settled()
	holder.Kill()
	stale := r.until("the weights are called old", func(p client.Prediction) bool { return p.Stale > 0 })
	older := r.until("they grow older", func(p client.Prediction) bool { return p.Stale > stale.Stale })
	if older.Stale = 0; fmt.Sprint(older) != fmt.Sprint(last) {
		t.Errorf("served %+v, and before the shards went down %+v", older, last)
	}

	server.Kill()
	server.Start()
	if p := r.until("a new server answers", func(client.Prediction) bool { return true }); p.Version != saved.Version || p.Stale == 0 {
		t.Errorf("served %+v, and the checkpoints hold %+v", p, saved)
	}

	// The same rows are learned again, in other batches.
	holder.Start()
	versions := ledger{seen: map[string]float64{}}
	for _, p := range []client.Prediction{saved, last, r.settled()} {
		versions.note(t, p)
	}
	r.freshet("export m m.freshet")
	if weights := r.freshet("weights m.freshet --top 100"); !strings.Contains(weights, "c=c7") {
		t.Errorf("the names are lost: %s", weights)
	}
}
