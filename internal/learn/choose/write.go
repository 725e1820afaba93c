package choose

import (
	"io"
	"slices"
	"strconv"

	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/table"
)

// Write writes the records as CSV: where each example came from, what it stands for, its
// features, which are the same row of rows, and an empty label.
func Write(out io.Writer, chosen []*Record, rows *table.Table) error {
	// Features are found by name, so they keep theirs and other columns are renamed.
	taken := map[string]bool{}
	for _, field := range rows.Schema {
		taken[table.Key(field.Name)] = true
	}
	ids := identifiers(chosen, taken)
	name := func(wanted, prefix string) string {
		for taken[table.Key(wanted)] {
			wanted = prefix + wanted
		}
		taken[table.Key(wanted)] = true
		return wanted
	}
	own := func(column string) string { return name(column, plan.SheetPrefix) }
	label := "label"
	if taken[label] {
		label = "class"
	}
	label = own(label)
	header := []string{own("file"), own("row")}
	timed := slices.ContainsFunc(chosen, func(r *Record) bool { return r.Time != table.NoTime })
	if timed {
		header = append(header, own("time"))
	}
	header = append(header, own(plan.SheetConversation), own(plan.SheetFlows), own(plan.SheetAlerts))
	hunted := slices.ContainsFunc(chosen, func(r *Record) bool { return r.Incident != "" })
	if hunted {
		header = append(header, own(plan.SheetIncident))
	}
	trailer := []string{own(plan.SheetChance), own(plan.SheetBehaviour), label}
	for _, id := range ids {
		header = append(header, name(id, "input_"))
	}
	w := records.NewWriter(out, records.CSV, slices.Concat(header, rows.Schema.Names(), trailer))
	for i, r := range chosen {
		w.Text([]byte(r.File))
		w.Int(r.Row)
		if timed {
			w.Time(r.Time)
		}
		w.Text([]byte(r.Subject.String()))
		w.Int(int64(r.Flows))
		w.Int(int64(r.Alerts))
		if hunted {
			w.Text([]byte(r.Incident))
		}
		for _, id := range ids {
			w.Text([]byte(r.id(id)))
		}
		for j, field := range rows.Schema {
			if cell := rows.Columns[j][i]; field.Type == table.Category && cell >= 0 {
				w.Text([]byte(field.Levels[int(cell)]))
			} else {
				w.Number(cell)
			}
		}
		w.Cell(strconv.AppendFloat(nil, r.Chance, 'g', 3, 64))
		if behaviour := r.Behaviour(rows.Schema); behaviour != nil {
			w.Text(behaviour.Encode(rows.Schema))
		} else {
			w.Empty()
		}
		w.Empty()
		w.End()
	}
	return w.Flush()
}

// identifiers lists those that any of the records has, and that are not features.
func identifiers(chosen []*Record, features map[string]bool) (names []string) {
	seen := map[string]bool{}
	for _, r := range chosen {
		for _, id := range r.IDs {
			if key := table.Key(id[0]); !seen[key] && !features[key] {
				seen[key], names = true, append(names, id[0])
			}
		}
	}
	return names
}

func (r *Record) id(name string) string {
	for _, id := range r.IDs {
		if table.Key(id[0]) == table.Key(name) {
			return id[1]
		}
	}
	return ""
}
