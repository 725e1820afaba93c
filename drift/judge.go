package drift

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/table"
)

// MinRecords is the fewest records that a verdict takes, both counted and in
// the Reference.
const MinRecords = 200

const (
	// A limit is this many times as far as any known segment went the same way...
	margin = 1.25
	// ...but no more than this, so that a change in nearly all records always counts.
	ceiling = 0.75
	// Shuffled rows show no variation, so each kind of distance has a lowest limit.
	floor, unseenFloor, alertFloor = 0.15, 0.05, 0.08
	// significance bounds the probability that sampling error alone exceeds its allowance in any check.
	significance = 0.01
)

// A Verdict says whether something has drifted. In JSON it is null, false or true.
type Verdict int8

// The verdicts.
const (
	// Undecided means that there are fewer than MinRecords.
	Undecided Verdict = iota
	Steady
	Drifted
)

func (v Verdict) String() string {
	switch v {
	case Steady:
		return "steady"
	case Drifted:
		return "drifted"
	}
	return "no verdict"
}

// MarshalJSON implements json.Marshaler.
func (v Verdict) MarshalJSON() ([]byte, error) {
	switch v {
	case Steady:
		return []byte("false"), nil
	case Drifted:
		return []byte("true"), nil
	}
	return []byte("null"), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Verdict) UnmarshalJSON(data []byte) error {
	var drifted *bool
	switch err := json.Unmarshal(data, &drifted); {
	case err != nil:
		return err
	case drifted == nil:
		*v = Undecided
	case *drifted:
		*v = Drifted
	default:
		*v = Steady
	}
	return nil
}

// A Check sets a distance, from 0 to 1, against its limit.
type Check struct {
	Distance float64 `json:"distance"`
	Limit    float64 `json:"limit"`
	Verdict  Verdict `json:"drifted"`
}

// A Feature is the finding on one column. Its distance is the share of records
// that would have to change bins to match the Reference.
type Feature struct {
	Name string `json:"name"`
	// The verdict is also Drifted if that of Unseen is.
	Check
	// Change is the bin whose share moved most.
	Change Bin `json:"largest_change"`
	// Unseen is nil for a number.
	Unseen *Unseen `json:"unseen,omitempty"`
	// Bins leaves out those that are empty on both sides.
	Bins []Bin `json:"-"`
}

// Unseen is the finding on the categories that the Reference does not know. Its
// distance is their share of the records.
type Unseen struct {
	Check
	// Names are the commonest few of them.
	Names []string `json:"names,omitempty"`
}

// A Result is the finding on some traffic.
type Result struct {
	Records int `json:"rows"`
	// Verdict is Drifted if that of any check is.
	Verdict Verdict `json:"drifted"`
	// AlertRate is the share of records above the threshold, and ReferenceAlertRate
	// that of the Reference. Without scores, both are undefined.
	AlertRate          metrics.Rate `json:"alert_rate"`
	ReferenceAlertRate metrics.Rate `json:"reference_alert_rate"`
	// Alerts compares the two rates, by Cohen's h over π.
	Alerts Check `json:"alerts"`
	// Scores compares the ScoreBins as a Feature does its bins.
	Scores    Check `json:"scores"`
	ScoreBins []Bin `json:"-"`
	// Features are in order of distance, the largest first.
	Features []Feature `json:"features"`
}

// Drifted returns the features that have drifted, the worst first.
func (r Result) Drifted() []Feature {
	return slices.DeleteFunc(slices.Clone(r.Features), func(f Feature) bool { return f.Verdict != Drifted })
}

// Judge compares the records so far with the Reference.
func (c *Counts) Judge() Result {
	s, k := c.reference.state, c.newChecker()
	undefined := metrics.Rate(math.NaN())
	result := Result{Records: c.Records(), AlertRate: undefined, ReferenceAlertRate: undefined}
	for i, field := range s.Schema {
		f := k.feature(field, s.Features[i], c.shares(i, s.Features[i].Profile.Shares), c.tally.Names[i])
		result.Features, result.Verdict = append(result.Features, f), max(result.Verdict, f.Verdict)
	}
	slices.SortStableFunc(result.Features, func(a, b Feature) int { return cmp.Compare(b.Distance, a.Distance) })
	if p := s.Scores; p != nil {
		known := p.Profile.Shares
		shares := c.shares(len(s.Schema), known)
		result.ReferenceAlertRate = metrics.Rate(alertRate(known))
		if c.tally.Records > 0 {
			result.AlertRate = metrics.Rate(alertRate(shares))
		}
		result.ScoreBins = nameBins(bandNames(), bands(known), bands(shares))
		result.Scores, result.Alerts = k.histogram(p.Profile, shares, bands, p.Gap), k.alerts(p, shares)
		result.Verdict = max(result.Verdict, result.Scores.Verdict, result.Alerts.Verdict)
	}
	return result
}

