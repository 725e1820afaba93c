package verdict

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/swapcon/swapcon/table"
)

var missing = float32(math.NaN())

func numbers(cells ...float32) *table.Table {
	return &table.Table{Schema: table.Schema{{Name: "size", Type: table.Number}}, Columns: [][]float32{cells}}
}

func categories(levels []string, cells ...float32) *table.Table {
	return &table.Table{Schema: table.Schema{{Name: "service", Type: table.Category, Levels: levels}}, Columns: [][]float32{cells}}
}

func behaviourOf(rows *table.Table) (b Behaviour) {
	for i := range rows.Len() {
		b.Add(rows, i)
	}
	return b
}

// check compares the Behaviour of the judged flows, as it is and as a sheet stores it, with others.
func check(t *testing.T, judged, alike, unlike *table.Table) {
	t.Helper()
	own := behaviourOf(judged)
	stored, err := DecodeBehaviour(own.Encode(judged.Schema), judged.Schema)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range []Behaviour{own, stored} {
		v := Verdict{Label: table.Benign, Behaviour: b}
		for rows, want := range map[*table.Table]Standing{judged: Benign, alike: Benign, unlike: Lapsed} {
			for i, cell := range rows.Columns[0] {
				if got := v.Standing(rows, i); got != want {
					t.Errorf("after %v, %v is %v, want %v", judged.Columns[0], cell, got, want)
				}
			}
		}
	}
}

func TestNumbersLapseBeyondAFactorOfFour(t *testing.T) {
	check(t, numbers(99, 399), numbers(24, 200, 1599), numbers(23, 1600, 0, -99, missing))
	check(t, numbers(-399, -99), numbers(-24, -200, -1599), numbers(-23, -1600, 0, 99))
	check(t, numbers(0), numbers(-3, 3), numbers(-3.1, 3.1))
	check(t, numbers(-9, 9), numbers(-39, 0, 39), numbers(-40, 40))
	check(t, numbers(-math.MaxFloat32, math.MaxFloat32), numbers(0), numbers(missing))
}

func TestJudgedFlowsNeverLapse(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		check(t, numbers(float32(rng.NormFloat64()*math.Exp(10*rng.NormFloat64()/2))), numbers(), numbers())
	}
}

func TestMissingIsAValueOfItsOwn(t *testing.T) {
	check(t, numbers(missing), numbers(), numbers(0, 5))
	check(t, numbers(missing, 5), numbers(6), numbers(500))
	check(t, categories([]string{"dns"}, missing), categories(nil), categories([]string{"dns"}, 0))
}

func TestCategoriesMatchByText(t *testing.T) {
	later := []string{"ssh", "DNS", "http"}
	check(t, categories([]string{"dns", "http", "ssh"}, 0, 1), categories(later, 1, 2), categories(later, 0, table.Unseen, missing))
}

func TestManyCategoriesCoverAny(t *testing.T) {
	var (
		levels []string
		cells  []float32
	)
	for i := range maxLevels + 1 {
		levels, cells = append(levels, fmt.Sprint("port", i)), append(cells, float32(i))
	}
	other := categories([]string{"other"}, 0)
	check(t, categories(levels, cells[:maxLevels]...), categories(nil), other)
	check(t, categories(levels, cells...), other, categories(nil))
}

func TestDecodeMatchesFeaturesByName(t *testing.T) {
	rows := &table.Table{Schema: table.Schema{{Name: "new", Type: table.Number}, {Name: "size", Type: table.Number}}, Columns: [][]float32{{1e9, 1e9}, {5, 500}}}
	b, err := DecodeBehaviour([]byte(`{"gone":{"range":[0,0]},"size":{"range":[4,6]}}`), rows.Schema)
	if err != nil || b.Departure(rows, 0) != -1 || b.Departure(rows, 1) != 1 {
		t.Errorf("got %+v, %v", b, err)
	}
	for _, cell := range []string{`{"size":{"range":[]}}`, `{"size":{"range":[4]}}`, `{"size":{"range":[4,6]`, `{"size":7}`, `benign`} {
		if _, err := DecodeBehaviour([]byte(cell), rows.Schema); !errors.Is(err, errChanged) {
			t.Errorf("%s: got %v", cell, err)
		}
	}
}
