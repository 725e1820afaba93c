// Package explain finds the features that drive a score, for any kind of model.
//
// It is a greedy occlusion: it resets features of a row to their usual benign values, each time
// the one that lowers the log odds most. Where no single reset moves the score, because it is
// saturated or several features each suffice, a prior decides: the value's partial dependence
// over other rows. The prior also picks the candidates, so the number of model calls for a row
// does not grow with the number of features.
package explain

import (
	"cmp"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/table"
)

// tries is how many features are probed in each round. Each round finds a cause.
var tries = [...]int{8, 4, 2}

const (
	// priorWeight is the weight of the prior, against one for the drop in the row itself.
	priorWeight = 0.3
	// rarityWeight is that of a value's rarity, which is only to break ties.
	rarityWeight = 1e-3
	// A cause has at least this share of the merit of the first.
	leastShare = 0.05
)

// An Explainer is immutable and safe for concurrent use.
type Explainer struct {
	// Usual describes each feature in benign traffic.
	Usual []Usual

	score  func(*table.Table, []float64)
	margin float64
	priors []prior
}

// New prepares to explain a model's scores, given a sample of its training rows.
// The margin keeps the log odds of 0 and 1 finite.
func New(sample *table.Table, score func(*table.Table, []float64), margin float64) *Explainer {
	e := &Explainer{score: score, margin: margin}
	classes := [2][]int{sample.Rows(table.Benign), sample.Rows(table.Attack)}
	for j := range sample.Columns {
		e.Usual = append(e.Usual, newUsual(sample, classes[table.Benign], j))
	}
	if sample.Len() == 0 {
		sample = table.New(sample.Schema, 1)
	}
	e.measurePriors(sample, classes)
	return e
}

func (e *Explainer) logOdds(rows *table.Table) []float64 {
	scores := make([]float64, rows.Len())
	e.score(rows, scores)
	for i, p := range scores {
		scores[i] = e.logit(p)
	}
	return scores
}

func (e *Explainer) logit(p float64) float64 { return calibrate.LogOdds(p, e.margin) }

// A Cause is a feature that drove a score.
type Cause struct {
	Feature int
	// Without is the model's score with this feature and those before it reset.
	Without float64
}

type candidate struct {
	Cause
	prior, merit float64
}

func byMerit(a, b candidate) int { return cmp.Compare(b.merit, a.merit) }

// A search is the state of one row.
type search struct {
	candidates []candidate
	causes     []Cause
	logOdds    float64
	firstMerit float64
}

// Causes returns the causes of each row, strongest first. They depend on no other
// row. Only a row that is usual in every cell has none.
func (e *Explainer) Causes(rows *table.Table) [][]Cause {
	n := rows.Len()
	current := table.New(rows.Schema, n)
	for j, column := range rows.Columns {
		copy(current.Columns[j], column)
	}
	searches, lists, found := make([]search, n), make([]candidate, n*tries[0]), make([]Cause, n*len(tries))
	for i, logOdds := range e.logOdds(current) {
		searches[i] = search{
			candidates: e.shortlist(lists[i*tries[0]:][:0], current, i),
			causes:     found[i*len(tries):][:0], logOdds: logOdds,
		}
	}
	for _, most := range tries {
		scores := e.probe(current, searches, most)
		for i := range searches {
			s := &searches[i]
			tried := min(most, len(s.candidates))
			if j, ok := e.choose(s, scores[:tried]); ok {
				current.Columns[j][i] = e.Usual[j].Cell
			}
			scores = scores[tried:]
		}
	}
	causes := make([][]Cause, n)
	for i, s := range searches {
		causes[i] = slices.Clip(s.causes)
	}
	return causes
}

// shortlist appends the unusual cells of row i that have the highest priors.
func (e *Explainer) shortlist(list []candidate, rows *table.Table, i int) []candidate {
	for j, column := range rows.Columns {
		usual := &e.Usual[j]
		if usual.Matches(column[i]) {
			continue
		}
		prior := priorWeight * e.priors[j].gain(column[i])
		if len(list) == tries[0] && prior+rarityWeight <= list[len(list)-1].merit {
			continue
		}
		prior += rarityWeight * (1 - usual.Share(column[i]))
		place := len(list)
		for place > 0 && prior > list[place-1].merit {
			place--
		}
		if place < tries[0] {
			list = slices.Insert(list[:min(len(list), tries[0]-1)], place, candidate{Cause{Feature: j}, prior, prior})
		}
	}
	return list
}

// probe scores each row once for each of its leading candidates, with that one reset.
func (e *Explainer) probe(rows *table.Table, searches []search, most int) []float64 {
	copies, features := make([]int, 0, most*len(searches)), make([]int, 0, most*len(searches))
	for i, s := range searches {
		for _, c := range s.candidates[:min(most, len(s.candidates))] {
			copies, features = append(copies, i), append(features, c.Feature)
		}
	}
	if len(copies) == 0 {
		return nil
	}
	probes, scores := rows.Take(copies), make([]float64, len(copies))
	for i, j := range features {
		probes.Columns[j][i] = e.Usual[j].Cell
	}
	e.score(probes, scores)
	return scores
}

// choose makes the best of the probed candidates a cause, or else ends the search.
func (e *Explainer) choose(s *search, scores []float64) (feature int, ok bool) {
	if len(scores) == 0 {
		return 0, false
	}
	for k, score := range scores {
		c := &s.candidates[k]
		c.Without, c.merit = score, s.logOdds-e.logit(score)+c.prior
	}
	slices.SortStableFunc(s.candidates[:len(scores)], byMerit)
	best := s.candidates[0]
	if len(s.causes) == 0 {
		s.firstMerit = best.merit
	} else if best.merit <= max(leastShare*s.firstMerit, rarityWeight) {
		s.candidates = nil
		return 0, false
	}
	s.causes, s.candidates, s.logOdds = append(s.causes, best.Cause), s.candidates[1:], e.logit(best.Without)
	return best.Feature, true
}
