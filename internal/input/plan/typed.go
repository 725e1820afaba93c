package plan

import (
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/table"
)

// findTypedColumns finds the columns that a format need not turn into text: features, the
// label and those left out, unless they are read for another purpose as well.
func (p *planner) findTypedColumns() {
	if p.Sensor != nil || p.connectionsOnly {
		return
	}
	p.numeric, p.codable = map[int]cell.Style{}, slices.Repeat([]bool{true}, len(p.names))
	asText := append([]int{p.attackName, p.source, p.timing.date, p.timing.clock}, p.ends...)
	for _, id := range p.ids {
		asText = append(asText, id.place)
	}
	for _, j := range asText {
		if j >= 0 {
			p.codable[j] = false
		}
	}
	for k, j := range p.places {
		if p.Schema[k].Type != table.Number {
			continue
		}
		if p.codable[j] && j != p.label {
			p.numeric[j] = p.styles[k]
		}
		p.codable[j] = false
	}
}
