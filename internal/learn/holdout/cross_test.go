package holdout

import (
	"errors"
	"testing"

	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/ensemble"
	"github.com/swapcon/swapcon/table"
)

func TestFoldThatHoldsAWholeClassIsRefused(t *testing.T) {
	rows := &table.Table{Schema: table.Schema{{Name: "x"}}, Columns: [][]float32{{1, 2, 9}}, Labels: []table.Label{table.Benign, table.Benign, table.Attack}}
	if _, _, err := CrossValidate(t.Context(), ensemble.Options{}, rows, []int8{0, 1, 1}, 2, model.Run{}); !errors.Is(err, model.ErrOneClass) {
		t.Errorf("got %v", err)
	}
}
