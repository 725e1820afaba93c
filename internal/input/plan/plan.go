// Package plan settles what the columns of a table mean, from a sample and for every
// format alike: features, the label, the time, identifiers, or what would leak the
// answer. It then turns chunks of cells into batches, and sums up what was read.
package plan

import (
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/layout"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/rules"
	"github.com/swapcon/swapcon/table"
)

// Options are those of package source that bear on a plan.
type Options struct {
	Labels   Labelling
	NoLabels bool
	Ignore   []string
	Keep     []string
	Features table.Schema
	Kind     string
	Groups   []conn.Group
	IDs      bool
	OwnIDs   bool
	Exact    bool
	Names    bool
	SkipBad  bool
	Threads  int

	Connections bool
	CheckLeaks  bool
}

// Format returns what the formats are told.
func (o *Options) Format() format.Options {
	return format.Options{
		Features: o.Features.Names(), Kind: o.Kind, SkipBad: o.SkipBad, Names: o.Names, Threads: o.Threads,
		LabelColumn: o.Labels.Column, Labels: !o.NoLabels && o.Labels.Rules == nil && !o.Labels.Alerts,
	}
}

// A Plan says how the columns of one file become a batch. It does not change
// once it is made. An index of -1 means that the file has no such column.
type Plan struct {
	File, Format string
	Layout       *layout.Layout
	// Columns are the file's, of which there are width, and then a sensor's
	// features that are none of them.
	Columns []Column
	width   int
	// meanings has an element for each of the file's columns.
	meanings []meaning
	// Schema lists the features, places their columns and styles their decimal marks.
	Schema table.Schema
	places []int
	styles []cell.Style

	label, attackName, source int
	labeller                  *labeller // nil if labels are not read
	timing                    timing
	ids                       []identifier
	Notes                     []string
	// Assumed names the columns that no record has had so far.
	Assumed []string

	// Sensor is nil unless the features are computed from connections.
	Sensor *sensor.Sensor
	// skips, if set, finds the rows that are no connection.
	skips func(g *format.Cells, row int) bool
	// connect reads a row's connection, if it has one.
	connect sensor.Reader
	// ends are the columns that it reads of a table that is no sensor's log.
	ends        []int
	communityID bool
	// connectionsOnly says that only the connections are wanted, and no features.
	connectionsOnly bool
	Rules           rules.Set
	ruleIndex       *rules.Index
	// likelyCause, if set, is the likely cause of any fault.
	likelyCause string
	// labelled says that labels are wanted, from rules or a column.
	labelled     bool
	decimalComma bool
	exact        bool
	// withhold marks the features whose levels may not be identifiers: all but those of
	// a model that has learnt some.
	withhold []bool
	// numeric and codable are for the fields of format.Cells that have those names.
	numeric map[int]cell.Style
	codable []bool
}

// Identifiers returns the names of the batches' IDs, and whether they have times.
func (p *Plan) Identifiers() (names []string, timed bool) {
	for _, id := range p.ids {
		names = append(names, id.name)
	}
	if p.communityID {
		names = append(names, "community_id")
	}
	return names, p.Sensor != nil || p.timing.place() >= 0
}

// IsLocal reports whether the plan rests on the sample's way to write numbers or dates.
func (p *Plan) IsLocal() bool {
	return p.decimalComma || slices.Contains(p.styles, cell.Comma) || p.timing.order != cell.UnknownOrder || p.timing.halfDays != nil
}

// Kind is Summary.Kind.
func (p *Plan) Kind() string {
	if p.Layout == nil {
		return kindTable
	}
	return p.Layout.Kind
}

// explain puts the likely cause ahead of an error.
func (p *Plan) explain(err error) error {
	if p.likelyCause == "" {
		return err
	}
	return fmt.Errorf("%s; read as a plain table, %w", p.likelyCause, err)
}

// An identifier is a column that goes to Batch.IDs.
type identifier struct {
	name  string
	place int
	// grouped marks a port with a comma between its thousands.
	grouped bool
}

// A planner holds what it takes to make a plan.
type planner struct {
	*Plan
	table    *format.Table
	o        *Options
	names    []string
	index    format.Index
	profiles []*cell.Profile
	// wanted are the features that a model or the first file has fixed, or nil.
	wanted table.Schema
	// renaming says how a shipper changed a sensor's columns.
	renaming sensor.Renaming
}

// A lookAhead searches past the sample for values of columns that are empty in
// it, and reports whether it saw the whole input.
type lookAhead func(columns []int) (cells map[int][][]byte, all bool)

