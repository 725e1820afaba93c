package ensemble

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/internal/learn/member"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// flows returns rows of which every fourth is an attack. The first feature gives
// that away, and each of the others hints at it.
func flows(n int, seed uint64) *table.Table {
	rows := table.New(table.Schema{{Name: "tell"}, {Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}}, n)
	rows.Labels = make([]table.Label, n)
	rng := random.New(seed)
	for i := range n {
		attack := 0.0
		if i%4 == 0 {
			attack, rows.Labels[i] = 1, table.Attack
		}
		rows.Columns[0][i] = float32(attack)
		for _, column := range rows.Columns[1:] {
			column[i] = float32(math.Exp(3 + rng.NormFloat64() + 1.5*attack))
		}
	}
	return rows
}

func fit(t *testing.T, rows *table.Table, without ...Part) model.Model {
	t.Helper()
	m, err := Options{Without: without}.Fit(t.Context(), rows, model.Run{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOutlivesTheFeatureThatGaveAttacksAway(t *testing.T) {
	test := flows(2000, 2)
	clear(test.Columns[0])
	if auc := metrics.ROCAUC(test.Labels, model.ScoreAll(fit(t, flows(1000, 1)), test, 0), nil); auc < 0.95 {
		t.Errorf("AUC %.3f without the telling feature", auc)
	}
}

func TestEachPartCounts(t *testing.T) {
	rows := flows(200, 1)
	whole := model.ScoreAll(fit(t, rows), rows, 0)
	for _, part := range Parts {
		if slices.Equal(whole, model.ScoreAll(fit(t, rows, part), rows, 0)) {
			t.Errorf("leaving out %s changes nothing", part)
		}
	}
	if (Options{Without: Parts}).Validate() == nil || (Options{Without: []Part{"luck"}}).Validate() == nil {
		t.Error("no member at all, or an unknown part, is accepted")
	}
}

func TestRetiredPartsAreAccepted(t *testing.T) {
	if err := (Options{Without: []Part{CorruptedForest, MaskedBoost}}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestWeightsMoveWithDistanceFromTraining(t *testing.T) {
	rows, moved := flows(2000, 1), flows(500, 2)
	for _, column := range moved.Columns[1:3] {
		for i := range column {
			column[i] *= -1
		}
	}
	whole, _ := fit(t, rows).(ensemble)
	// Each of these keeps one side's weights for all rows.
	near, far := slices.Clone(whole[1:]), slices.Clone(whole[1:])
	for i := range far {
		far[i].Weight += far[i].Shift
	}
	gap := func(rows *table.Table, side ensemble) (sum float64) {
		want := model.ScoreAll(side, rows, 0)
		for i, score := range model.ScoreAll(whole, rows, 0) {
			sum += math.Abs(calibrate.LogOdds(score, 0) - calibrate.LogOdds(want[i], 0))
		}
		return sum
	}
	if like := flows(500, 2); gap(like, near) > gap(like, far)/2 || gap(moved, far) > gap(moved, near)/10 {
		t.Errorf("rows like the training rows are %.1f from the near weights and %.1f from the far; moved rows %.1f and %.1f",
			gap(like, near), gap(like, far), gap(moved, near), gap(moved, far))
	}
}

func TestPretrainsOnUnlabelledRows(t *testing.T) {
	others := slices.DeleteFunc(slices.Clone(Parts), func(p Part) bool { return p == Networks || p == Pretraining })
	rows := flows(400, 1)
	for i := 200; i < rows.Len(); i++ {
		rows.Labels[i] = table.Unlabelled
	}
	test := rows.Take(rows.Rows(table.Benign, table.Attack))
	before := model.ScoreAll(fit(t, rows, others...), test, 0)
	// Reordering a column keeps its range, and so the bins.
	slices.Reverse(rows.Columns[1][200:])
	if slices.Equal(before, model.ScoreAll(fit(t, rows, others...), test, 0)) {
		t.Error("unlabelled rows play no part")
	}
}

func TestFewestRowsAndEmptyColumns(t *testing.T) {
	rows := flows(2, 1)
	rows.Columns[1] = []float32{table.Missing(), table.Missing()}
	for _, score := range model.ScoreAll(fit(t, rows), flows(50, 2), 0) {
		if !(score > 0 && score < 1) {
			t.Fatalf("score %v", score)
		}
	}
}

func TestWideTableLeavesNetworksOut(t *testing.T) {
	widen := func(rows *table.Table) *table.Table {
		for j := len(rows.Columns); j <= member.WideColumns; j++ {
			rows.Schema = append(rows.Schema, table.Field{Name: fmt.Sprint("idle", j)})
			rows.Columns = append(rows.Columns, make([]float32, rows.Len()))
		}
		return rows
	}
	rows, test := widen(flows(60, 1)), widen(flows(200, 2))
	scores := model.ScoreAll(fit(t, rows), test, 0)
	if !slices.Equal(scores, model.ScoreAll(fit(t, rows, Networks), test, 0)) {
		t.Error("the networks take part")
	}
	if auc := metrics.ROCAUC(test.Labels, scores, nil); auc < 0.99 {
		t.Errorf("AUC %.3f", auc)
	}
	others := slices.DeleteFunc(slices.Clone(Parts), func(p Part) bool { return p == Networks })
	if len(Options{Without: others}.entries(rows)) == 0 {
		t.Error("no member is left")
	}
}

func TestFoldsScoreRowsWhoseLabelsTheyNeverSaw(t *testing.T) {
	rows, folds := flows(500, 1), make([][]int, 5)
	for i := range 495 {
		folds[i%5] = append(folds[i%5], i)
	}
	fitFolds := func(threads int) (model.Model, []float64) {
		m, scores, err := Options{}.FitFolds(t.Context(), rows, folds, model.Run{Threads: threads})
		if err != nil {
			t.Fatal(err)
		}
		return m, scores
	}
	m, before := fitFolds(0)
	if !slices.Equal(model.ScoreAll(m, rows, 0), model.ScoreAll(fit(t, rows), rows, 0)) {
		t.Error("the model is not that of Fit")
	}
	if auc := metrics.ROCAUC(rows.Labels[:495], before[:495], nil); auc < 0.99 || !math.IsNaN(before[495]) {
		t.Errorf("AUC %.3f, and a row of no fold scores %v", auc, before[495])
	}
	for _, row := range folds[2] {
		rows.Labels[row] ^= 1
	}
	_, after := fitFolds(1)
	for k, fold := range folds {
		if changed := slices.ContainsFunc(fold, func(row int) bool { return before[row] != after[row] }); changed == (k == 2) {
			t.Errorf("with the labels of fold 2 reversed, the scores of fold %d changed: %v", k, changed)
		}
	}
}

// gated.state is the model of flows(40, 1) without networks, as format 2 of the model file holds it.
func TestStoredGateScoresTheSame(t *testing.T) {
	rows := flows(6, 2)
	rows.Columns[1][4], rows.Columns[2][5] = -50, 1e6
	state, err := os.ReadFile(testenv.Frozen("v2/gated.state"))
	if err != nil {
		t.Fatal(err)
	}
	m, err := Load(state, rows.Schema)
	if err != nil {
		t.Fatal(err)
	}
	want := []float64{0.84615, 0.01336, 0.01428, 0.01527, 0.84222, 0.27174}
	if got := model.ScoreAll(m, rows, 0); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("got %.5f", got)
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Options{}).Fit(ctx, flows(200, 1), model.Run{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
