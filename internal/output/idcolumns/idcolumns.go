// Package idcolumns lays out the columns by which an output row leads back to its record:
// file, row, time and the input's own identifiers.
package idcolumns

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/internal/input/files"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A Layout has the columns of all the batches so far. Its zero value has file and row.
type Layout struct {
	Timed bool
	ids   []string
}

// Preview takes in the columns of the files, which are read for the features and kind of in.
// That lets one header serve all of them, and makes a wrong one fail before any row is written.
func (l *Layout) Preview(ctx context.Context, paths []string, in source.Options, threads int) (err error) {
	l.ids, l.Timed, err = files.Preview(ctx, paths, &plan.Options{Features: in.Features, Kind: in.Kind, NoLabels: true, IDs: true, Threads: threads})
	return err
}

// Add takes in the columns of a batch, and reports whether any was new.
func (l *Layout) Add(b *source.Batch) (added bool) {
	if b.Times != nil && !l.Timed {
		l.Timed, added = true, true
	}
	for _, id := range b.IDs {
		if !hasKey(l.ids, id.Name) {
			l.ids, added = append(l.ids, id.Name), true
		}
	}
	return added
}

// Header returns the names of the columns, and then results. An identifier that has the name of
// another column gets a prefix.
func (l *Layout) Header(results []string) []string {
	reserved := []string{"file", "row", "time"}
	names := append(make([]string, 0, len(reserved)+len(l.ids)+len(results)), "file", "row")
	if l.Timed {
		names = append(names, "time")
	}
	for _, id := range l.ids {
		for taken := hasKey(reserved, id) || hasKey(results, id); taken; taken = hasKey(l.ids, id) {
			id = "input_" + id
		}
		names = append(names, id)
	}
	return append(names, results...)
}

// IDs returns the batch's cells for each identifier column, or nil where it lacks one.
func (l *Layout) IDs(b *source.Batch) []*table.Text {
	ids := make([]*table.Text, len(l.ids))
	for j, name := range l.ids {
		if k := slices.IndexFunc(b.IDs, func(id table.Text) bool { return table.SameKey(id.Name, name) }); k >= 0 {
			ids[j] = &b.IDs[k]
		}
	}
	return ids
}

func hasKey(names []string, name string) bool {
	// An exact match is the usual case, and far cheaper.
	return slices.Contains(names, name) || slices.ContainsFunc(names, func(other string) bool { return table.SameKey(other, name) })
}
