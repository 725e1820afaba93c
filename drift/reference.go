// Package drift tells whether traffic still looks like the traffic that a model
// learned from. It needs no labels and knows no model.
//
// A [Reference] summarises known traffic: a histogram of each feature and of the
// scores, and how far segments of that traffic lie from the rest of it. [Counts]
// gather the same histograms of new traffic, and [Counts.Judge] sets one against
// the other. Distances are effect sizes, so a small change stays small however
// many records show it.
package drift

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

// A Reference is built from at most this many rows and cells.
const sampleRows, sampleCells = 20_000, 8_000_000

// Traffic is what a Reference is made of.
type Traffic struct {
	// Rows are in input order. Their times and weights count, if they have any.
	Rows *table.Table
	// Scores are a model's, one a row, from 0 to 1. Without them, only the
	// features are watched.
	Scores []float64
	// Threshold is the score above which a record is an alert.
	Threshold float64
	// Fresh is for a model that trained on Rows, and so is more confident on them than on
	// new ones: the scores as they would be on new rows of the same kind, one a
	// row. The gap to Scores does not count as drift. It may be nil.
	Fresh []float64
	// Threads is how many cores to use. The default is all.
	Threads int
}

// A Reference is a small summary of known traffic. It is immutable and safe for
// concurrent use.
type Reference struct {
	state   state
	id      uint64 // tells the Counts of one Reference from another's
	recoder *table.Recoder
	binners []binner // of each feature
	offsets []int    // where each feature's bins begin in Counts, then the scores', then the end
}

// state is the stored form of a Reference.
type state struct {
	Schema table.Schema
	// Records is how many records the Reference stands for, and Sample how many
	// unweighted rows would give shares as exact as its own.
	Records, Sample float64
	// Segments holds the number of records in each segment.
	Segments []float64 `cbor:"Stretches"`
	Features []histogram
	Scores   *scoreProfile
}

// A histogram holds the known shares of one feature's bins; see binner.
type histogram struct {
	// Lows and Highs are the least and the greatest known value in each of a
	// number's bins.
	Lows, Highs []float32
	// Common are the codes of the categories that have a bin to themselves.
	Common  []int32
	Profile profile
	// Unseen is the usual share of a segment's categories that the rest lacks.
	Unseen float64
}

// A scoreProfile is the histogram of the scores; see scoreBin.
type scoreProfile struct {
	Threshold float64
	Profile   profile
	// Gap and AlertGap are the distances of Traffic.Fresh.
	Gap, AlertGap float64
}

// NewReference summarises traffic. Its result does not depend on t.Threads.
func NewReference(t Traffic) (*Reference, error) {
	if err := t.validate(); err != nil {
		return nil, err
	}
	chosen, rows := sample(t.Rows)
	cuts := newSegmentation(rows)
	s := state{
		Schema: rows.Schema.Clone(), Records: cuts.records, Sample: cuts.sample, Segments: cuts.lengths(),
		Features: make([]histogram, len(rows.Schema)),
	}
	parallel.For(t.Threads, len(s.Features), func(_, j int) {
		s.Features[j] = newHistogram(rows.Schema[j], rows.Columns[j], cuts)
	})
	if t.Scores != nil {
		s.Scores = newScoreProfile(t, chosen, cuts)
	}
	return open(s)
}

func (t Traffic) validate() error {
	if err := t.Rows.Validate(); err != nil {
		return err
	}
	switch n := t.Rows.Len(); {
	case n == 0:
		return errors.New("a drift reference needs at least one row")
	case t.Scores != nil && len(t.Scores) != n, t.Fresh != nil && len(t.Fresh) != len(t.Scores):
		return fmt.Errorf("there must be one score for each of the %d rows", n)
	case !isShare(t.Threshold):
		return fmt.Errorf("the threshold is %v, and must be from 0 to 1", t.Threshold)
	}
	return nil
}

// Sample returns the rows that [NewReference] looks at: at most 20,000, evenly
// spread, in order of time and weighted to stand for all. Where scoring is costly,
// score these alone. The table must be valid.
func Sample(rows *table.Table) *table.Table {
	_, taken := sample(rows)
	return taken
}

func sample(rows *table.Table) (chosen []int, taken *table.Table) {
	total := rows.Len()
	chosen = make([]int, min(total, sampleRows, sampleCells/len(rows.Columns)))
	// One random row of each step, since even steps could alias with a period of the input.
	for k := range chosen {
		lo, hi := k*total/len(chosen), (k+1)*total/len(chosen)
		chosen[k] = lo + int(random.Key(0, uint64(k))%uint64(hi-lo))
	}
	if rows.Times != nil {
		slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(rows.Times[a], rows.Times[b]) })
	}
	taken = rows.Take(chosen)
	if len(chosen) < total {
		taken.Weights = make([]float32, len(chosen))
		for k, row := range chosen {
			taken.Weights[k] = float32(min(float64(rows.Weight(row))*float64(total)/float64(len(chosen)), math.MaxFloat32))
		}
	}
	return chosen, taken
}

func newHistogram(field table.Field, cells []float32, cuts *segmentation) (h histogram) {
	if field.Type == table.Category {
		h.Common = commonLevels(cells, len(field.Levels), cuts.weights)
		h.Unseen = cuts.unseen(cells, len(field.Levels))
	} else {
		h.Lows, h.Highs = quantileRanges(cells)
	}
	b, bins := newBinner(field, h), make([]uint8, len(cells))
	b.assign(cells, bins)
	h.Profile = cuts.profile(bins, b.bins)
	return h
}

func newScoreProfile(t Traffic, chosen []int, cuts *segmentation) *scoreProfile {
	count := func(scores []float64) profile {
		bins := make([]uint8, len(chosen))
		for k, row := range chosen {
			bins[k] = scoreBin(scores[row], t.Threshold)
		}
		return cuts.profile(bins, scoreBins)
	}
	p := &scoreProfile{Threshold: t.Threshold, Profile: count(t.Scores)}
	if t.Fresh != nil {
		known, fresh := p.Profile.Shares, count(t.Fresh).Shares
		p.Gap, p.AlertGap = totalVariation(bands(known), bands(fresh)), math.Abs(alertChange(known, fresh))
	}
	return p
}

// Records returns how many records the Reference stands for.
func (r *Reference) Records() int { return whole(r.state.Records) }

// Features returns the columns that the Reference watches.
func (r *Reference) Features() table.Schema { return r.state.Schema.Clone() }
