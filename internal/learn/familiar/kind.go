// Package familiar tells whether training had traffic like a record.
//
// Known rows are grouped by their categories, such as service and connection state.
// A record is familiar if there is a group for its categories, and each of its numbers
// is close to one that the group had. What counts as close follows from how far the
// group's own rows lie from each other, so that about one known row in a hundred would
// be unfamiliar had it been left out.
package familiar

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

// A Kind names unfamiliar records that look alike. It is zero for a familiar record.
//
// It is a hash of the record's categories and of its largest departure from the known rows:
// the feature, the direction and the order of magnitude. Users keep these names in their
// verdicts, so the hash must not change, and holds nothing of any one model.
type Kind uint32

// kindPrefix sets a Kind's name apart from other subjects of a verdict.
const kindPrefix = "new-"

// String returns a name such as "new-1a2b3c4d".
func (k Kind) String() string { return fmt.Sprintf("%s%08x", kindPrefix, uint32(k)) }

// A direction says how a record departs from the known rows.
type direction uint8

const (
	// newCombination is that of a record whose categories have no group.
	newCombination direction = iota
	newCategory
	above
	below
	between
	missing
)

// An order of magnitude is a factor of 256: fine enough to tell a query from a download,
// and coarse enough that most traffic of one sort shares one.
const magnitudeBins = 8 * octave

// A departure is the way in which a record is least like the known rows.
type departure struct {
	feature   int
	direction direction
	// class is the order of magnitude of a number, or the hash of a new category.
	class uint64
}

// departure describes how an unfamiliar row differs.
func (s *Support) departure(c *comparison, i int) departure {
	j := int(featureMask - c.worst[i]&featureMask)
	cell := c.rows.Columns[j][i]
	switch {
	case c.groups[i] == noGroup:
		if c.worst[i] <= featureMask {
			return departure{}
		}
		return departure{class: magnitude(cell)}
	case s.schema[j].Type == table.Category:
		return departure{j, newCategory, c.levelHash(j, i)}
	case table.IsMissing(cell):
		return departure{j, missing, 0}
	}
	d := departure{j, between, magnitude(cell)}
	if e := &s.extents[j][c.groups[i]]; bin(cell) > e.high {
		d.direction = above
	} else if bin(cell) < e.low {
		d.direction = below
	}
	return d
}

func magnitude(cell float32) uint64 { return uint64(abs(bin(cell)) / magnitudeBins) }

// Kinds returns the Kind of each row, or nil if all are familiar. The rows are in the
// Support's schema, and original has them with their own categories.
func (s *Support) Kinds(rows, original *table.Table) (kinds []Kind) {
	c := s.compare(rows, original)
	for i, worst := range c.worst {
		if worst <= featureMask && c.groups[i] != noGroup {
			continue
		}
		if kinds == nil {
			kinds = make([]Kind, len(c.worst))
		}
		d, hash := s.departure(c, i), c.keys[i]
		if d.direction != newCombination {
			hash += s.names[d.feature]
		}
		kinds[i] = max(Kind(random.Key(hash, d.class<<3|uint64(d.direction))>>32), 1)
	}
	return kinds
}

// Describe says in words what kind the first row is of, or returns "" if it is familiar.
// The tables are as for [Support.Kinds].
func (s *Support) Describe(rows, original *table.Table) string {
	c := s.compare(rows, original)
	if c.worst[0] <= featureMask && c.groups[0] != noGroup {
		return ""
	}
	var parts []string
	for _, j := range s.keyFeatures {
		parts = append(parts, s.schema[j].Name+" "+c.level(j, 0))
	}
	d := s.departure(c, 0)
	name := s.schema[d.feature].Name
	example := name + " (such as " + strconv.FormatFloat(float64(rows.Columns[d.feature][0]), 'f', -1, 32) + ")"
	switch d.direction {
	case newCombination:
		parts = append(parts, "not known from training")
		if d.class > 0 {
			parts = append(parts, fmt.Sprintf("with numbers of %.0f or more", math.Exp2(float64(d.class*magnitudeBins/octave))-1))
		}
	case newCategory:
		parts = append(parts, name+" "+c.level(d.feature, 0), "not known from training")
	case above:
		parts = append(parts, example+" higher than in training")
	case below:
		parts = append(parts, example+" lower than in training")
	case between:
		parts = append(parts, example+" between the values of training")
	case missing:
		parts = append(parts, name+" missing, unlike in training")
	}
	return strings.Join(parts, ", ")
}

// level returns the category of a cell as the input spelled it.
func (c *comparison) level(j, i int) string {
	if levels, cell := c.originalCell(j, i); cell >= 0 {
		return levels[int(cell)]
	}
	return "missing"
}

func (c *comparison) originalCell(j, i int) (levels []string, cell float32) {
	if c.places == nil {
		c.places = slices.Repeat([]int{-1}, len(c.rows.Schema))
	}
	if c.places[j] < 0 {
		c.places[j] = slices.IndexFunc(c.original.Schema, func(f table.Field) bool { return table.SameKey(f.Name, c.rows.Schema[j].Name) })
	}
	return c.original.Schema[c.places[j]].Levels, c.original.Columns[c.places[j]][i]
}
