package holdout

import (
	"cmp"
	"slices"

	"github.com/swapcon/swapcon/table"
)

const (
	// With fewer and longer blocks, the threshold depends on which few are held back.
	blocksPerFold = 16
	// A conversation with more than a quarter of a fold's rows is split by time. Held back
	// whole, it would set the threshold alone; kept whole in training, it would not affect it.
	conversationsPerFold = 4
)

// timeBlocks splits some rows into blocks of about equal size, at least one for each fold
// if there are as many rows. The blocks follow each other in time, or without times in input
// order, which for a shuffled table is a random draw. A conversation goes whole into the
// block in which it starts.
func timeBlocks(rows *table.Table, chosen []int, folds int) (blocks [][]int) {
	if rows.Times != nil {
		chosen = slices.Clone(chosen)
		slices.SortFunc(chosen, func(a, b int) int { return cmp.Or(cmp.Compare(rows.Times[a], rows.Times[b]), a-b) })
	}
	conversations := map[uint64][]int{}
	for _, row := range chosen {
		if key := rows.Conversation(row); key != 0 {
			conversations[key] = append(conversations[key], row)
		}
	}
	perFold := len(chosen) / max(folds, 1)
	var block []int
	for _, row := range chosen {
		switch flows := conversations[rows.Conversation(row)]; {
		case flows == nil || len(flows) > perFold/conversationsPerFold:
			block = append(block, row)
		case flows[0] == row:
			block = append(block, flows...)
		}
		if len(block) >= max(perFold/blocksPerFold, 1) {
			blocks, block = append(blocks, block), nil
		}
	}
	if block != nil {
		blocks = append(blocks, block)
	}
	return blocks
}
