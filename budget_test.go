package swapcon_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/internal/lab/simulate"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/contrastive"
	"github.com/swapcon/swapcon/model/forest"
	"github.com/swapcon/swapcon/model/knn"
	"github.com/swapcon/swapcon/table"
)

// bursts returns traffic in which benign flows come ten at a time, almost alike, so that a
// model that has seen one of them knows the rest. The hint says what shows a burst: the
// "order" of the rows or, in shuffled rows, their "times" or "conversations".
func bursts(hint string, seed uint64) *table.Table {
	const benign, attacks = 4000, 1000
	rows, rng := table.New(table.Schema{{Name: "x"}, {Name: "y"}}, benign+attacks), random.New(seed)
	rows.Labels = append(make([]table.Label, benign), slices.Repeat([]table.Label{table.Attack}, attacks)...)
	var centre [2]float64
	for i, label := range rows.Labels {
		for j := range centre {
			if i%10 == 0 || label == table.Attack {
				centre[j] = rng.NormFloat64() + 2*float64(label)
			}
			rows.Columns[j][i] = float32(centre[j] + rng.NormFloat64()/1000)
		}
		switch hint {
		case "times":
			rows.Times = append(rows.Times, int64(i))
		case "conversations":
			rows.Conversations = append(rows.Conversations, random.Key(uint64(label), uint64(min(i/10, benign/10)+i*int(label))))
		}
	}
	if hint == "order" {
		return rows
	}
	return rows.Take(rng.Perm(rows.Len()))
}

// trainAndTest returns a Detector of one table, and its result on another.
func trainAndTest(t *testing.T, trainer model.Trainer, train, test *table.Table, seed uint64) (*swapcon.Detector, metrics.Result) {
	d := must(swapcon.Train(t.Context(), &swapcon.Dataset{Rows: train}, swapcon.Options{Model: trainer, Run: model.Run{Seed: seed}}))
	return d, metrics.Evaluate(test.Labels, must(d.Score(test)), nil, d.Threshold())
}

func TestBudgetHoldsOnNewBursts(t *testing.T) {
	const seeds = 5
	for _, hint := range []string{"order", "times", "conversations"} {
		var fpr, high, recall metrics.Rate
		for seed := range uint64(seeds) {
			d, r := trainAndTest(t, knn.Options{}, bursts(hint, seed), bursts(hint, seeds+seed), seed)
			fpr, high, recall = fpr+r.FPR/seeds, high+d.Training().FPRRange.High/seeds, recall+r.Recall/seeds
		}
		if fpr > swapcon.DefaultMaxFPR || fpr > high || recall < 0.1 {
			t.Errorf("by %s: false-positive rate %.4f, expected at most %.4f; recall %.2f", hint, fpr, high, recall)
		}
	}
}

func TestThresholdCountsPooledAlerts(t *testing.T) {
	data := signal(4000, 100)
	// Each conversation opens with a high score, which lifts the pooled scores that follow it.
	for i := range data.Rows.Len() {
		data.Rows.Conversations = append(data.Rows.Conversations, uint64(1+i/10))
		if i < 4000 {
			data.Rows.Columns[0][i] = 0.01
		}
		if i < 4000 && i%200 == 0 {
			data.Rows.Columns[0][i] = 0.9 - float32(i)/10000
		}
	}
	d := must(swapcon.Train(t.Context(), data, swapcon.Options{Model: spy{new([]map[float32]bool)}}))
	for i := range data.Rows.Len() {
		data.Rows.Columns[1][i] = -1 // the same flows, as the model has not seen them
	}
	got := metrics.Evaluate(data.Rows.Labels, must(d.Score(data.Rows)), nil, d.Threshold())
	if held := d.Training().HeldBack; got.FPR > swapcon.DefaultMaxFPR || got.Confusion != held.Confusion {
		t.Errorf("pooled scores give %+v, and training reported %+v", got.Confusion, held.Confusion)
	}
}

func TestRangeIsStored(t *testing.T) {
	d := must(swapcon.Train(t.Context(), signal(1000, 100), swapcon.Options{Model: knn.Options{}}))
	got := must(swapcon.Read(bytes.NewReader(fileOf(d)))).Training()
	if r := got.FPRRange; r != d.Training().FPRRange || !(r.Low <= got.HeldBack.FPR && got.HeldBack.FPR < r.High) {
		t.Errorf("the range is %v around %v, and was %v", r, got.HeldBack.FPR, d.Training().FPRRange)
	}
}

