package swapcon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/swapcon/swapcon/drift"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// [Detector.Drift] keeps counts for at most this many periods, and periods times features.
const driftPeriods, driftHistograms = 10_000, 1_000_000

// A Drift is the finding on whether traffic has moved away from what a Detector knows.
type Drift struct {
	drift.Result
	// Advice is a sentence on what to do.
	Advice string `json:"advice"`
	// Periods are in order. There are none unless asked for, or if no record has a date.
	Periods []PeriodDrift `json:"periods,omitempty"`
	Tally   Tally         `json:"-"`
}

// A PeriodDrift is the finding on one period. Its features have no Bins.
type PeriodDrift struct {
	// Name is the period's date, such as "2015-01", or "undated".
	Name string `json:"name"`
	// Start is zero for the undated records.
	Start time.Time `json:"-"`
	drift.Result
}

// Drift judges files, folders or "-" as one stretch of traffic, in bounded memory
// and without labels. Unless by is "", it also judges each period.
func (d *Detector) Drift(ctx context.Context, paths []string, in source.Options, by table.Period) (*Drift, error) {
	periods := periodCounts{d.reference, by, min(driftPeriods, driftHistograms/len(d.schema)), map[int64]*drift.Counts{}}
	tally, err := d.ScoreFiles(ctx, paths, in, periods.add)
	if err != nil {
		return nil, err
	}
	found, whole := &Drift{Tally: tally}, d.reference.NewCounts()
	for _, start := range slices.Sorted(maps.Keys(periods.counts)) {
		if err := whole.Merge(periods.counts[start]); err != nil {
			return nil, err
		}
		if start != table.NoTime || len(periods.counts) > 1 {
			found.Periods = append(found.Periods, periods.judge(start))
		}
	}
	found.Result = whole.Judge()
	found.Advice = advise(found)
	return found, nil
}

// DriftOf is [Detector.Drift] for a table in memory.
func (d *Detector) DriftOf(rows *table.Table) (*Drift, error) {
	scores, err := d.ScoreFlows(rows)
	if err != nil {
		return nil, err
	}
	counts := d.reference.NewCounts()
	if err := counts.Add(rows, scores); err != nil {
		return nil, err
	}
	found := &Drift{Result: counts.Judge()}
	found.Advice = advise(found)
	return found, nil
}

// periodCounts holds counts under the start of their period, or table.NoTime.
type periodCounts struct {
	reference *drift.Reference
	by        table.Period
	limit     int
	counts    map[int64]*drift.Counts
}

func (p periodCounts) add(s Scored) error {
	if p.by == "" || s.Times == nil {
		return p.addTo(table.NoTime, &s.Table, s.FlowScores)
	}
	for start, rows := range p.by.Group(s.Times) {
		if err := p.addTo(start, featuresOf(&s.Table).Take(rows), pick(s.FlowScores, rows)); err != nil {
			return fmt.Errorf("%s: %w", s.File, err)
		}
	}
	return nil
}

func (p periodCounts) addTo(start int64, rows *table.Table, scores []float64) error {
	if p.counts[start] == nil {
		if len(p.counts) == p.limit {
			return problem.Errorf(ErrTooManyPeriods, "the records fill more than %s", text.Count(p.limit, string(p.by)))
		}
		p.counts[start] = p.reference.NewCounts()
	}
	return p.counts[start].Add(rows, scores)
}

func (p periodCounts) judge(start int64) PeriodDrift {
	period := PeriodDrift{Name: p.by.Name(start), Result: p.counts[start].Judge()}
	if start != table.NoTime {
		period.Start = time.Unix(0, start).UTC()
	}
	for j := range period.Features {
		period.Features[j].Bins = nil
	}
	return period
}

func advise(d *Drift) string {
	const renew = "label a fresh sample, and adapt the model to it."
	switch {
	case d.Verdict == drift.Undecided && d.Records < drift.MinRecords:
		return fmt.Sprintf("A verdict takes %d records, and this has %s: check again on more traffic.", drift.MinRecords, text.Int(d.Records))
	case d.Verdict == drift.Undecided:
		return "There is too little known traffic to compare with: train on more records, or adapt the model with current traffic."
	case d.Verdict == drift.Steady:
		return adviseSteady(d.Periods)
	}
	rates := fmt.Sprintf("the alert rate went from %s to %s", text.Percent(d.ReferenceAlertRate), text.Percent(d.AlertRate))
	var names, emptied []string
	for _, f := range d.Drifted() {
		if names = append(names, f.Name); f.Change.Name == drift.MissingBin && f.Change.Share > f.Change.Reference {
			emptied = append(emptied, f.Name)
		}
	}
	switch {
	case names == nil:
		return "No single feature has drifted, but the scores have, and " + rates + ": look at the alerts, and if they are wrong, " + renew
	case len(emptied) == len(names):
		return "Cells have gone missing in " + firstFew(emptied) + ": check the sensor or the export, and if they are gone for good, " + renew
	case d.Alerts.Verdict == drift.Drifted:
		return "The traffic has changed, most in " + firstFew(names) + ", and " + rates + ": unless an attack explains that, " + renew
	}
	return "The traffic has changed, most in " + firstFew(names) + ", so the scores may no longer be right: " + renew
}

// adviseSteady points to the periods whose drift the whole hides.
func adviseSteady(periods []PeriodDrift) string {
	var names []string
	for _, p := range slices.Backward(periods) {
		if p.Verdict == drift.Drifted {
			names = append(names, p.Name)
		}
	}
	if names == nil {
		return "The traffic looks like what the model knows, which does not show that the false-positive budget is kept: one busy conversation can overrun it, so check a sample of the alerts."
	}
	return fmt.Sprintf("As a whole the traffic looks like what the model knows, but %d of %s drifted, most recently %s: look at their alerts, and check again later to see whether it lasts.",
		len(names), text.Count(len(periods), "period"), names[0])
}

// firstFew joins up to three names as a sentence does.
func firstFew(names []string) string {
	last := min(len(names), 3) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
