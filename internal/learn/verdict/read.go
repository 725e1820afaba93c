package verdict

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/files"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

const labelColumn, typeColumn = "label", "attack_type"

// Separator stands between the conversations of a cell that has several.
const Separator = "; "

var errNoSubject = errors.New("the label has no conversation to apply to\nhint: write one such as \"10.0.0.5 > 192.0.2.1:443/tcp\", or empty the label")

// Read returns the verdicts in tables that have a label column and either a conversation
// column or, as a file of select has, the records themselves. The schema and the kind
// of records are those of the model.
func Read(ctx context.Context, paths []string, schema table.Schema, kind string) (*Set, error) {
	return read(ctx, paths, schema, kind, false)
}

// read is Read. With anyPart, the records of a file may have just a part of the schema.
func read(ctx context.Context, paths []string, schema table.Schema, kind string, anyPart bool) (*Set, error) {
	set := new(Set)
	return set, files.Cells(ctx, paths, func(file string, t *format.Table, g *format.Cells) error {
		part, index := schema, format.NewIndex(t.Names)
		if anyPart && index.Find(plan.SheetConversation) < 0 && index.Find(plan.SheetPrefix+plan.SheetConversation) < 0 && index.Find(schema[0].Name) >= 0 {
			part = slices.DeleteFunc(slices.Clone(schema), func(f table.Field) bool { return index.Find(f.Name) < 0 })
		}
		s, err := newSheetChunk(file, t, g, part)
		if err != nil {
			return err
		}
		s.needsProtocol = sensor.OfKind(kind) != nil
		for i := range g.Rows {
			for subject := range strings.SplitSeq(s.text(i, s.subject), Separator) {
				v, err := s.verdict(i, strings.TrimSpace(subject))
				if err != nil {
					return err
				}
				if len(part) < len(schema) {
					v.Behaviour = v.Behaviour.recode(part, schema)
				}
				set.Add(v)
			}
		}
		return nil
	})
}

// A sheetChunk is some rows of a sheet, as text.
type sheetChunk struct {
	*format.Cells
	names  []string
	schema table.Schema
	// These are columns, or -1.
	subject, label, attackType, behaviour int
	// needsProtocol is set if records have a protocol, so that a conversation without one would match none.
	needsProtocol bool
	// fromRecords is nil unless the file has the features. It derives each row's subject and
	// behaviour from them, and parses them on first use.
	fromRecords func() ([]Verdict, error)
}

func newSheetChunk(file string, t *format.Table, g *format.Cells, schema table.Schema) (*sheetChunk, error) {
	index, features := format.NewIndex(t.Names), format.NewIndex(schema.Names())
	find := func(name string) int {
		if j := index.Find(plan.SheetPrefix + name); j >= 0 || features.Find(name) >= 0 && len(index.Lacks(schema.Names())) == 0 {
			return j
		}
		return index.Find(name)
	}
	s := &sheetChunk{Cells: g, names: t.Names, schema: schema, subject: find(plan.SheetConversation), label: find(labelColumn), attackType: find(typeColumn), behaviour: find(plan.SheetBehaviour)}
	selected, missing := len(index.Lacks([]string{"file", "row"})) == 0, index.Lacks(schema.Names())
	if selected && len(missing) == 0 {
		s.fromRecords = sync.OnceValues(func() ([]Verdict, error) { return ofRecords(file, t, g, schema) })
	}
	hint := fmt.Sprintf("\nhint: give a file of select, or a table with the columns %s and %s", plan.SheetConversation, labelColumn)
	if t.Names != nil {
		hint += "; this one has " + cell.QuoteAll(t.Names)
	}
	switch {
	case s.label < 0:
		return nil, errors.New("there is no column called " + labelColumn + hint)
	case s.subject < 0 && s.fromRecords == nil:
		return nil, errors.New("there is no column called " + plan.SheetConversation + ", so the labels have nothing to apply to" + hint)
	}
	return s, nil
}

// ofRecords returns the subject and the behaviour of each row, as a record.
func ofRecords(file string, t *format.Table, g *format.Cells, schema table.Schema) ([]Verdict, error) {
	p, err := plan.New(file, t, &plan.Options{Features: schema, NoLabels: true}, nil, nil)
	if err != nil {
		return nil, err
	}
	parsed, err := plan.Job{File: file, Plan: p, Fill: func(to *format.Cells) {
		to.Text, to.Starts, to.Rows = append(to.Text, g.Text...), append(to.Starts, g.Starts...), append(to.Rows, g.Rows...)
	}}.Parse(plan.SkipAll)
	if err != nil {
		return nil, err
	} else if fault := parsed.Fault(); fault != nil { // no option passes over a verdict
		return nil, fault
	}
	Unescape(parsed.Batch)
	return OfSheet(parsed.Batch) // without identifiers, it sees none of the sheet's own columns
}

// Unescape removes from a sheet's categories the prefix that keeps a spreadsheet from running them as formulas.
func Unescape(b *source.Batch) {
	for _, field := range b.Schema {
		for code, level := range field.Levels {
			field.Levels[code] = records.Unescape(level)
		}
	}
}

func (s *sheetChunk) text(i, column int) string {
	if column < 0 || cell.IsMissing(s.Cell(i, column)) {
		return ""
	}
	return string(s.Cell(i, column))
}

// verdict returns what row i says of one of its subjects.
func (s *sheetChunk) verdict(i int, subject string) (v Verdict, err error) {
	at := func(column int, err error) error {
		return &format.ParseError{Line: s.Rows[i].Line, Column: s.names[column], Err: err}
	}
	if v.Label, err = plan.TypedLabel(s.text(i, s.label)); err != nil {
		return v, at(s.label, err)
	} else if v.Label == table.Unlabelled {
		return v, nil
	}
	v.AttackType = s.text(i, s.attackType)
	behaviour := s.text(i, s.behaviour)
	if s.fromRecords != nil && (subject == "" || behaviour == "") {
		fromRecords, err := s.fromRecords()
		if err != nil {
			return v, err
		}
		v.Subject, v.Behaviour = fromRecords[i].Subject, fromRecords[i].Behaviour
	} else if subject == "" {
		return v, at(s.subject, errNoSubject)
	}
	if subject != "" {
		if v.Subject, err = ParseSubject(subject); err != nil {
			return v, at(s.subject, err)
		} else if !v.IsConversation() { // one record does not stand for a kind, or for many conversations
			v.Behaviour = nil
		}
		if ported := v.IsConversation() || v.IsWide() && v.Any&(AnyProtocol|byDomain) == 0; ported && s.needsProtocol && v.Conversation.Protocol == "" && behaviour == "" {
			return v, at(s.subject, fmt.Errorf("%s has no protocol\nhint: add one after the port, such as /tcp", cell.Quote(subject)))
		}
	}
	if behaviour != "" {
		if v.Behaviour, err = DecodeBehaviour([]byte(behaviour), s.schema); err != nil {
			return v, at(s.behaviour, err)
		}
	}
	v.identify(behaviour)
	return v, nil
}
