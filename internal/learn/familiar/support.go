package familiar

import (
	"cmp"
	"hash/fnv"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

const (
	// A category takes part in grouping while at most this share of the rows are alone
	// in their group, which is the chance that the next row has none (Good and Turing).
	maxAlone = 0.02
	// maxExtents bounds the groups times the features, and so the memory.
	maxExtents = 1 << 14
	// noGroup is the group of categories that no known row has.
	noGroup = 0
	// featureMask covers the bits that it takes to number the features.
	featureMask = table.MaxColumns - 1
)

// A Support holds the values that some known rows cover. It is safe for concurrent use.
type Support struct {
	schema table.Schema
	// names has a hash of each feature's name, and levels one of each of its categories.
	names  []uint64
	levels [][]uint64
	// keyFeatures are the categories that rows are grouped by. Of the others, closedFeatures
	// are those that seldom take a new value.
	keyFeatures, closedFeatures []int
	// groups numbers the sums of their hashes.
	groups map[uint64]int32
	// extents has for each number an element for each group.
	extents [][]extent
}

// New summarises the rows of some tables, which have the same schema.
func New(known ...*table.Table) *Support {
	schema := known[0].Schema
	s := &Support{schema: schema, levels: make([][]uint64, len(schema)), extents: make([][]extent, len(schema))}
	rows := &table.Table{Schema: schema, Columns: make([][]float32, len(schema))}
	for j, field := range schema {
		s.names = append(s.names, hashText(0, table.Key(field.Name)))
		for _, level := range field.Levels {
			s.levels[j] = append(s.levels[j], hashText(s.names[j], table.LevelKey(level)))
		}
		for _, part := range known {
			if rows.Columns[j] == nil {
				rows.Columns[j] = slices.Clip(part.Columns[j])
			} else {
				rows.Columns[j] = append(rows.Columns[j], part.Columns[j]...)
			}
		}
	}
	members := s.group(rows)
	var counts histogram
	for j, field := range schema {
		if field.Type == table.Number {
			s.extents[j] = counts.extents(rows.Columns[j], members, len(schema))
		}
	}
	return s
}

func hashText(seed uint64, text string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return random.Key(seed, hash.Sum64())
}

// group chooses the key features, those with the fewest categories first, and returns
// the rows of each group.
func (s *Support) group(rows *table.Table) (members [][]int32) {
	var categories []int
	for j, field := range s.schema {
		if field.Type == table.Category {
			categories = append(categories, j)
		}
	}
	slices.SortStableFunc(categories, func(a, b int) int { return cmp.Compare(len(s.levels[a]), len(s.levels[b])) })
	c, keys := &comparison{support: s, rows: rows, original: rows}, make([]uint64, rows.Len())
	seldomNew := func(members [][]int32) bool {
		alone := 0
		for _, group := range members {
			if len(group) == 1 {
				alone++
			}
		}
		return float64(alone) <= maxAlone*float64(rows.Len())
	}
	s.groups, members = partition(keys)
	for _, j := range categories {
		finer := slices.Clone(keys)
		c.addLevels(finer, j)
		if groups, split := partition(finer); seldomNew(split) && len(split)*len(s.schema) <= maxExtents {
			s.keyFeatures, s.groups, members, keys = append(s.keyFeatures, j), groups, split, finer
			continue
		}
		clear(finer)
		c.addLevels(finer, j)
		if _, split := partition(finer); seldomNew(split) {
			s.closedFeatures = append(s.closedFeatures, j)
		}
	}
	slices.Sort(s.keyFeatures)
	return members
}

// partition numbers the distinct keys from 1, and lists the rows of each.
func partition(keys []uint64) (groups map[uint64]int32, members [][]int32) {
	groups, members = map[uint64]int32{}, [][]int32{noGroup: nil}
	for i, key := range keys {
		g := groups[key]
		if g == noGroup {
			g = int32(len(members))
			groups[key], members = g, append(members, nil)
		}
		members[g] = append(members[g], int32(i))
	}
	return groups, members
}

// A comparison sets some rows against a Support.
type comparison struct {
	support        *Support
	rows, original *table.Table
	// keys sums the hashes of each row's key features.
	keys   []uint64
	groups []int32
	// worst has each row's largest distance in its high bits, and featureMask less the
	// feature in the low ones, so that of equal distances the first feature's is the largest.
	worst []uint32

	// places caches where original has each feature, and unseen the hashes of its categories.
	places []int
	unseen map[[2]int]uint64
}

func (s *Support) compare(rows, original *table.Table) *comparison {
	n := rows.Len()
	c := &comparison{support: s, rows: rows, original: original, keys: make([]uint64, n), groups: make([]int32, n), worst: make([]uint32, n)}
	for _, j := range s.keyFeatures {
		c.addLevels(c.keys, j)
	}
	for i, key := range c.keys {
		c.groups[i] = s.groups[key]
	}
	for j, extents := range s.extents {
		if extents != nil {
			updateWorst(c.worst, rows.Columns[j], c.groups, extents, uint32(featureMask-j))
		}
	}
	for _, j := range s.closedFeatures {
		for i, cell := range rows.Columns[j] {
			if cell == table.Unseen && c.groups[i] != noGroup {
				c.worst[i] = max(c.worst[i], 2*maxBin*table.MaxColumns|uint32(featureMask-j))
			}
		}
	}
	return c
}

// addLevels adds the hash of each row's category in feature j to its key.
func (c *comparison) addLevels(keys []uint64, j int) {
	levels := c.support.levels[j]
	for i, cell := range c.rows.Columns[j] {
		if cell >= 0 {
			keys[i] += levels[int(cell)]
		} else {
			keys[i] += c.levelHash(j, i)
		}
	}
}

// levelHash is for a category that is missing or unseen.
func (c *comparison) levelHash(j, i int) uint64 {
	levels, cell := c.originalCell(j, i)
	if !(cell >= 0) {
		return random.Key(c.support.names[j])
	}
	at := [2]int{j, int(cell)}
	hash, ok := c.unseen[at]
	if !ok {
		if c.unseen == nil {
			c.unseen = map[[2]int]uint64{}
		}
		hash = hashText(c.support.names[j], table.LevelKey(levels[int(cell)]))
		c.unseen[at] = hash
	}
	return hash
}
