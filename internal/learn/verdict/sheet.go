package verdict

import (
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// OfSheet returns a Verdict for each row of a sheet that was read with its identifiers.
// What the sheet lacks, as those of the first release do, comes from the row itself.
func OfSheet(b *source.Batch) ([]Verdict, error) {
	column := func(name string) func(int) []byte {
		if j := slices.IndexFunc(b.IDs, func(id table.Text) bool { return plan.SheetColumn(id.Name) == name }); j >= 0 {
			return b.IDs[j].At
		}
		return func(int) []byte { return nil }
	}
	subjects, behaviours, flows, chances := column(plan.SheetConversation), column(plan.SheetBehaviour), column(plan.SheetFlows), column(plan.SheetChance)
	verdicts := make([]Verdict, b.Len())
	for i, key := range Keys(&b.Table) {
		var err error
		v := Verdict{Subject: SubjectOf(b, i, key), Label: b.Label(i), Flows: max(positive(flows(i)), 1), Chance: min(positive(chances(i)), 1)}
		if text := subjects(i); len(text) > 0 {
			if v.Subject, err = ParseSubject(string(text)); err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", b.Positions[i], plan.SheetConversation, err)
			}
		}
		if text := behaviours(i); len(text) > 0 {
			if v.Behaviour, err = DecodeBehaviour(text, b.Schema); err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", b.Positions[i], plan.SheetBehaviour, err)
			}
		} else if v.IsConversation() {
			v.Behaviour.Add(&b.Table, i)
		}
		verdicts[i] = v
	}
	return verdicts, nil
}

// positive reads a number that a spreadsheet may have reformatted, and takes any other cell as 1.
func positive(text []byte) float64 {
	if x, err := cell.Float(text, cell.Either); err == nil && x > 0 {
		return x
	}
	return 1
}
