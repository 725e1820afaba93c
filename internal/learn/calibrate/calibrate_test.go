package calibrate

import (
	"math"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

func labelled(labels []table.Label) *table.Table {
	rows := table.New(make(table.Schema, 1), len(labels))
	rows.Labels = labels
	return rows
}

func TestFitRecoversTheTrueCurve(t *testing.T) {
	rng := random.New(1)
	labels, scores := make([]table.Label, 40000), make([]float64, 40000)
	for i := range scores {
		z := 3 * rng.NormFloat64()
		scores[i] = Sigmoid(z)
		if rng.Float64() < Sigmoid(0.5*z-3) {
			labels[i] = table.Attack
		}
	}
	if c := Fit(labelled(labels), scores); math.Abs(c.Slope-0.5) > 0.03 || math.Abs(c.Offset+3) > 0.1 {
		t.Errorf("got %+v, want slope 0.5 and offset -3", c)
	}
}

func TestCurveRisesWhateverTheScores(t *testing.T) {
	labels := []table.Label{0, 0, 0, 1, 1, 1}
	for name, scores := range map[string][]float64{
		"separated": {0.49, 0.49, 0.49, 0.51, 0.51, 0.51},
		"votes":     {0, 0, 0.2, 0.8, 1, 1},
		"reversed":  {0.9, 0.8, 0.9, 0.1, 0.2, 0.1},
		"constant":  {1, 1, 1, 1, 1, 1},
	} {
		c := Fit(labelled(labels), scores)
		probe := []float64{0, 0.1, 0.5, 0.6, 1}
		c.Apply(probe)
		if !c.Valid() || !slices.IsSorted(probe) || len(slices.Compact(probe)) != 5 {
			t.Errorf("%s: %+v gives %v", name, c, probe)
		}
	}
}
