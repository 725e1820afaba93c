package plan

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/field"
)

// meaningOfCells says what the content shows the column to be.
func meaningOfCells(p *cell.Profile) meaning {
	if len(p.Cells) == 0 {
		return isOther
	}
	given := p
	if slices.ContainsFunc(p.Cells, isPlaceholder) {
		given = cell.NewProfile(slices.DeleteFunc(slices.Clone(p.Cells), isPlaceholder))
	}
	// 192.168.100.149 is also a number with dots between its thousands.
	switch numeric, text := p.IsNumeric(), !given.IsNumeric(); {
	case (text || given.Comma) && given.HasShape(cell.ShapeAddress):
		return isAddress
	case numeric && (p.CountsRows() || isShuffledCount(p)):
		return isID
	case text && (given.HasShape(cell.ShapeDate) || given.HasShape(cell.ShapeClock)):
		return isTime
	case !text && len(p.Cells) >= cell.EnoughRows:
		if s := meaningOfLargeNumbers(given); s != isOther || numeric {
			return s
		}
	}
	switch {
	case p.IsNumeric():
	case p.Share(func(c []byte) bool { return cell.HoldsIdentifier(string(c)) }) >= 0.1:
		return isName
	case len(p.Cells) >= cell.EnoughRows && len(p.Distinct())*10 >= len(p.Cells)*9:
		return isText
	}
	return isOther
}

// isPlaceholder reports whether a cell is what programs write where there is no time or address.
func isPlaceholder(c []byte) bool {
	if len(c) > len("(empty)") {
		return false
	}
	switch string(c) {
	case "0", "0.0", "0.000", "-1", "-1.0", "none", "None", "unknown", "never", "(empty)":
		return true
	}
	return len(bytes.Trim(c, "-*")) == 0
}

// sortedNumbers returns the cells as numbers, or nil if one of them is none or is out of range.
func sortedNumbers(p *cell.Profile, least, most float64) (values []float64) {
	for _, c := range p.Cells {
		x, err := cell.Float(c, p.Style(cell.Point))
		if err != nil || !(x >= least && x <= most) {
			return nil
		}
		values = append(values, x)
	}
	slices.Sort(values)
	return values
}

func hasFraction(x float64) bool { return x != math.Trunc(x) }

// isShuffledCount reports whether the cells are a run of whole numbers, each once and in any order.
func isShuffledCount(p *cell.Profile) bool {
	seen := make([]bool, len(p.Cells)+1)
	for _, c := range p.Cells {
		x, err := cell.Float(c, p.Style(cell.Point))
		if err != nil || !(x >= 0 && x < float64(len(seen))) || hasFraction(x) || seen[int(x)] {
			return false
		}
		seen[int(x)] = true
	}
	return len(p.Cells) >= 5*cell.EnoughRows
}

// meaningOfLargeNumbers finds Unix times and IPv4 addresses. No count of their size stays
// within a year's seconds, or within a few blocks of 256.
func meaningOfLargeNumbers(p *cell.Profile) meaning {
	const year, from1990, to2040, to2100 = 365 * 86400, 631152000, 2208988800, 4102444800
	values := slices.Compact(sortedNumbers(p, 1<<24, math.MaxFloat64))
	if len(values) < 2 || len(values) < 5 && len(p.Cells) < cell.EnoughRows {
		return isOther
	}
	first, last, s := values[0], values[len(values)-1], isOther
	for unit := 1.0; unit <= 1e9; unit *= 1000 {
		if first >= from1990*unit && last < to2100*unit && last-first <= year*unit {
			if s = isTime; last < to2040*unit { // 192.168.0.0 would be in 2072
				return s
			}
		}
	}
	neighbours := 0
	for i := 1; i < len(values); i++ {
		if math.Floor(values[i]/256) == math.Floor(values[i-1]/256) {
			neighbours++
		}
	}
	if last <= math.MaxUint32 && !slices.ContainsFunc(values, hasFraction) && neighbours >= 2 && neighbours*10 >= len(values) {
		return isAddress
	}
	return s
}

// findFlowColumns gives short and unknown names a meaning, in a table that has two addresses.
func (p *planner) findFlowColumns(isFree func(j int) bool) {
	var addresses []int
	named := field.Find(p.names)
	for j, s := range p.meanings {
		if s == isSource || s == isDestination || s == isAddress || named[j] == field.Source || named[j] == field.Destination {
			addresses = append(addresses, j)
		}
	}
	if len(addresses) < 2 {
		return
	}
	for j, name := range p.names {
		s := meaningOfField(field.OfFlow(name))
		if was := p.meanings[j]; was == isAddress && s == isOther {
			if end := meaningOfField(field.OfAddress(name)); !slices.Contains(p.meanings, end) {
				p.meanings[j] = end
			}
		} else if s == isTime && !p.profiles[j].Mostly(succeeds(cell.Epoch)) {
			continue // "received" may as well count bytes
		} else if (was == isAddress || was == isOther && (isFree(j) || meanings[s].reason == "" || s == isSourcePort)) && s != isOther {
			p.meanings[j] = s
		}
	}
	for j, name := range p.names {
		// Flow records give the source port after the source address, or after both addresses.
		placed := j == addresses[0]+1 || j == addresses[0]+2 && addresses[1] == addresses[0]+1
		if p.meanings[j] == isOther && isFree(j) && field.OfFlow(name) == field.None && !slices.Contains(p.meanings, isSourcePort) &&
			(placed || strings.Contains(strings.ToLower(name), "port") && field.OfAddress(name) != field.Destination) && isEphemeral(p.profiles[j]) {
			p.meanings[j] = isSourcePort
		}
	}
}

// isEphemeral reports whether the cells look like the ports that clients pick.
func isEphemeral(p *cell.Profile) bool {
	values := sortedNumbers(p, 0, math.MaxUint16)
	n := len(values)
	return n >= cell.EnoughRows && values[n/2] >= 1<<14 && !slices.ContainsFunc(values, hasFraction) && len(slices.Compact(values))*4 >= n
}
