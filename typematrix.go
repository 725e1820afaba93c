package swapcon

import (
	"cmp"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/attacktype"
	"github.com/swapcon/swapcon/table"
)

// A TypeMatrix is the confusion matrix of attack types. A record that raises no alert counts
// as named benign, so a missed attack and a false alert are errors too.
type TypeMatrix struct {
	// MacroF1 is the mean F1 of the classes that are not Unseen. Records of unseen types
	// count in it only against the class that they are named as, which UnknownType is not.
	MacroF1 float64 `json:"macro_f1"`
	// Columns are "benign", the Detector's types and UnknownType.
	Columns []string `json:"columns"`
	// Classes are the true ones that have records: in the order of Columns, and then the unseen.
	Classes []TypeClass `json:"classes"`
	// Known and Unseen sum up the types that training had, and those that it lacked.
	Known  UnknownTally `json:"known"`
	Unseen UnknownTally `json:"unseen"`
	// Untyped counts the attacks whose label names no type. They are left out.
	Untyped int `json:"untyped"`
}

// A TypeClass is a row of a TypeMatrix.
type TypeClass struct {
	Name   string `json:"name"`
	Unseen bool   `json:"unseen"`
	Rows   int    `json:"rows"`
	// Counts says how many records were named as each of the columns.
	Counts []int `json:"counts"`
	// F1 is 0 for an unseen type.
	F1 float64 `json:"f1"`
}

// An UnknownTally says how often some attack types were called unknown. A type counts as
// such if most of its alerts do.
type UnknownTally struct {
	Types         int `json:"types"`
	UnknownTypes  int `json:"unknown_types"`
	Alerts        int `json:"alerts"`
	UnknownAlerts int `json:"unknown_alerts"`
}

// A typeCounter fills a TypeMatrix.
type typeCounter struct {
	detector *Detector
	matrix   TypeMatrix
	// columns has the place of each, and classes each row, by the key of its name.
	columns map[string]int
	classes map[string]*TypeClass
}

func (d *Detector) newTypeCounter() *typeCounter {
	c := &typeCounter{detector: d, columns: map[string]int{}, classes: map[string]*TypeClass{}}
	if d.types != nil {
		c.matrix.Columns = slices.Concat([]string{table.Benign.String()}, d.types.Levels()[1:], []string{UnknownType})
	}
	for k, name := range c.matrix.Columns {
		c.columns[table.LevelKey(name)] = k
	}
	return c
}

func (c *typeCounter) add(s Scored, threads int) error {
	named, err := c.detector.AlertTypes(s, threads)
	if named.Codes == nil {
		return err
	}
	columns, classes := make([]int, len(named.Levels)), map[string]*TypeClass{}
	for code, name := range named.Levels {
		columns[code] = c.columns[table.LevelKey(name)] // no name is benign, which is first
	}
	for _, i := range s.Rows(table.Benign, table.Attack) {
		given := s.AttackTypes.At(i)
		if s.Labels[i] == table.Benign {
			c.count(c.class(table.Benign.String()), columns[named.Codes[i]])
			continue
		}
		class, met := classes[given]
		if !met {
			class = c.class(attacktype.Clean(given))
			classes[given] = class
		}
		c.count(class, columns[named.Codes[i]])
	}
	return nil
}

// class returns nil for no name.
func (c *typeCounter) class(name string) *TypeClass {
	key := table.LevelKey(name)
	if c.classes[key] == nil && name != "" {
		column, known := c.columns[key]
		if known {
			name = c.matrix.Columns[column]
		}
		c.classes[key] = &TypeClass{Name: name, Unseen: !known, Counts: make([]int, len(c.matrix.Columns))}
	}
	return c.classes[key]
}

func (c *typeCounter) count(class *TypeClass, column int) {
	if class == nil {
		c.matrix.Untyped++
		return
	}
	class.Rows++
	class.Counts[column]++
}

// result returns nil unless both the Detector and the labels name types.
func (c *typeCounter) result() *TypeMatrix {
	m, unknown := &c.matrix, len(c.matrix.Columns)-1
	named, scored := make([]int, len(m.Columns)), 0
	for _, class := range c.classes {
		m.Classes = append(m.Classes, *class)
		for k, n := range class.Counts {
			named[k] += n
		}
	}
	place := func(class TypeClass) int {
		if class.Unseen {
			return unknown
		}
		return c.columns[table.LevelKey(class.Name)]
	}
	slices.SortFunc(m.Classes, func(a, b TypeClass) int { return cmp.Or(place(a)-place(b), b.Rows-a.Rows, cmp.Compare(a.Name, b.Name)) })
	for i, class := range m.Classes {
		k := place(class)
		if class.Unseen {
			m.Unseen.add(class)
			continue
		} else if k > 0 {
			m.Known.add(class)
		}
		m.Classes[i].F1 = 2 * float64(class.Counts[k]) / float64(class.Rows+named[k])
		m.MacroF1, scored = m.MacroF1+m.Classes[i].F1, scored+1
	}
	if m.Known.Types+m.Unseen.Types == 0 {
		return nil
	}
	m.MacroF1 /= float64(max(scored, 1))
	return m
}

func (t *UnknownTally) add(class TypeClass) {
	alerts, unknown := class.Rows-class.Counts[0], class.Counts[len(class.Counts)-1]
	if t.Types, t.Alerts, t.UnknownAlerts = t.Types+1, t.Alerts+alerts, t.UnknownAlerts+unknown; 2*unknown > alerts {
		t.UnknownTypes++
	}
}
