package choose

import (
	"slices"

	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A Record stands for a conversation or, without addresses, for a repeated row.
type Record struct {
	Example
	Subject verdict.Subject
	// Flows and Alerts are counted since it entered the pool.
	Flows, Alerts int
	// Chance is the probability with which it was drawn.
	Chance float64
	// Incident says why a hunt listed it.
	Incident string

	// behaviour is nil until a conversation's second flow.
	behaviour verdict.Behaviour
	// scores is the sum of the flows' scores, and known counts the flows that have a label already.
	scores float64
	known  int
	// priority is the lowest of its flows'.
	key, priority uint64
	// inclusion is the probability with which it stayed in the pool.
	inclusion float64
}

// An Example is one flow: a random one among the alerts, if there are any.
type Example struct {
	File string
	Row  int64
	Time int64
	// IDs are names and values.
	IDs [][2]string

	// levels has the text of each cell that is a category and not missing.
	cells  []float32
	levels []string
	// rank is the flow's priority.
	rank uint64
}

// add counts flow i of a batch.
func (r *Record) add(batch *source.Batch, i int, priority uint64, score float64, alert bool) {
	if r.Flows > 0 && r.Subject.IsConversation() {
		r.Behaviour(batch.Schema)
		r.behaviour.Add(&batch.Table, i)
	}
	if firstAlert := alert && r.Alerts == 0; r.Flows == 0 || r.Subject.IsConversation() && (firstAlert || priority < r.rank && alert == (r.Alerts > 0)) {
		r.Example = newExample(batch, i, priority)
	}
	flows := max(int(batch.Weight(i)), 1)
	if alert {
		r.Alerts += flows
	}
	r.Flows, r.scores, r.priority = r.Flows+flows, r.scores+float64(flows)*score, min(r.priority, priority)
}

// Behaviour returns that of a conversation's flows, and nil for a repeated row.
func (r *Record) Behaviour(schema table.Schema) verdict.Behaviour {
	if r.behaviour == nil && r.Subject.IsConversation() {
		r.behaviour.Add(tabulate(schema, []*Record{r}), 0)
	}
	return r.behaviour
}

func (r *Record) score() float64 { return r.scores / float64(r.Flows) }

// benefit is the expected number of misclassified flows that a label would correct. Every alert
// counts in full unless the scores are trusted.
func (r *Record) benefit(trusted bool) float64 {
	const least = 0.1
	benign := 1.0
	if trusted {
		benign = max(1-r.score(), least/4)
	}
	return float64(r.Alerts)*benign + float64(r.Flows-r.Alerts)*max(min(r.score(), benign), least)
}

// newExample copies a row, so that it does not keep its batch alive.
func newExample(batch *source.Batch, i int, rank uint64) Example {
	e := Example{File: batch.FileOf(i), Row: batch.Positions[i], Time: batch.Time(i), rank: rank}
	for _, id := range batch.IDs {
		e.IDs = append(e.IDs, [2]string{id.Name, string(id.At(i))})
	}
	e.cells = make([]float32, len(batch.Columns))
	for j, field := range batch.Schema {
		if e.cells[j] = batch.Columns[j][i]; field.Type == table.Category && e.cells[j] >= 0 {
			e.levels = append(e.levels, field.Levels[int(e.cells[j])])
		}
	}
	return e
}

// tabulate returns the features of the records.
func tabulate(schema table.Schema, records []*Record) *table.Table {
	rows := table.New(slices.Clone(schema), len(records))
	codes := make([]map[string]int, len(schema))
	for j := range schema {
		rows.Schema[j].Levels, codes[j] = nil, map[string]int{}
	}
	for i, r := range records {
		levels := r.levels
		for j, cell := range r.cells {
			if field := &rows.Schema[j]; field.Type == table.Category && cell >= 0 {
				code, known := codes[j][levels[0]]
				if !known {
					code, field.Levels = len(field.Levels), append(field.Levels, levels[0])
					codes[j][levels[0]] = code
				}
				cell, levels = float32(code), levels[1:]
			}
			rows.Columns[j][i] = cell
		}
	}
	return rows
}
