package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/sensor"
)

// checkRules refuses a rule on a part of a connection that the records lack. It would match
// none of them, and so leave them to a later rule. A sheet's verdicts stand without it.
func (p *planner) checkRules() error {
	if p.Rules == nil || p.isSelection() {
		return nil
	}
	has := func(s meaning) bool { return slices.Contains(p.meanings, s) }
	service := p.index.Find("service") >= 0 || p.Sensor != nil && p.Sensor != sensor.Zeek && !slices.Contains(p.Sensor.LacksFeatures, "service")
	for _, part := range []struct {
		name  string
		keys  []string
		given bool
	}{
		{"destination port", []string{"port", "dst_port"}, p.Sensor != nil || has(isPort)},
		{"source port", []string{"src_port"}, has(isSourcePort) || p.Sensor != nil && p.Sensor != sensor.Zeek && p.Sensor != sensor.Argus},
		{"protocol", []string{"proto"}, p.Sensor != nil || has(isProtocol)},
		{"service", []string{"service"}, service},
		{"date", []string{"from", "to"}, p.Sensor != nil || p.timing.place() >= 0},
	} {
		for i := range p.Rules {
			if rule := &p.Rules[i]; !part.given && slices.ContainsFunc(part.keys, rule.Uses) {
				return fmt.Errorf("%s needs the %s, which these records lack\nhint: take %s out of the rule, or give the column its usual name", cell.Quote(rule.Name), part.name, strings.Join(part.keys, " or "))
			}
		}
	}
	return nil
}

// unusedRules notes the rules that labelled nothing, which is often a slip.
func unusedRules(counts []RuleCount) (notes []string) {
	for _, rule := range counts {
		if rule.Rows == 0 {
			notes = append(notes, cell.Quote(rule.Name)+" labels no record: none matches it, or earlier rules take them all")
		}
	}
	return notes
}
