package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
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

// requireConnections refuses records without addresses or times.
func (p *planner) requireConnections() error {
	const lacking = "%w, and these records have no %s\nhint: give Zeek's logs, Suricata's EVE log, a capture, or a table with such columns"
	switch {
	case p.connect == nil:
		return fmt.Errorf(lacking, ErrNoConnections, "addresses")
	case p.Sensor == nil && p.timing.place() < 0:
		return fmt.Errorf(lacking, ErrNoConnections, "dates")
	}
	return nil
}

// keepOwnIdentifiers drops those that repeat a field of the connection, or are computed from it.
func (p *planner) keepOwnIdentifiers() {
	p.communityID = false
	p.ids = slices.DeleteFunc(p.ids, func(id identifier) bool {
		return !slices.Contains([]string{"uid", "flow_id", "community_id"}, id.name)
	})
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
		if p.connectionsOnly {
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