func TestBudgetOnRealData(t *testing.T) {
	const seeds, ctu = 5, "zeek/ctu-010.conn.log.labeled.gz"
	for _, c := range []struct {
		file              string
		random            bool
		maxFPR, minRecall metrics.Rate
	}{
		{ctu, false, 0.025, 0.99},
		{ctu, true, 0.011, 0.99},
		{"zeek/ctu-011.conn.log.labeled.gz", true, 0.011, 0.99},
		{"kyoto/2015-01-a.txt.gz", true, 0.011, 0.4},
		{"nsl-kdd/KDDTrain+.txt.gz", true, 0.011, 0.99},
	} {
		rows := read(t, testenv.Data(t, c.file)).Rows
		var fpr, recall metrics.Rate
		for seed := range uint64(seeds) {
			order, half := random.New(seed).Perm(rows.Len()), rows.Len()/2
			if !c.random {
				slices.Sort(order)
			}
			slices.Sort(order[:half])
			slices.Sort(order[half:])
			_, r := trainAndTest(t, nil, rows.Take(order[:half]), rows.Take(order[half:]), seed)
			fpr, recall = fpr+r.FPR/seeds, recall+r.Recall/seeds
		}
		t.Logf("%s, random halves %v: false-positive rate %.2f%%, recall %.1f%%", c.file, c.random, 100*fpr, 100*recall)
		if !(fpr <= c.maxFPR && recall >= c.minRecall) {
			t.Errorf("%s: want at most %v and at least %v", c.file, c.maxFPR, c.minRecall)
		}
	}
}

// Each fit of a network has a scale of its own, so a threshold from the folds' scores as they
// are can lie above every score of the final model.
func TestCrossValidatedThresholdSuitsTheFinalNetwork(t *testing.T) {
	data := read(t, simulated(t, simulate.Options{Seed: 1, Rows: 4000, AttackShare: 0.1})...)
	test := read(t, simulated(t, simulate.Options{Seed: 2, Rows: 8000, AttackShare: 0.1})...).Rows
	for seed := range uint64(3) {
		o := swapcon.Options{Model: contrastive.Options{Bins: 16, Width: 16, BatchSize: 64}, Run: model.Run{Seed: seed}}
		d := must(swapcon.Train(t.Context(), data, o))
		held, got := d.Training().HeldBack, measureOn(d, test)
		t.Logf("seed %d: recall %.3f and FPR %.4f, and %.3f and %.4f held back", seed, got.Recall, got.FPR, held.Recall, held.FPR)
		if got.Recall < 0.1 || got.Recall < 0.75*held.Recall || got.FPR > 1.5*swapcon.DefaultMaxFPR {
			t.Errorf("seed %d: the threshold does not suit the model", seed)
		}
	}
}

// The attacks and a few benign rows are alike, so they share the top score. The budget has
// room for those rows, and the budget less its margin has not.
func TestMarginDoesNotSilenceAModelThatVotes(t *testing.T) {
	// The second is past the budget itself.
	checkVotingModel(t, forest.Options{}, 8)
	checkVotingModel(t, bySize{}, 20)
}

// bySize gives every large row the top score.
type bySize struct{}

func (bySize) Fit(context.Context, *table.Table, model.Run) (model.Model, error) {
	return bySize{}, nil
}
func (bySize) Kind() string                   { return "size" }
func (bySize) MarshalBinary() ([]byte, error) { return nil, nil }

func (bySize) Score(rows *table.Table, scores []float64) {
	for i, size := range rows.Columns[0] {
		scores[i] = min(float64(size)/1000, 1)
	}
}

func checkVotingModel(t *testing.T, trainer model.Trainer, alike int) {
	t.Helper()
	const rows, attacks = 1000, 100
	file := "size,label\n"
	for i := range rows {
		size := 10 + i%7
		if i%(rows/alike) == 0 {
			size = 5000
		}
		file += fmt.Sprintf("%d,benign\n", size)
	}
	data := read(t, textFile(t, file+strings.Repeat("5000,attack\n", attacks))...)
	d := must(swapcon.Train(t.Context(), data, swapcon.Options{Model: trainer}))
	if r := measureOn(d, data.Rows); r.TP != attacks || r.FP != alike {
		t.Errorf("found %d attacks with %d false positives", r.TP, r.FP)
	}
}

// Each kind of benign traffic here comes once, in one block of time, so some kinds are always held back.
func TestDefaultModelLearnsTheHeldBackRowsToo(t *testing.T) {
	const kinds, each = 60, 100
	rows := table.New(table.Schema{{Name: "size"}}, 2*kinds*each)
	for i := range rows.Len() {
		kind := i / each
		rows.Columns[0][i], rows.Labels = float32(kind), append(rows.Labels, table.Label(kind%2))
	}
	d, result := trainAndTest(t, nil, rows, rows, 0)
	if !strings.Contains(d.Training().Validation, "held back") || result.ROCAUC < 0.999 {
		t.Errorf("AUC %.3f on the training rows, after %s", result.ROCAUC, d.Training().Validation)
	}
}