// New plans a file. First is the plan of the first file, and may be nil, as may ahead.
func New(file string, s *format.Table, o *Options, first *Plan, ahead lookAhead) (*Plan, error) {
	// Without one good row there is nothing to judge the columns by.
	if faults := s.Sample.Faults; len(s.Sample.Rows) == 0 && !s.MayBeEmpty {
		if len(faults) == 0 {
			return nil, format.ErrNoRecords
		}
		return nil, &format.ParseError{Line: faults[0].Line, Err: faults[0].Err}
	}
	known := layout.Recognise(s.Names, s.Sample)
	p := &planner{
		Plan:  &Plan{File: file, Format: s.Format, Layout: known, width: s.Sample.Width, attackName: -1, Notes: slices.Clip(s.Notes), Assumed: s.Assumed, decimalComma: s.DecimalComma, labelled: !o.NoLabels, exact: o.Exact},
		table: s, o: o, names: columnNames(s, known), wanted: o.Features,
	}
	p.index = format.NewIndex(p.names)
	p.findSensor()
	p.connectionsOnly = o.Connections && len(o.Groups) == 0
	if err := p.checkKind(first); err != nil && !o.Connections {
		return nil, err
	}
	if first != nil && !o.Connections {
		p.wanted = first.Schema
		if s.Names == nil && known == nil && len(p.names) != len(first.Columns) && o.Features == nil {
			return nil, fmt.Errorf("the file has no header and %d columns, where %s has %d", len(p.names), first.File, len(first.Columns))
		}
	} else if unknown := p.unknownColumns(o.Ignore); len(unknown) > 0 {
		return nil, p.noColumn("to ignore ", unknown)
	}
	p.profileColumns(ahead)
	p.findSheetColumns()
	p.compareLayout()
	if err := p.findLabel(); err != nil {
		return nil, err
	}
	if err := p.checkLeaks(); err != nil {
		return nil, err
	}
	p.findAttackNames()
	find := p.findFeatures
	if p.Sensor != nil {
		find = p.findSensorFeatures
	} else if o.Connections && (first != nil && first.connectionsOnly || len(p.inferFeatures()) == 0) {
		p.connectionsOnly = true
	}
	if p.connectionsOnly {
		find = p.findNoFeatures
	}
	if err := find(); err != nil {
		return nil, p.explain(err)
	}
	p.findTime()
	p.findIdentifiers()
	if err := p.findConnections(); err != nil {
		return nil, err
	}
	if err := p.checkRules(); err != nil {
		return nil, err
	}
	if o.Connections || o.OwnIDs && p.Sensor != nil {
		p.keepOwnIdentifiers()
	}
	if o.Connections {
		if err := p.requireConnections(); err != nil {
			return nil, err
		}
	}
	p.findTypedColumns()
	p.describe()
	return p.Plan, nil
}

func (p *planner) noColumn(purpose string, names []string) error {
	return fmt.Errorf("there is no column %scalled %s\nhint: the columns are %s", purpose, cell.QuoteAll(names), cell.QuoteAll(p.names))
}

// compareLayout notes what a table lacks of the layout that it has or resembles.
func (p *planner) compareLayout() {
	if l := p.Layout; l != nil && p.Sensor == nil && p.wanted == nil {
		if missing := p.index.Lacks(l.Features); len(missing) > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("%s lacks the %s %s of %s", p.File, plural("feature", len(missing)), cell.QuoteAll(missing), l.Name))
		}
	} else if p.Layout == nil && p.table.Names == nil {
		if l := layout.Resemble(p.table.Sample); l != nil {
			p.likelyCause = fmt.Sprintf("the file looks like %s with a feature missing: it has %d columns, not %d", l.Name, p.width, p.width+1)
			p.Notes = append(p.Notes, p.likelyCause)
		} else if p.isCutZeekLog() {
			p.likelyCause = "the file looks like a Zeek log without its column names, which zeek-cut -m keeps"
			p.Notes = append(p.Notes, p.likelyCause)
		}
	}
}

// profileColumns profiles each column and finds its meaning, by name and then by content.
func (p *planner) profileColumns(ahead lookAhead) {
	var empty []int
	p.profiles = make([]*cell.Profile, len(p.names))
	parallel.For(p.o.Threads, len(p.names), func(_, j int) { p.profiles[j] = cell.NewProfile(p.table.Sample.Column(j)).Named(p.names[j]) })
	for j, name := range p.names {
		if p.meanings = append(p.meanings, meaningOfName(name)); len(p.profiles[j].Cells) == 0 && p.meanings[j] == isOther {
			empty = append(empty, j)
		}
	}
	if p.table.Names != nil && p.table.Names[0] == "" {
		p.meanings[0] = isID
	}
	if len(empty) > 0 && p.wanted == nil && p.Layout == nil && ahead != nil {
		found, all := ahead(empty)
		for _, j := range empty {
			if p.profiles[j] = cell.NewProfile(found[j]).Named(p.names[j]); all && len(found[j]) == 0 {
				p.meanings[j] = isEmpty
			}
		}
	}
	known := format.NewIndex(p.wanted.Names())
	if p.Layout != nil {
		known = format.NewIndex(p.Layout.Schema().Names())
	}
	isFree := func(j int) bool { return known.Find(p.names[j]) < 0 }
	for j, name := range p.names {
		if isFree(j) && (p.meanings[j] == isOther || (p.meanings[j] == isLabel || p.meanings[j] == isName) && p.profiles[j].HasShape(cell.ShapeAddress)) {
			p.meanings[j] = meaningOfCells(p.profiles[j])
		}
		if p.table.RowIndex[j] && known.Find(name) < 0 && p.meanings[j] == isOther {
			p.meanings[j] = isID
		}
	}
	if p.Layout == nil {
		p.findFlowColumns(isFree)
	}
}

func (p *planner) isIgnored(j int) bool { return format.NewIndex(p.o.Ignore).Find(p.names[j]) >= 0 }

func (p *planner) isWanted(j int) bool {
	key := table.Key(p.names[j])
	return slices.ContainsFunc(p.wanted, func(f table.Field) bool { return table.Key(f.Name) == key })
}

// findIdentifiers picks the source address and the IDs. Those of a sensor are replaced by orderIdentifiers.
func (p *planner) findIdentifiers() {
	if p.source = slices.Index(p.meanings, isSource); p.source < 0 {
		// Flow records give the source before the destination.
		for j, s := range p.meanings {
			if s == isAddress && meaningOfName(p.names[j]) == isOther {
				p.source = j
				break
			}
		}
	}
	for j, s := range p.meanings {
		if p.o.IDs && j != p.label && (meanings[s].identifies || s == isTime && p.timing.place() < 0) {
			p.ids = append(p.ids, identifier{name: p.names[j], place: j})
		}
	}
}