// shares returns those of histogram j. Without records, they are the known ones.
func (c *Counts) shares(j int, known []float64) []float64 {
	if c.tally.Records == 0 {
		return known
	}
	return normalise(slices.Clone(c.bins(j)))
}

// A checker sets the limits for one sample.
type checker struct {
	segments []int
	decides  bool
	// noise is √(1/n + 1/N), for the sizes of the sample and the Reference, and
	// spread is how many standard deviations of sampling error are allowed.
	noise, spread float64
}

func (c *Counts) newChecker() checker {
	s, n := c.reference.state, 1.0
	if c.tally.Records > 0 {
		n = max(c.tally.Records*c.tally.Records/c.tally.Squares, 1)
	}
	// Traffic comes in bursts, so short segments stray further than long ones. Only
	// those of half the sample's length or more say what is usual for it, or else
	// those of a tenth of the known traffic.
	var segments []int
	for k, length := range s.Segments {
		if length >= min(c.tally.Records/2, s.Records/10) {
			segments = append(segments, k)
		}
	}
	return checker{
		segments: segments, decides: whole(min(n, s.Sample)) >= MinRecords,
		noise:  math.Sqrt(1/n + 1/s.Sample),
		spread: math.Sqrt(2 * math.Log(float64(len(s.Schema)+2)/significance)), // by McDiarmid's inequality
	}
}

// variation returns the part of a limit that allows for the known traffic's own variation.
func variation(reach, least, most float64) float64 { return min(max(margin*reach, least), most) }

// chance returns the part of a limit that allows for sampling error, from the mean
// and the standard deviation of the distance, each times √n.
func (k checker) chance(mean, deviation float64) float64 {
	return (mean + k.spread*deviation) * k.noise
}

// check adds the two parts of a limit in quadrature, as independent errors.
func (k checker) check(distance, own, chance float64) Check {
	limit := math.Hypot(own, chance)
	c := Check{Distance: distance, Limit: min(limit, 1)}
	switch {
	case !k.decides:
	case distance > limit:
		c.Verdict = Drifted
	default:
		c.Verdict = Steady
	}
	return c
}

// histogram checks shares against a profile, both as view regroups their bins.
func (k checker) histogram(p profile, shares []float64, view func([]float64) []float64, gap float64) Check {
	known, shares := view(p.Shares), view(shares)
	reach := p.reach(k.segments, func(segment []float64) float64 { return shiftAlong(known, shares, view(segment)) })
	return k.check(totalVariation(known, shares), variation(reach, floor, ceiling)+gap, k.chance(expectedDistance(known), 0.5))
}

func (k checker) alerts(p *scoreProfile, shares []float64) Check {
	change := alertChange(p.Profile.Shares, shares)
	reach := p.Profile.reach(k.segments, func(segment []float64) float64 {
		return alertChange(p.Profile.Shares, segment) * math.Copysign(1, change)
	})
	return k.check(math.Abs(change), variation(reach, alertFloor, ceiling)+p.AlertGap, k.chance(0, 1/math.Pi))
}

func (k checker) feature(field table.Field, h histogram, shares []float64, names map[string]float64) Feature {
	const shownNames = 5
	f := Feature{
		Name:  field.Name,
		Check: k.histogram(h.Profile, shares, func(same []float64) []float64 { return same }, 0),
		Bins:  nameBins(binNames(field, h), h.Profile.Shares, shares),
	}
	f.Change = LargestChange(f.Bins)
	if field.Type == table.Category {
		own := variation(h.Unseen, unseenFloor, 1)
		f.Unseen = &Unseen{
			Check: k.check(shares[len(shares)-2], own, k.chance(0, math.Sqrt(own*(1-own)))),
			Names: commonest(names)[:min(len(names), shownNames)],
		}
		f.Verdict = max(f.Verdict, f.Unseen.Verdict)
	}
	return f
}

func whole(weight float64) int { return int(math.Round(min(weight, 1<<53, math.MaxInt))) }
