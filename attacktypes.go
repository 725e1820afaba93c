package swapcon

import (
	"fmt"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/learn/attacktype"
	"github.com/swapcon/swapcon/internal/learn/repeats"
	"github.com/swapcon/swapcon/table"
)

// UnknownType is the attack type of an alert that is of none that the Detector knows.
const UnknownType = attacktype.Unknown

// A TypeCount says how many training records had an attack type.
type TypeCount = attacktype.Count

// KnowsTypes reports whether the Detector names attack types, which takes labels that name two or more.
func (d *Detector) KnowsTypes() bool { return d.types != nil }

// AttackTypes returns the type of each row whose score is an alert, which may be
// UnknownType, and "" for the others. Without [Detector.KnowsTypes] all are "".
func (d *Detector) AttackTypes(rows *table.Table, scores []float64) (table.Coded, error) {
	if err := rows.Validate(); err != nil {
		return table.Coded{}, err
	} else if len(scores) != rows.Len() {
		return table.Coded{}, fmt.Errorf("%w: there are %s for %s", ErrOption, text.Count(len(scores), "score"), text.Count(rows.Len(), "row"))
	}
	return d.classify(rows, nil, func(i int) bool { return d.Alert(scores[i]) }, 0)
}

// AlertTypes is [Detector.AttackTypes] for a scored batch, on the given number of cores, zero meaning all.
func (d *Detector) AlertTypes(s Scored, threads int) (table.Coded, error) {
	return d.classify(&s.Table, s.repeats, func(i int) bool { return d.alerts(s, i) }, threads)
}

func (d *Detector) classify(rows *table.Table, places repeats.Places, alert func(row int) bool, threads int) (table.Coded, error) {
	const chunk = 1024
	if d.types == nil {
		return table.Coded{}, nil
	}
	levels := append(slices.Clone(d.types.Levels()), "")
	types, alerts := table.Coded{Levels: levels, Codes: slices.Repeat([]int32{int32(len(levels) - 1)}, rows.Len())}, []int{}
	// An alert that repeats an earlier one takes its type.
	firstAlert, copies := make([]int32, len(places)), [][2]int32{}
	for i := range rows.Len() {
		switch {
		case !alert(i):
		case len(places) != rows.Len():
			alerts = append(alerts, i)
		case firstAlert[places[i]] == 0:
			alerts, firstAlert[places[i]] = append(alerts, i), int32(i)+1
		default:
			copies = append(copies, [2]int32{int32(i), firstAlert[places[i]] - 1})
		}
	}
	if len(alerts) == 0 {
		return types, nil
	}
	recoded, _, err := d.recoder.Recode(rows)
	if err != nil {
		return table.Coded{}, err
	}
	parallel.Chunks(threads, len(alerts), chunk, func(_, lo, hi int) { d.types.Classify(recoded, alerts[lo:hi], types.Codes) })
	for _, pair := range copies {
		types.Codes[pair[0]] = types.Codes[pair[1]]
	}
	return types, nil
}

// learntTypes is a model of attack types, which is nil for fewer than two, and what it was made of.
type learntTypes struct {
	model  *attacktype.Model
	counts []TypeCount
	notes  []string
}

func learnTypes(rows *table.Table, seed uint64) (t learntTypes) {
	found := attacktype.Of(rows)
	if t.model = attacktype.Fit(rows, found, seed); t.model != nil {
		t.counts = found.Counts
	}
	if found.Dropped > 0 {
		t.notes = append(t.notes, fmt.Sprintf("a model names at most %d attack types: it leaves the rarest %s unnamed", attacktype.MaxTypes, text.Int(found.Dropped)))
	}
	if slices.ContainsFunc(found.Levels, func(name string) bool { return strings.Contains(name, attacktype.Withheld) }) {
		t.notes = append(t.notes, "addresses and host names in attack types are stored as "+attacktype.Withheld+", so types that differ only in those are one")
	}
	return t
}

// relearnTypes learns from the remembered rows, the fresh labels and the flows that those are spread over.
func (d *Detector) relearnTypes(seed uint64) (notes []string, err error) {
	if d.training.AttackTypes = nil; d.oneClass() {
		return nil, nil
	}
	tables := []*table.Table{d.memory, d.fresh}
	if spread := *d.judged.Rows(d.schema); d.fresh.AttackTypes.Codes != nil {
		codes := map[uint64]int32{}
		for i, name := range d.fresh.Fingerprints() {
			codes[name] = d.fresh.AttackTypes.Codes[i]
		}
		spread.AttackTypes = table.Coded{Levels: d.fresh.AttackTypes.Levels}
		for _, example := range spread.Conversations {
			spread.AttackTypes.Codes = append(spread.AttackTypes.Codes, codes[example])
		}
		tables = append(tables, &spread)
	}
	rows, err := table.Join(tables...)
	if err != nil {
		return nil, err
	}
	t := learnTypes(rows, seed)
	d.types, d.training.AttackTypes = t.model, t.counts
	return t.notes, nil
}
