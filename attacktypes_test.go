package swapcon_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/model/boost"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A typed is some records with one label, whose features are a little above the given ones.
type typed struct {
	label                string
	rows                 int
	bytes, fanout, tries int
}

var (
	ordinary = typed{"benign", 300, 500, 1, 1}
	floods   = typed{"flood", 100, 90_000, 1, 1}
	scans    = typed{"scan", 60, 0, 900, 1}
	guesses  = typed{"guessing", 30, 0, 1, 400}
)

func (c typed) as(label string, rows int) typed {
	c.label, c.rows = label, rows
	return c
}

func typedFile(t *testing.T, groups ...typed) []string {
	file, path := []byte("bytes,fanout,tries,label\n"), filepath.Join(t.TempDir(), "typed.csv")
	for _, g := range groups {
		for i := range g.rows {
			file = fmt.Appendf(file, "%d,%d,%d,%s\n", g.bytes+i*i%37, g.fanout+i%3, g.tries+i%2, g.label)
		}
	}
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

// namesOf returns what is made of one record of each group.
func namesOf(d *swapcon.Detector, groups ...typed) (names []string) {
	rows := table.New(d.Features(), len(groups))
	for i, g := range groups {
		rows.Columns[0][i], rows.Columns[1][i], rows.Columns[2][i] = float32(g.bytes), float32(g.fanout), float32(g.tries)
	}
	types := must(d.AttackTypes(rows, must(d.Score(rows))))
	for i := range groups {
		names = append(names, types.At(i))
	}
	return names
}

func TestEverySupervisedKindNamesTypes(t *testing.T) {
	files := typedFile(t, ordinary, floods, scans.as("scan from 10.9.8.7", 60))
	for kind, trainer := range trainers {
		file := fileOf(must(swapcon.TrainFiles(t.Context(), files, swapcon.Options{Model: trainer})))
		d, want := must(swapcon.Read(bytes.NewReader(file))), []string{"", "flood", "scan from [host]"}
		if kind == "novelty" {
			want = []string{"", "", ""}
		}
		if got := namesOf(d, ordinary.as("", 1), floods, scans); !slices.Equal(got, want) || bytes.Contains(file, []byte("10.9.8.7")) {
			t.Errorf("%s names %q, or keeps the address", kind, got)
		}
	}
}

func TestColumnOfVictimsNamesNoType(t *testing.T) {
	for _, c := range []struct {
		column, benign string
		named          bool
	}{{"infected_box", "", false}, {"remark", "none", false}, {"remark", "normal", true}, {"incident_kind", "", true}} {
		file := "bytes,label," + c.column + "\n"
		for i := range 100 {
			file += fmt.Sprintf("%d,benign,%s\n%d,attack,%s\n", i, c.benign, 900+i, []string{"payroll", "annaspc"}[i%2])
		}
		d := must(swapcon.TrainFiles(t.Context(), textFile(t, file), swapcon.Options{Model: boost.Options{Trees: 2}}))
		if d.KnowsTypes() != c.named || bytes.Contains(fileOf(d), []byte("annaspc")) != c.named || len(d.Features()) != 1 {
			t.Errorf("%v: the types are %v, and the features %v", c, d.Training().AttackTypes, d.Features().Names())
		}
	}
}

func TestAdaptKeepsRareTypesAndLearnsNewOnes(t *testing.T) {
	// An even sample of the attacks would have one or two of the scans.
	files := typedFile(t, ordinary, floods.as("flood", 100_000), scans.as("scan", 8))
	d := must(swapcon.TrainFiles(t.Context(), files, swapcon.Options{Model: boost.Options{Trees: 10}}))
	d = must(swapcon.Read(bytes.NewReader(fileOf(d))))
	d = must(d.AdaptFiles(t.Context(), typedFile(t, guesses), nil, source.Options{Labels: source.Labelling{Benign: []string{"benign"}}}, swapcon.AdaptOptions{})).Detector
	d = swapcon.WithThreshold(must(swapcon.Read(bytes.NewReader(fileOf(d)))), 0)
	want := []swapcon.TypeCount{{Name: "flood", Rows: 100_000}, {Name: "guessing", Rows: 30}, {Name: "scan", Rows: 8}}
	if got := namesOf(d, floods, guesses, scans); !slices.Equal(got, []string{"flood", "guessing", "scan"}) || !slices.Equal(d.Training().AttackTypes, want) {
		t.Errorf("it names %q, and knows %v", got, d.Training().AttackTypes)
	}
}

const typedModel = "testdata/v2/types.swapcon"

func TestTypeMatrixOfAVersion2File(t *testing.T) {
	file := must(os.ReadFile(typedModel))
	d := must(swapcon.Read(bytes.NewReader(file)))
	if lost := testenv.Lost(file[headerBytes:], fileOf(d)[headerBytes:]); lost != "" {
		t.Errorf("%s is lost or changed by reading and saving", lost)
	}
	files := typedFile(t, ordinary.as("benign", 50), scans.as("benign", 2), floods.as("Flood", 10), ordinary.as("flood", 5), scans.as("scan", 6),
		scans.as("sweep", 4), typed{"worm", 3, 90_000_000, 90_000, 90_000}, floods.as("attack", 7))
	got := must(d.Evaluate(t.Context(), files, source.Options{})).TypeMatrix
	want := &swapcon.TypeMatrix{
		MacroF1: got.MacroF1, Columns: []string{"benign", "flood", "scan", "unknown"}, Untyped: 7,
		Classes: []swapcon.TypeClass{
			{Name: "benign", Rows: 52, Counts: []int{50, 0, 2, 0}, F1: 100.0 / 107},
			{Name: "flood", Rows: 15, Counts: []int{5, 10, 0, 0}, F1: 20.0 / 25},
			{Name: "scan", Rows: 6, Counts: []int{0, 0, 6, 0}, F1: 12.0 / 18},
			{Name: "sweep", Unseen: true, Rows: 4, Counts: []int{0, 0, 4, 0}},
			{Name: "worm", Unseen: true, Rows: 3, Counts: []int{0, 0, 0, 3}},
		},
		Known: swapcon.UnknownTally{Types: 2, Alerts: 16}, Unseen: swapcon.UnknownTally{Types: 2, UnknownTypes: 1, Alerts: 7, UnknownAlerts: 3},
	}
	if !reflect.DeepEqual(got, want) || math.Abs(got.MacroF1-0.8004) > 1e-4 {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
