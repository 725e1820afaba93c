package plan

import (
	"cmp"
	"fmt"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/layout"
	"github.com/swapcon/swapcon/internal/input/sensor"
)

// kindTable is the kind of a table that is of no known layout.
const kindTable = "table"

// checkKind refuses records whose features have the names that are wanted, or
// may have, and another meaning. A plain table is taken at its word.
func (p *planner) checkKind(first *Plan) error {
	want, subject, hint := p.o.Kind, "the model learnt from", "train a model on records of this kind"
	if p.o.CheckLeaks {
		subject, hint = "the encoder learnt from", "pretrain on records of this kind"
	}
	if first != nil && cmp.Or(want, kindTable) == kindTable {
		want, subject, hint = first.Kind(), first.File+" has", "train one model for each kind"
	}
	if got := p.Kind(); got != want && got != kindTable && want != kindTable && want != "" {
		return fmt.Errorf("%s %s, and this is %s\nhint: %s", subject, describeKind(want), describeKind(got), hint)
	}
	return nil
}

// describeKind says what sets the features of one kind apart.
func describeKind(kind string) string {
	if s := sensor.OfKind(kind); s != nil {
		return s.Name + " (whose byte counts are " + s.ByteCounts + ")"
	}
	for _, l := range layout.Known {
		if l.Kind == kind {
			return l.Name + " (whose features come from its authors' own programs)"
		}
	}
	return cell.Quote(kind)
}

// NoRecords says that a file has no records, and what would have been one.
func (p *Plan) NoRecords() error {
	switch p.Sensor {
	case sensor.Suricata:
		return fmt.Errorf("%w: only flow events count, and the log has none\nhint: list flow under eve-log's types in suricata.yaml", format.ErrNoRecords)
	case sensor.Zeek:
		return fmt.Errorf("%w: it has no connection\nhint: give a conn.log with traffic in it, or the folder of Zeek's logs", format.ErrNoRecords)
	}
	return format.ErrNoRecords
}
