package verdict

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/swapcon/swapcon/table"
)

// An extent allows any category once it has seen more than maxLevels.
const maxLevels = 16

// A Behaviour holds the values that each feature of a schema took in some flows.
type Behaviour []extent

// An extent holds the values of one feature. Its zero value is empty.
type extent struct {
	// Range is the least and the greatest number, or empty.
	Range []float32 `json:"range,omitempty"`
	// Levels are the keys of the categories.
	Levels  []string `json:"of,omitempty"`
	Missing bool     `json:"missing,omitempty"`
	// Any is set for a feature of many categories, or of which nothing is known.
	Any bool `json:"any,omitempty"`
}

// Add widens the Behaviour to include row i.
func (b *Behaviour) Add(rows *table.Table, i int) {
	if *b == nil {
		*b = make(Behaviour, len(rows.Schema))
	}
	for j := range *b {
		switch e, field, x := &(*b)[j], &rows.Schema[j], rows.Columns[j][i]; {
		case table.IsMissing(x):
			e.Missing = true
		case field.Type == table.Number && e.Range == nil:
			e.Range = []float32{x, x}
		case field.Type == table.Number:
			e.Range[0], e.Range[1] = min(e.Range[0], x), max(e.Range[1], x)
		case e.Any || x < 0 || e.has(field.Levels[int(x)]):
		case len(e.Levels) == maxLevels:
			e.Levels, e.Any = nil, true
		default:
			e.Levels = append(e.Levels, field.Levels[int(x)])
		}
	}
}

func (e *extent) has(level string) bool {
	return slices.Contains(e.Levels, level) || slices.ContainsFunc(e.Levels, func(l string) bool { return table.LevelKey(l) == table.LevelKey(level) })
}

// Departure returns the first feature in which row i is unlike the flows, or -1. A number
// may lie outside their range by a factor, so that ordinary variation does not count.
func (b Behaviour) Departure(rows *table.Table, i int) int {
	for j := range b {
		e, field, x := &b[j], &rows.Schema[j], rows.Columns[j][i]
		var alike bool
		switch {
		case e.Any:
			alike = true
		case table.IsMissing(x):
			alike = e.Missing
		case field.Type == table.Number:
			alike = e.Range != nil && x >= -widen(-e.Range[0]) && x <= widen(e.Range[1])
		default:
			alike = x >= 0 && e.has(field.Levels[int(x)])
		}
		if !alike {
			return j
		}
	}
	return -1
}

// widen moves a bound up by a fixed step on the scale of log(1 + |x|).
func widen(x float32) float32 {
	const factor = 4
	if x >= 0 {
		return min((x+1)*factor-1, math.MaxFloat32)
	}
	return max(1-(1-x)/factor, 0)*(factor-1) + min(1-(1-x)/factor, 0)
}

// Encode returns the Behaviour as a JSON object by feature name, for a cell of a sheet.
func (b Behaviour) Encode(schema table.Schema) []byte {
	text, _ := json.Marshal(b.byName(schema)) // a table has no infinite cell
	return text
}

// DecodeBehaviour reads what Encode gave, perhaps for other features.
func DecodeBehaviour(text []byte, schema table.Schema) (Behaviour, error) {
	var byName map[string]extent
	if err := json.Unmarshal(text, &byName); err != nil {
		return nil, errChanged
	}
	b := fromNames(byName, schema)
	if slices.ContainsFunc(b, func(e extent) bool { return e.Range != nil && len(e.Range) != 2 }) {
		return nil, errChanged
	}
	return b, nil
}

// recode converts the Behaviour, which may be nil, to another schema.
func (b Behaviour) recode(from, to table.Schema) Behaviour {
	if b == nil {
		return nil
	}
	return fromNames(b.byName(from), to)
}

func (b Behaviour) byName(schema table.Schema) map[string]extent {
	byName := make(map[string]extent, len(b))
	for j, e := range b {
		byName[schema[j].Name] = e
	}
	return byName
}

// fromNames allows any value in a feature that has no extent.
func fromNames(byName map[string]extent, schema table.Schema) Behaviour {
	b := make(Behaviour, len(schema))
	for j, field := range schema {
		e, known := byName[field.Name]
		b[j], b[j].Any = e, e.Any || !known
	}
	return b
}

var errChanged = errors.New("the cell is not as select wrote it\nhint: restore it, or empty it")
