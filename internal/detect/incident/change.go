package incident

import (
	"math"
	"slices"
	"time"

	"github.com/swapcon/swapcon/internal/detect/event"
)

const (
	// minute is the least time between an event and one for a change, in milliseconds.
	minute = int64(time.Minute / time.Millisecond)
	// A count that has doubled is a change if it has risen by leastGrowth, and a
	// burst has leastBurst more new values in a minute than the minutes before it.
	leastGrowth, leastBurst = 10, 50
	maxExamples             = 8
)

// A baseline is what an incident is compared with to find a change. It is saved.
type baseline struct {
	// At is the clock's reading at the last report, and Distinct the counts then.
	At       int64
	Distinct [3]int
	// Severity is the highest reported, so a risk that hovers at a bound is reported once.
	Severity event.Severity
	// Pending says that a change waits for the minute after At to pass.
	Pending bool
	// Before sums the distinct counts as the clock's Minute began. Recent sums their
	// rises in earlier minutes, and loses a tenth each minute.
	Minute         int64
	Before, Recent int
}

// distinct counts the sources, the targets and the ports.
func (in *incident) distinct() [3]int {
	return [3]int{in.Sources.count(), in.Targets.count(), in.Ports.count()}
}

func (in *incident) sumDistinct() int {
	n := in.distinct()
	return n[0] + n[1] + n[2]
}

// advance moves the baseline to the minute of an alert that is about to be added.
func (in *incident) advance(now int64) {
	b := &in.Baseline
	if b.Minute >= now/minute {
		return
	}
	sum := in.sumDistinct()
	b.Recent = b.Recent*9/10 + sum - b.Before
	for m := b.Minute + 1; m < now/minute && b.Recent > 0; m++ {
		b.Recent = b.Recent * 9 / 10
	}
	b.Minute, b.Before = now/minute, sum
}

// changed reports whether the incident has spread or become more severe. A steady
// attack doubles ever more slowly and has no bursts, so its events thin out.
func (in *incident) changed() bool {
	b, sum := &in.Baseline, 0
	for k, n := range in.distinct() {
		if sum += n; n-b.Distinct[k] >= max(b.Distinct[k], leastGrowth) {
			return true
		}
	}
	return sum-b.Before >= b.Recent+leastBurst || b.Severity < event.Critical && event.SeverityOf(in.risk()) > b.Severity
}

func (in *incident) resetBaseline(now int64) {
	b := &in.Baseline
	b.At, b.Distinct, b.Severity, b.Pending = now, in.distinct(), max(b.Severity, event.SeverityOf(in.risk())), false
}

// addExample keeps the first example and the latest ones.
func (in *incident) addExample(r *record) {
	if len(in.Examples) >= maxExamples {
		in.Examples = slices.Concat(in.Examples[:1], in.Examples[2:]) // a copy, since events share the old one
	}
	in.Examples = append(in.Examples, in.exampleOf(r))
}

// review raises or schedules the event that an incident's latest alert calls for.
func (g *Grouper) review(in *incident, r *record) {
	switch b := &in.Baseline; {
	case in.Alerts >= in.Next:
		for in.Next <= in.Alerts {
			in.Next *= 10
		}
		in.addExample(r)
		g.report(in)
	case !b.Pending && in.changed():
		in.addExample(r)
		b.Pending, g.changeDue = true, min(g.changeDue, b.At+minute)
		g.reportChanges(g.clock.Now)
	}
}

// reportChanges raises the pending events that are due at a reading of the clock.
func (g *Grouper) reportChanges(now int64) {
	if now < g.changeDue {
		return
	}
	g.changeDue = math.MaxInt64
	for _, in := range g.open {
		if b := &in.Baseline; b.Pending && now >= b.At+minute {
			g.report(in)
		} else if b.Pending {
			g.changeDue = min(g.changeDue, b.At+minute)
		}
	}
}

func (g *Grouper) report(in *incident) {
	switch in.resetBaseline(g.clock.Now); {
	case g.options.List != nil && in.Alerts > in.Reported:
		in.Sequence, in.Reported = in.Sequence+1, in.Alerts
	case in.Sequence == 0:
		g.events = append(g.events, in.event(g.options.Sensor, event.IncidentOpened))
	case in.Alerts > in.Reported: // or else Update has reported it
		g.events = append(g.events, in.event(g.options.Sensor, event.IncidentGrown))
	}
}
