package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/layout"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/table"
)

// findSensor recognises a sensor's log. Records chosen from one to be labelled
// bring their features with them.
func (p *planner) findSensor() {
	if p.Layout != nil || p.isSelection() {
		return
	}
	// A model that has learnt these columns as a plain table goes on reading them so.
	if features := p.o.Features.Names(); p.o.Kind == kindTable && len(p.index.Lacks(features)) == 0 && len(format.NewIndex(conn.Schema(conn.Groups...).Names()).Lacks(features)) > 0 {
		return
	}
	if p.renaming, p.names = sensor.RecogniseRenamed(p.names); p.renaming.Sensor == nil {
		return
	}
	p.Sensor, p.Layout, p.index = p.renaming.Sensor, &p.renaming.Sensor.Layout, format.NewIndex(p.names)
	if p.renaming.LacksPayload {
		p.Notes = append(p.Notes, sensor.PayloadNote)
	}
	if p.Sensor.Skips != nil && p.Format != "jsonl" { // whose reader has passed over them
		p.skips = p.Sensor.Skips(p.index.Find)
	}
}

// unknownColumns returns the names that are neither columns nor a sensor's features.
func (p *planner) unknownColumns(names []string) []string {
	if names = p.index.Lacks(names); p.Sensor != nil {
		return format.NewIndex(conn.Schema(conn.Groups...).Names()).Lacks(names)
	}
	return names
}

// findSensorFeatures is findFeatures for a sensor's log.
func (p *planner) findSensorFeatures() error {
	without := func(schema table.Schema, names []string) table.Schema {
		index := format.NewIndex(names)
		return slices.DeleteFunc(schema, func(f table.Field) bool { return index.Find(f.Name) >= 0 })
	}
	absent := p.absentFeatures()
	if p.Schema = slices.Clone(p.wanted); p.Schema == nil {
		groups := p.o.Groups
		if len(groups) == 0 {
			groups = conn.DefaultGroups
		}
		p.Schema = without(conn.Schema(groups...), slices.Concat(p.Sensor.LacksFeatures, absent, p.o.Ignore))
		if err := p.addKept(); err != nil {
			return err
		}
	}
	if len(p.Schema) == 0 {
		return errors.New("no feature is left")
	}
	known := without(conn.Schema(conn.Groups...), p.Sensor.LacksFeatures)
	if missing := format.NewIndex(known.Names()).Lacks(p.Schema.Names()); len(missing) > 0 {
		return fmt.Errorf("%s has no %s %s\nhint: train on logs of this kind", p.Layout.Name, plural("feature", len(missing)), cell.QuoteAll(missing))
	}
	if missing := format.NewIndex(without(slices.Clone(known), absent).Names()).Lacks(p.Schema.Names()); len(missing) > 0 {
		return problem.Errorf(ErrSensorColumn, "missing feature %s %s\nhint: export the log with all its columns", plural("column", len(missing)), cell.QuoteAll(missing))
	}
	for k, field := range p.Schema {
		if want := known[format.NewIndex(known.Names()).Find(field.Name)].Type; field.Type != want {
			return fmt.Errorf("the feature %s is a %v in %s, and not a %v", cell.Quote(field.Name), want, p.Layout.Name, field.Type)
		}
		p.Schema[k].Levels, p.places = nil, append(p.places, p.index.Find(field.Name))
	}
	return nil
}

// findNoFeatures leaves the one column that a table needs to have a length.
func (p *planner) findNoFeatures() error {
	p.Schema, p.places = conn.Schema(conn.Port), []int{-1}
	return nil
}

// keepRecordID drops the identifiers that repeat a field of the connection, or are computed from it.
func (p *planner) keepRecordID() {
	p.communityID = false
	p.ids = slices.DeleteFunc(p.ids, func(id identifier) bool {
		return !slices.Contains([]string{"uid", "flow_id", "community_id"}, id.name)
	})
}

// absentFeatures returns the features whose columns were cut from a log.
func (p *planner) absentFeatures() []string {
	if p.Sensor == sensor.Argus && p.index.Find("SrcBytes") < 0 {
		return []string{"orig_ip_bytes", "resp_ip_bytes", "orig_pkt_size"}
	}
	if p.Sensor != sensor.Zeek {
		return nil
	}
	absent := p.index.Lacks(sensor.Zeek.Columns())
	if p.renaming.LacksPayload {
		absent = slices.DeleteFunc(absent, func(name string) bool { return name == "orig_bytes" || name == "resp_bytes" })
	}
	if slices.Contains(absent, "orig_pkts") || slices.Contains(absent, "orig_ip_bytes") {
		absent = append(absent, "orig_pkt_size")
	}
	return absent
}

