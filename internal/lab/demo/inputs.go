package demo

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/lab/simulate"
	"github.com/swapcon/swapcon/table"
)

const rules = `# What the office knew of its simulated traffic in March 2020. The first rule that
# matches labels a record, and a record that matches none stays unlabelled.
rules:
  - name: known attackers
    label: attack
    src: 203.0.113.0/26
  - name: malware controllers
    label: attack
    dst: 203.0.113.200/30
  - name: the rest of that day
    label: benign
    from: 2020-03-02
    to: 2020-03-02
`

// writeInputs writes the logs and the rules, and returns the flows of 2026.log.
func writeInputs(seed uint64) (current []simulate.Flow, err error) {
	day := func(year, day int) time.Time { return time.Date(year, time.March, day, 9, 0, 0, 0, time.UTC) }
	for _, log := range []struct {
		name     string
		labelled bool
		traffic  simulate.Options
	}{
		{"2020.log", false, simulate.Options{Start: day(2020, 2)}},
		{"2020-test.log", true, simulate.Options{Start: day(2020, 3)}},
		{"2026-test.log", true, simulate.Options{Start: day(2026, 3), Shifted: true}},
		{"2026.log", false, simulate.Options{Start: day(2026, 2), Shifted: true}},
	} {
		log.traffic.Seed = seed
		current = simulate.Flows(log.traffic)
		if err := atomicfile.Write(log.name, func(w io.Writer) error { return simulate.WriteZeek(w, current, log.labelled) }); err != nil {
			return nil, err
		}
	}
	return current, atomicfile.Write("rules.yaml", func(w io.Writer) error {
		_, err := io.WriteString(w, rules)
		return err
	})
}

// removeSheet makes way for a new one. No command replaces labels, but checkFolder has found
// any that are here to be the demo's own.
func removeSheet(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// fillIn does the analyst's part: it labels each row of a sheet as judge does its cell in a column.
func (d *demo) fillIn(path, column string, judge func(cell string) (table.Label, error)) error {
	sheet, err := readCSV(path)
	if err != nil {
		return err
	}
	var n table.Counts
	for i := range sheet.rows {
		label, err := judge(*sheet.cell(i, column))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if n[label]++; label != table.Unlabelled {
			*sheet.cell(i, "label") = label.String()
		}
	}
	d.say("the simulator's truth stands in for the analyst: %d benign, %s", n[table.Benign], text.Count(n[table.Attack], "attack"))
	return atomicfile.Write(path, func(w io.Writer) error {
		return csv.NewWriter(w).WriteAll(slices.Insert(sheet.rows, 0, sheet.header))
	})
}

// labelOf returns the true label of a row of 2026.log.
func (d *demo) labelOf(number string) (table.Label, error) {
	row, err := strconv.Atoi(number)
	if err != nil || d.current[row-1].Attack == "" {
		return table.Benign, err
	}
	return table.Attack, nil
}

// A csvFile is one that a command has just written.
type csvFile struct {
	header []string
	rows   [][]string
}

func readCSV(path string) (s csvFile, err error) {
	f, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer func() { _ = f.Close() }()
	r := csv.NewReader(f)
	if s.header, err = r.Read(); err == nil {
		s.rows, err = r.ReadAll()
	}
	return s, err
}

func (s csvFile) cell(row int, column string) *string {
	return &s.rows[row][slices.Index(s.header, column)]
}
