package study

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/forest"
	"github.com/swapcon/swapcon/model/knn"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// blobs returns two Gaussian classes whose centres lie gap apart in each feature.
func blobs(negatives, positives int, gap float64) *table.Table {
	t := table.New(table.Schema{{Name: "x"}, {Name: "y"}}, negatives+positives)
	t.Labels = append(make([]table.Label, negatives), slices.Repeat([]table.Label{table.Attack}, positives)...)
	rng := random.New(7)
	for _, column := range t.Columns {
		for i := range column {
			column[i] = float32(rng.NormFloat64() + gap*float64(t.Labels[i]))
		}
	}
	return t
}

func TestImbalance(t *testing.T) {
	run := func(threads int) *ImbalanceResult {
		o := ImbalanceOptions{Model: forest.Options{Trees: 20}, Positives: 30, Repeats: 3, Map: threads == 1, Run: model.Run{Threads: threads}}
		r, err := Imbalance(t.Context(), blobs(300, 200, 3), o)
		check(t, err)
		return r
	}
	r := run(1)
	if document(t, r) != document(t, run(2)) {
		t.Error("the result depends on the threads, or on the map")
	}
	trained := map[string]Classes{
		allBenign: {}, "none": {240, 24}, "under": {24, 24}, "cluster": {24, 24}, "over": {240, 240},
		"smote": {240, 240}, "adasyn": {240, 240}, tuned: {240, 24}, fullRare: {240, 160}, full: {240, 160},
	}
	if len(r.Methods) != len(trained) {
		t.Fatalf("got %d methods", len(r.Methods))
	}
	for _, m := range r.Methods {
		c, positives := m.Confusion, 3*6
		if m.Name == full {
			positives = 3 * 40
		}
		if m.Train != trained[m.Name] || c.TN+c.FP != 3*60 || c.TP+c.FN != positives {
			t.Errorf("%s trains on %v, and has %+v", m.Name, m.Train, c)
		}
		if (m.F1.Mean > 0.6) == (m.Name == allBenign) || m.TutorialF1 != nil {
			t.Errorf("%s has an F1 of %v, and the tutorial's is %v", m.Name, m.F1.Mean, m.TutorialF1)
		}
	}
	wantAll(t, html(t, r.Page()), "t-SNE map of 300 negatives and 30 positives", "only 6 positives", "ADASYN")
}

// With labels that say nothing, a nearest neighbour beats chance only on rows of
// which it has seen a copy or a child.
func TestNoTestRowIsLearnt(t *testing.T) {
	r, err := Imbalance(t.Context(), blobs(1000, 400, 0), ImbalanceOptions{Model: knn.Options{K: 1}, Positives: 200, Repeats: 5})
	check(t, err)
	for _, m := range r.Methods {
		if math.Abs(float64(m.ROCAUC.Mean)-0.5) > 0.07 {
			t.Errorf("%s has a ROC-AUC of %.3f on noise", m.Name, m.ROCAUC.Mean)
		}
	}
}

// A spy notes the first cell of every row that it is fitted on.
type spy struct{ seen map[float32]bool }

func (s spy) Fit(ctx context.Context, rows *table.Table, run model.Run) (model.Model, error) {
	for _, x := range rows.Columns[0] {
		s.seen[x] = true
	}
	return knn.Options{}.Fit(ctx, rows, run)
}

func TestNoFitSeesATestRow(t *testing.T) {
	s, rows := spy{map[float32]bool{}}, blobs(200, 100, 1)
	o := ImbalanceOptions{Model: s, Positives: 40, Repeats: 1, Run: model.Run{Threads: 1}}
	_, err := Imbalance(t.Context(), rows, o)
	check(t, err)
	_, test := comparison{o, rows}.split(0, 40)
	if test.Len() != 48 || len(s.seen) < 240 || slices.ContainsFunc(test.Columns[0], func(x float32) bool { return s.seen[x] }) {
		t.Errorf("the %d rows fitted include some of the %d for testing", len(s.seen), test.Len())
	}
}

func TestFewPositives(t *testing.T) {
	for _, c := range []struct {
		have, keep int
		want       string
	}{{4, 0, "at least 5 of each"}, {0, 0, "0 positives"}, {50, 4, "would have none"}, {50, 51, "only 50"}} {
		_, err := Imbalance(t.Context(), blobs(100, c.have, 3), ImbalanceOptions{Positives: c.keep})
		wantAll(t, fmt.Sprint(err), c.want)
	}
	r, err := Imbalance(t.Context(), blobs(100, 5, 3), ImbalanceOptions{Model: knn.Options{}, Repeats: 2})
	check(t, err)
	wantAll(t, strings.Join(r.Notes, "\n"), "only 1 positive,")
}

func TestASampleGetsItsNaturalShares(t *testing.T) {
	sampler := table.NewSampler(2000, 0)
	check(t, sampler.Append(blobs(20_000, 2000, 1)))
	if n := classes(thinToShares(sampler.Table(), 0)); n.Negatives != 1000 || n.Positives < 75 || n.Positives > 125 {
		t.Errorf("got %+v, want ten negatives for each positive", n)
	}
}

func TestTutorialMatchesImbalancedLearn(t *testing.T) {
	data, err := swapcon.ReadFiles(t.Context(), []string{testenv.Data(t, "imbalanced/spambase.data")}, source.Options{}, swapcon.Options{})
	check(t, err)
	r, err := Imbalance(t.Context(), data.Rows, ImbalanceOptions{Tutorial: true, Repeats: 20})
	check(t, err)
	// The mean F1 of imbalanced-learn with scikit-learn's forest, over 20 splits of its own.
	peer := map[string]float64{"none": 0.016, "under": 0.318, "cluster": 0.245, "over": 0.687, "smote": 0.680, "adasyn": 0.666, tuned: 0.710}
	for name, want := range peer {
		m := r.Methods[slices.IndexFunc(r.Methods, func(m MethodResult) bool { return m.Name == name })]
		if !(math.Abs(float64(m.F1.Mean)-want) <= 0.07) {
			t.Errorf("%s has a mean F1 of %.3f, want %.3f ± 0.07", name, m.F1.Mean, want)
		}
	}
	if !r.published() || r.Test != (Classes{558, 18}) {
		t.Errorf("the test set is %+v, or the tutorial's figures are missing", r.Test)
	}
}
