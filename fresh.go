package swapcon

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/refit"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/table"
)

// fileWeight is the most that the labels of one file weigh together, so that a
// large file does not outweigh labels that a person gave one by one.
const fileWeight = 2000

// A labelSet gathers the fresh labels of all rounds. A file's label for a feature row
// replaces earlier ones of the same origin, so a file may be given again, or corrected.
type labelSet struct {
	// given has the labels from a column or a table, and ruled those from rules.
	given, ruled *table.Table
	// spreader has the verdicts of this round.
	spreader *verdict.Spreader
	// limit bounds the rows.
	limit int
	seed  uint64
}

// freshRows returns the labels that the Detector was adapted with, which may be none.
func (d *Detector) freshRows() *table.Table {
	if d.fresh == nil {
		return table.New(d.schema, 0)
	}
	return d.fresh
}

func (d *Detector) newLabelSet(seed uint64) *labelSet {
	var given, ruled []int
	for i, byRule := range d.byRule {
		if byRule {
			ruled = append(ruled, i)
		} else {
			given = append(given, i)
		}
	}
	return &labelSet{d.freshRows().Take(given), d.freshRows().Take(ruled), verdict.NewSpreader(memoryLimit(d.schema)/2, seed), memoryLimit(d.schema), seed}
}

// add enters the labelled rows of a file, whose features are in the set's order.
func (l *labelSet) add(file *table.Table, byRule bool) (err error) {
	if file.Labelled().Len() == 0 {
		return nil
	}
	file = remember(file, l.seed)
	file = file.Reweighted(min(file.TotalWeight(), fileWeight))
	rows := &l.given
	if byRule {
		rows = &l.ruled
	}
	if *rows, err = table.Join((*rows).Take(refit.Unmatched(*rows, file)), file); err == nil {
		*rows, err = l.thin(*rows, l.limit)
	}
	return err
}

// merge returns all labels, less those of rules that given ones replace or contradict,
// and the number of the contradicted. Memory is the remembered training rows.
func (l *labelSet) merge(ctx context.Context, memory *table.Table, threads int) (fresh refit.Fresh, overruled int, err error) {
	kept, err := refit.Undisputed(ctx, l.ruled, l.given, memory, threads)
	if err != nil {
		return fresh, 0, err
	}
	ruled := l.ruled.Take(kept)
	ruled, err = l.thin(ruled.Take(refit.Unmatched(ruled, l.given)), max(l.limit-l.given.Len(), l.limit/4))
	if err != nil {
		return fresh, 0, err
	}
	given, err := l.thin(l.given, l.limit-ruled.Len())
	if err != nil {
		return fresh, 0, err
	}
	fresh.ByRule = append(make([]bool, given.Len()), slices.Repeat([]bool{true}, ruled.Len())...)
	fresh.Rows, err = table.Join(given, ruled)
	return fresh, l.ruled.Len() - len(kept), err
}

// thin returns at most limit rows. It samples those of large files, and keeps the
// latest of the others.
func (l *labelSet) thin(rows *table.Table, limit int) (*table.Table, error) {
	if rows.Len() <= limit {
		return rows, nil
	}
	var kept, rest []int
	for i := rows.Len() - 1; i >= 0; i-- {
		if rows.Weight(i) == 1 && len(kept) < limit/2 {
			kept = append(kept, i)
		} else {
			rest = append(rest, i)
		}
	}
	slices.Reverse(kept)
	slices.Reverse(rest)
	return table.Join(rows.Take(rest).Sample(limit-len(kept), l.seed), rows.Take(kept))
}

// withLevels returns schema, which is in the order of rows, followed by the
// categories that only the rows have. Known categories keep their codes.
func withLevels(schema table.Schema, rows *table.Table) table.Schema {
	schema = schema.Clone()
	for j := range schema {
		field, known := &schema[j], map[string]bool{}
		for _, level := range field.Levels {
			known[table.LevelKey(level)] = true
		}
		for _, cell := range rows.Columns[j] {
			if field.Type != table.Category || !(cell >= 0) || len(field.Levels) == table.MaxLevels {
				continue
			}
			if level := rows.Schema[j].Levels[int(cell)]; !known[table.LevelKey(level)] {
				known[table.LevelKey(level)], field.Levels = true, append(field.Levels, level)
			}
		}
	}
	return schema
}