// orderIdentifiers gives a sensor's identifiers one spelling and one order,
// whatever its log has.
func (p *planner) orderIdentifiers() {
	p.ids = nil
	for _, name := range p.Sensor.IDs {
		if j := p.index.Find(name); j >= 0 && p.o.IDs {
			p.ids = append(p.ids, identifier{name, j, p.isGroupedPort(j)})
		}
	}
}

// isGroupedPort reports whether a column has ports such as 50,576, as Kibana exports them.
func (p *planner) isGroupedPort(j int) bool {
	return (p.meanings[j] == isSourcePort || p.meanings[j] == isPort) && slices.ContainsFunc(p.profiles[j].Cells, func(c []byte) bool {
		return len(c) > len(",000") && c[len(c)-len(",000")] == ','
	})
}

// decimalStyle returns how the durations are written, which a spreadsheet may have changed.
func (p *planner) decimalStyle() cell.Style {
	for j := range p.names {
		if p.isGroupedPort(j) {
			return cell.Point
		}
	}
	for _, name := range []string{"duration", "Dur"} {
		if j := p.index.Find(name); j >= 0 && p.table.DecimalComma {
			return p.profiles[j].Style(cell.Either)
		}
	}
	return cell.Usual
}

// findConnections settles how a row's connection is read, if it has one.
func (p *planner) findConnections() error {
	place := func(s meaning) int { return slices.Index(p.meanings, s) }
	switch destination := p.destination(); {
	case p.Sensor != nil:
		p.connect, p.styles = p.renaming.Bind(p.index.Find), []cell.Style{p.decimalStyle()}
		p.orderIdentifiers()
	case p.source >= 0 && destination >= 0:
		sourcePort, port, protocol, service := place(isSourcePort), place(isPort), place(isProtocol), p.index.Find("service")
		if !p.o.IDs && p.Rules == nil { // only the conversation is needed
			sourcePort, service = -1, -1
		}
		p.connect, p.ends = sensor.Ends(p.source, sourcePort, destination, port, protocol, service), []int{p.source, sourcePort, destination, port, protocol, service}
		if p.o.Names || p.o.Connections { // only hunting looks at the sizes
			var counts []int
			p.connect, counts = p.connect.WithCounts(p.names, p.Layout)
			p.ends = append(p.ends, counts...)
		}
		if min(sourcePort, port, protocol) < 0 {
			return nil
		}
	case p.Rules != nil:
		return errors.New("rules need the source and destination addresses, which these records lack")
	default:
		return nil
	}
	p.communityID = p.o.IDs && p.index.Find("community_id") < 0
	return nil
}

// destination returns the column of the destination address, or -1.
func (p *planner) destination() int {
	if j := slices.Index(p.meanings, isDestination); j >= 0 {
		return j
	}
	for j := p.source + 1; j < len(p.meanings); j++ {
		if p.meanings[j] == isAddress {
			return j
		}
	}
	return -1
}

func (out *Parsed) readConnections(g *format.Cells) {
	p, b := out.Plan, out.Batch
	fail := func(row, column int, err error, fatal bool) { out.fail(g, row, column, err, fatal) }
	if p.Sensor == nil {
		b.Connections = p.connect.Connections(g, -1, cell.Usual, fail)
		for i := range b.Connections {
			b.Connections[i].Time = b.Time(i)
		}
		if p.bare {
			out.fillOwnFeatures()
		}
		return
	}
	if b.Connections = g.Connections; b.Connections == nil {
		b.Connections = p.connect.Connections(g, p.timing.date, p.styles[0], fail)
	}
	b.Times = make([]int64, len(g.Rows))
	for i := range b.Times {
		if b.Times[i] = b.Connections[i].Time; b.Times[i] == table.NoTime {
			out.missing[p.timing.date]++
		}
	}
	out.fillOwnFeatures()
}

func (out *Parsed) fillOwnFeatures() {
	conn.FillOwn(&out.Batch.Table, out.Batch.Connections)
	for k, column := range out.Batch.Columns {
		out.missing[out.Plan.places[k]] += countMissing(column)
	}
}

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

// idleRules notes the rules that labelled nothing, which is often a slip.
func idleRules(counts []RuleCount) (notes []string) {
	for _, rule := range counts {
		if rule.Rows == 0 {
			notes = append(notes, cell.Quote(rule.Name)+" labels no record: none matches it, or earlier rules take them all")
		}
	}
	return notes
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
