package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

// A Tally sums up the chunks of all files, in input order.
type Tally struct {
	o       *Options
	first   *Plan
	summary Summary
	labels  labelTally
	// leaks is nil unless the features were chosen from an unknown table.
	leaks *leakSample
	// columns maps those of the current plan to the summary's, or to -1.
	current *Plan
	columns []int
	// hasNames says that there was a name, which is enough for an input.
	hasNames bool
	// firstSkip says why the first record that was skipped is bad.
	firstSkip *format.ParseError
	skipped   skipCounts
}

// NewTally starts with the plan of the first file.
func NewTally(first *Plan, o *Options) *Tally {
	t := &Tally{o: o, first: first, skipped: skipCounts{}, labels: labelTally{places: map[tallyKey]int{}}}
	t.summary = Summary{Format: first.Format, Kind: first.Kind(), Columns: slices.Clone(first.Columns)}
	if first.Layout != nil {
		t.summary.Layout = first.Layout.Name
	} else if (o.Features == nil || o.CheckLeaks) && !o.NoLabels {
		t.leaks = newLeakSample(first.Schema)
	}
	for _, rule := range first.Rules {
		t.summary.Rules = append(t.summary.Rules, RuleCount{Name: rule.Name, Label: rule.Label})
	}
	t.enter(first)
	return t
}

// BeginFile counts a file.
func (t *Tally) BeginFile() { t.summary.Files++ }

// Note adds those of the notes that are new, up to a limit.
func (t *Tally) Note(notes []string) {
	const mostNotes = 20
	for _, note := range notes {
		if len(t.summary.Notes) < mostNotes && !slices.Contains(t.summary.Notes, note) {
			t.summary.Notes = append(t.summary.Notes, note)
		}
	}
}

func (t *Tally) enter(p *Plan) {
	t.current, t.columns = p, t.columns[:0]
	index := format.Index{}
	for j, column := range t.summary.Columns {
		index[table.Key(column.Name)] = j
	}
	for _, column := range p.Columns {
		t.columns = append(t.columns, index.Find(column.Name))
	}
	t.Note(p.Notes)
}

// Add counts a chunk.
func (t *Tally) Add(p *Parsed) error {
	if p.Plan != t.current && p.Plan != nil {
		t.enter(p.Plan)
	}
	b, s := p.Batch, &t.summary
	if t.leaks != nil {
		t.leaks.add(&b.Table)
	}
	s.Rows += b.Len()
	t.AddNames(p)
	t.Note(p.notes)
	for j, n := range p.missing {
		if at := t.columns[j]; at >= 0 {
			s.Columns[at].Missing += n
		}
	}
	for i, n := range p.ruleRows {
		s.Rules[i].Rows += n
	}
	for code, reading := range p.readings {
		rows := p.labelRows[code]
		switch reading.label {
		case table.Attack:
			s.Positives += rows
		case table.Benign:
			s.Negatives += rows
		}
		if p.Plan.Rules != nil {
			continue
		}
		if err := t.labels.add(b.LabelText.Levels[code], reading, rows); err != nil {
			return &format.ParseError{File: b.File, Column: p.Plan.Columns[p.Plan.label].Name, Err: err}
		}
	}
	s.Unlabelled = s.Rows - s.Positives - s.Negatives
	return nil
}

// AddNames counts the names and the bad records of a chunk, which is all that a log of names has.
func (t *Tally) AddNames(p *Parsed) {
	t.summary.Skipped, t.firstSkip = t.summary.Skipped+p.Bad, cmp.Or(t.firstSkip, p.Fault())
	t.skipped.add(p.skipped)
	t.hasNames = t.hasNames || len(p.Batch.Names) > 0
}

// Finish takes the notes that only the end of the input gave, and returns what only
// the whole of it shows to be wrong.
func (t *Tally) Finish(notes []string) error {
	t.summary.Notes = append(t.summary.Notes, notes...)
	switch {
	case t.summary.Rows == 0 && t.hasNames:
		return nil
	case t.summary.Rows == 0 && t.summary.Skipped > 0:
		return fmt.Errorf("every record is malformed, starting with %w", t.firstSkip)
	case t.summary.Rows == 0:
		return format.Locate(t.first.File, t.first.NoRecords())
	}
	if err := t.labels.check(t.o); err != nil {
		return format.Locate(t.first.File, t.first.explain(err))
	}
	if t.leaks != nil {
		t.summary.Notes = append(t.summary.Notes, t.leaks.warnings()...)
	}
	return nil
}

// Summary says what has been counted so far.
func (t *Tally) Summary() Summary {
	s := t.summary
	s.Columns, s.LabelValues, s.Rules = slices.Clone(s.Columns), slices.Clone(t.labels.values), slices.Clone(s.Rules)
	s.Notes = slices.Concat(s.Notes, unusedRules(s.Rules))
	slices.SortStableFunc(s.LabelValues, func(a, b LabelValue) int { return cmp.Compare(b.Rows, a.Rows) })
	if s.Labelling = t.o.Labels; len(t.labels.presumed) > 0 {
		s.Labelling.Benign = t.labels.benign()
	}
	if s.Skipped > 1 && s.Skipped > t.skipped[""].records {
		s.Notes = append(s.Notes, t.skipped.note())
	}
	if s.Skipped > 0 {
		s.Notes = append(s.Notes, "the first record skipped: "+t.firstSkip.Error())
	}
	return s
}
