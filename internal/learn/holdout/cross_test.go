package holdout

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/boost"
	"github.com/swapcon/swapcon/model/ensemble"
	"github.com/swapcon/swapcon/table"
)

func TestFoldThatHoldsAWholeClassIsRefused(t *testing.T) {
	rows := &table.Table{Schema: table.Schema{{Name: "x"}}, Columns: [][]float32{{1, 2, 9}}, Labels: []table.Label{table.Benign, table.Benign, table.Attack}}
	if _, _, err := CrossValidate(t.Context(), ensemble.Options{}, rows, []int8{0, 1, 1}, 2, model.Run{}); !errors.Is(err, model.ErrOneClass) {
		t.Errorf("got %v", err)
	}
}

type countedPretraining struct {
	boost.Options
	rows *[]int
}

func (c countedPretraining) Fit(context.Context, *table.Table, model.Run) (model.Model, error) {
	return nil, errors.New("fitted without the shared pretraining")
}

func (c countedPretraining) Pretrained(_ context.Context, rows *table.Table, _ model.Run) (model.Trainer, error) {
	*c.rows = append(*c.rows, rows.Len())
	return c.Options, nil
}

func TestFoldsShareOnePretrainingOnAllRows(t *testing.T) {
	rows := &table.Table{
		Schema: table.Schema{{Name: "x"}}, Columns: [][]float32{{1, 2, 8, 9}},
		Labels: []table.Label{table.Benign, table.Benign, table.Attack, table.Attack},
	}
	var seen []int
	_, _, err := CrossValidate(t.Context(), countedPretraining{rows: &seen}, rows, []int8{0, 1, 0, 1}, 2, model.Run{})
	if err != nil || !slices.Equal(seen, []int{4}) {
		t.Errorf("pretrained on %v rows: %v", seen, err)
	}
}
