package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/table"
)

// findFeatures settles the schema, and where and how each feature is read.
func (p *planner) findFeatures() error {
	if p.Schema = p.wanted; p.Schema == nil {
		p.Schema = p.inferFeatures()
		if err := p.addKept(); err != nil {
			return err
		}
	}
	if len(p.Schema) == 0 {
		return errors.New("no column is left to be a feature\nhint: addresses, times, identifiers and labels are never features")
	}
	if missing := p.index.Lacks(p.Schema.Names()); len(missing) > 0 {
		hint := "the columns are " + cell.QuoteAll(p.names)
		if p.table.Names == nil && p.Layout == nil {
			hint = fmt.Sprintf("the file has %d columns and no header to name them", len(p.names))
		}
		return fmt.Errorf("missing feature %s %s\nhint: %s", plural("column", len(missing)), cell.QuoteAll(missing), hint)
	}
	p.Schema = slices.Clone(p.Schema)
	var whole cell.Profile
	for k := range p.Schema {
		j := p.index.Find(p.Schema[k].Name)
		p.withhold = append(p.withhold, p.o.Features == nil || !slices.ContainsFunc(p.o.Features[k].Levels, cell.HoldsIdentifier))
		p.Schema[k].Levels, p.places = nil, append(p.places, j)
		if p.Schema[k].Type == table.Number {
			whole.Point, whole.Comma = whole.Point || p.profiles[j].Point, whole.Comma || p.profiles[j].Comma
		}
	}
	fallback := cell.Usual
	if p.table.DecimalComma {
		fallback = cell.Either
	}
	for _, j := range p.places {
		p.styles = append(p.styles, p.profiles[j].Style(whole.Style(fallback)))
	}
	return nil
}

func plural(noun string, n int) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

func (p *planner) inferFeatures() (schema table.Schema) {
	if p.Layout != nil {
		return slices.DeleteFunc(p.Layout.Schema(), func(f table.Field) bool {
			j := p.index.Find(f.Name)
			return j < 0 || j == p.label || p.isIgnored(j)
		})
	}
	for j, name := range p.names {
		if j == p.label || p.isIgnored(j) || meanings[p.meanings[j]].reason != "" {
			continue
		}
		field := p.fieldOf(j)
		if len(p.profiles[j].Cells) == 0 && field.Type == table.Number {
			p.Notes = append(p.Notes, "the column "+cell.Quote(name)+" starts empty, and is read as numbers")
		}
		schema = append(schema, field)
	}
	return schema
}

// fieldOf types a column for which no layout gives a type.
func (p *planner) fieldOf(j int) table.Field {
	isList := p.Layout != nil && slices.Contains(p.Layout.ListColumns(p.names), j)
	if !p.profiles[j].IsNumeric() || p.meanings[j] == isProtocol || p.table.Nominal[j] || isList {
		return table.Field{Name: p.names[j], Type: table.Category}
	}
	return table.Field{Name: p.names[j]}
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
