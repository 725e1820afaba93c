package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/rules"
	"github.com/swapcon/swapcon/table"
)

// findRules settles that rules give the labels.
func (p *planner) findRules() error {
	if p.Rules = p.o.Labels.Rules; p.o.Labels.Alerts {
		if p.Sensor != sensor.Suricata {
			return errors.New("only Suricata's EVE log says which flows raised its alerts")
		}
		p.Rules = slices.Concat(rules.Set{rules.Alerted}, p.Rules)
	}
	p.ruleIndex = p.Rules.Index()
	for _, rule := range p.Rules {
		if !rule.Labels {
			return fmt.Errorf("the rule %s has no label\nhint: add \"label: benign\" or \"label: attack\" to it", cell.Quote(rule.Name))
		}
	}
	return nil
}

// findLabel settles the label column and how it is read.
func (p *planner) findLabel() (err error) {
	given := p.o.Labels
	p.label = -1
	if given.Column != "" && (p.o.Features == nil || !p.isSelection()) {
		// A model's labelling may name a column that a later file calls otherwise.
		if p.label = p.index.Find(given.Column); p.label < 0 && p.o.Features == nil && !p.o.NoLabels {
			return p.noColumn("of labels ", []string{given.Column})
		}
	}
	if p.label < 0 {
		p.label = p.guessLabel()
	}
	switch {
	case p.o.NoLabels:
	case given.Rules != nil || given.Alerts:
		if p.isSelection() { // a label that a person has filled in beats a rule
			p.labeller = &labeller{strict: true}
		}
		return p.findRules()
	case p.label < 0 && p.Sensor != nil:
	case p.label < 0:
		p.Notes = append(p.Notes, "no label column was found in "+p.File)
	case p.isSelection() && (p.o.Features != nil || len(given.Positive)+len(given.Benign) == 0):
		p.labeller = &labeller{strict: true}
	default:
		p.labeller, err = newLabeller(given, p.Layout)
	}
	return err
}

var mergedLabel = regexp.MustCompile(`(?i)(^|[ _])label[ _]+det(ailed)?[-_ ]label$`)

func (p *planner) guessLabel() int {
	free := func(j int) bool { return j >= 0 && !p.isIgnored(j) && !p.isWanted(j) }
	for rank, name := range labelNames {
		if j := p.index.Find(name); free(j) && p.meanings[j] != isAddress && (rank < sureLabelNames || p.looksLikeLabels(j)) {
			if rank >= sureLabelNames && !p.o.NoLabels {
				p.Notes = append(p.Notes, "the column "+cell.Quote(p.names[j])+" is taken as the label")
			}
			return j
		}
	}
	// IoT-23's "tunnel_parents   label   detailed-label" is one column to pandas.
	if j := slices.IndexFunc(p.names, mergedLabel.MatchString); free(j) {
		return j
	}
	// The attack_type of a file of scores is a model's guess.
	if j := slices.Index(p.meanings, isAttackName); free(j) && p.index.Lacks([]string{"score", "alert", "flow_score"}) != nil {
		return j
	}
	if last := len(p.names) - 1; p.Layout == nil && last > 0 && free(last) && !p.isLogStatus(last) && (p.table.Names == nil || cell.IsNumber([]byte(p.names[last]))) {
		if !p.o.NoLabels {
			p.Notes = append(p.Notes, "no header: the last column is taken as the label")
		}
		return last
	}
	return -1
}

// isLogStatus reports whether a column has only the words that end a record of a VPC flow log.
func (p *planner) isLogStatus(j int) bool {
	return p.profiles[j].Share(func(c []byte) bool { return slices.Contains([]string{"OK", "NODATA", "SKIPDATA"}, string(c)) }) == 1
}

// isCutZeekLog reports whether a table without a header starts as a conn.log does, with a
// time, a uid and an address. Its last column is then seldom a label.
func (p *planner) isCutZeekLog() bool {
	return p.width > 2 && p.profiles[0].Mostly(succeeds(cell.Epoch)) && p.profiles[2].HasShape(cell.ShapeAddress) &&
		p.profiles[1].Mostly(func(c []byte) bool { return c[0] == 'C' && len(c) > 10 })
}

// looksLikeLabels reports whether a column has a word for benign, or only plain
// or listed labels.
func (p *planner) looksLikeLabels(j int) bool {
	listed := slices.Concat(p.o.Labels.Positive, p.o.Labels.Benign)
	values, allPlain := p.profiles[j].Distinct(), true
	for value := range values {
		key := labelKey(value)
		if slices.Contains(benignNames, key) || len(values) <= 2 && slices.ContainsFunc(listed, func(l string) bool { return labelKey(l) == key }) {
			return true
		}
		_, plain := plainLabel(key)
		allPlain = allPlain && (plain || key == "-1" || isUnlabelled(key))
	}
	return allPlain && len(values) > 0
}

// checkLeaks refuses a wanted feature that gives the label away.
func (p *planner) checkLeaks() error {
	if !p.o.CheckLeaks || p.labeller == nil || p.label < 0 {
		return nil
	}
	for j, name := range p.names {
		if p.isWanted(j) && (j == p.label || p.Layout == nil && !p.profiles[j].IsNumeric() && p.restatesLabel(j)) {
			return fmt.Errorf("the column %s gives the label away, and pretraining took it for a feature\nhint: pretrain again, and ignore that column", cell.Quote(name))
		}
	}
	return nil
}

// findAttackNames marks the text columns that restate the label, and picks the
// one that names attacks.
func (p *planner) findAttackNames() {
	if p.labeller == nil {
		return
	}
	for j := range p.names {
		if j == p.label || p.profiles[j].IsNumeric() || p.isWanted(j) {
			continue
		}
		if p.meanings[j] == isOther && p.Layout == nil && p.restatesLabel(j) {
			// One that is merely empty in benign rows may hold victims or notes, which no model file may keep.
			if p.meanings[j] = isOfAttack; typeColumn.MatchString(table.Key(p.names[j])) || p.saysBenign(j) {
				p.meanings[j] = isAttackName
			}
		}
		if p.meanings[j] == isAttackName && p.attackName < 0 {
			p.attackName = j
		}
	}
}

var typeColumn = regexp.MustCompile(`(type|kind|class|category|family|tactic|technique)$`)

// saysBenign reports whether a column has a word for benign in the sample.
func (p *planner) saysBenign(j int) bool {
	for i := range p.table.Sample.Rows {
		if slices.Contains(benignNames, labelKey(string(p.table.Sample.Cell(i, j)))) {
			return true
		}
	}
	return false
}

// restatesLabel reports whether a column is empty or says benign in the benign
// rows of the sample, and in no others.
func (p *planner) restatesLabel(j int) bool {
	sample, labels := p.table.Sample, map[string]table.Label{}
	var counts table.Counts
	for i := range sample.Rows {
		value := string(sample.Cell(i, p.label))
		label, ok := labels[value]
		if !ok {
			label = p.labeller.read(value).label
			labels[value] = label
		}
		key := labelKey(string(sample.Cell(i, j)))
		benign := slices.Contains(benignNames, key)
		if label != table.Unlabelled && (benign || key == "none" || isUnlabelled(key)) != (label == table.Benign) {
			return false
		}
		counts[label]++
	}
	return p.saysBenign(j) && counts[table.Benign] > 0 || min(counts[table.Benign], counts[table.Attack]) > 0 && len(sample.Rows) >= cell.EnoughRows
}
