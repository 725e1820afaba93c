package nn

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

func TestPartnersShareAConversation(t *testing.T) {
	rows := mixedTable(8, 1)
	all := []int{0, 1, 2, 3, 4, 5, 6} // the last row is held back
	if SameConversation(rows, all) != nil {
		t.Error("rows without conversations have partners")
	}
	rows.Conversations = []uint64{7, 0, 7, 9, 0, 7, 5, 9}
	partner := SameConversation(rows, all)
	for row, want := range [][]int{{2, 5}, {1}, {0, 5}, {3}, {4}, {0, 2}, {6}} {
		got := map[int]bool{}
		for draw := range uint64(50) {
			got[partner(row, random.Key(draw))] = true
		}
		if got := slices.Sorted(maps.Keys(got)); !slices.Equal(got, want) {
			t.Errorf("row %d is paired with %v, want %v", row, got, want)
		}
	}
}

func TestViewsAreMadeFromPartners(t *testing.T) {
	const size = chunk + 9
	rows := mixedTable(size, 1)
	n := roughNetwork(t, encodings[0], rows, 5)
	s, _ := recording(t, n)
	training := everyRow(rows)
	training.Augment, training.Partner = Corrupt(0), func(row int, _ uint64) int { return (row + 1) % size }
	p := newPretrainer(s, training, 1)
	p.step()
	want := newCells(1, len(rows.Columns))
	for i, row := range p.sampler.batch {
		if n.Encoder.encodeRange(want, rows, (row+1)%size); !slices.Equal(p.cells.Row(size+i), want.Data) {
			t.Fatalf("the view of row %d is not its partner", row)
		}
	}
}

func TestSwappedShufflesTheFirstView(t *testing.T) {
	batch := newCells(20, 9)
	for i := range batch.Data {
		batch.Data[i].Row = uint32(i)
	}
	e, moved := &Encoder{Encoding: Encoding{PLE, LogBins, 1000}}, 0
	for i := range batch.Len() {
		want, got := make([]kernel.Cell, batch.Slots), make([]kernel.Cell, batch.Slots)
		Corrupt(0.5)(want, batch, i, random.Key(uint64(i)))
		if e.Swapped(Corrupt(0.5))(got, batch, i, random.Key(uint64(i))); !slices.Equal(got, want) {
			moved++
		}
		byRow := func(a, b kernel.Cell) int { return cmp.Compare(a.Row, b.Row) }
		slices.SortFunc(want, byRow)
		if slices.SortFunc(got, byRow); !slices.Equal(got, want) {
			t.Errorf("row %d has the cells %v, want %v", i, got, want)
		}
	}
	if moved != batch.Len() {
		t.Errorf("only %d rows were shuffled", moved)
	}
}

func TestNewLevelsTakeFreePlaces(t *testing.T) {
	levels := func(count int, codes ...float32) *table.Table {
		return &table.Table{Schema: table.Schema{{Type: table.Category, Levels: make([]string, count)}}, Columns: [][]float32{codes}}
	}
	first := Encoding{PLE, LogBins, 4}.Fit(levels(2, 0, 1, 1), 1)
	got := first.WithLevels(levels(6, 0, 0, 0, 2, 3, 3, 5)).Features[0].Places
	if want := []uint16{2, 1, 4, 3, 0, 4}; !slices.Equal(got, want) || len(first.Features[0].Places) != 2 {
		t.Errorf("the places are %v, want %v", got, want)
	}
}
