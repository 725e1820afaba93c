package report

import (
	"math"
	"slices"
)

// A fittedAxis is an Axis fitted to data and laid between two positions on a canvas.
type fittedAxis struct {
	Axis
	lo, hi   float64
	from, to float64
	// whole is set when all values are integers, so that ticks should be too.
	whole bool
}

// fit chooses the range that shows the values, with room around them.
func fit(a Axis, values []float64) *fittedAxis {
	r := &fittedAxis{Axis: a, lo: math.Inf(1), hi: math.Inf(-1), whole: !a.Percent && a.Min == a.Max}
	for _, v := range values {
		if finite(v) && (a.Scale != Log || v > 0) {
			r.lo, r.hi = min(r.lo, v), max(r.hi, v)
			r.whole = r.whole && v == math.Trunc(v)
		}
	}
	if r.lo > r.hi {
		r.lo, r.hi = 1, 1
	}
	switch {
	case len(a.Names) > 0:
		r.Scale, r.lo, r.hi = Linear, -0.5, float64(len(a.Names))-0.5
	case a.Min < a.Max && finite(a.Max-a.Min) && finite(a.Scale.forward(a.Min)) && finite(a.Scale.forward(a.Max)):
		r.lo, r.hi = a.Min, a.Max
	case a.Scale == Logit:
		r.lo, r.hi = LogitRange(values)
	default:
		r.pad()
	}
	return r
}

// LogitRange returns the range that a Logit axis takes for the values: to the
// powers of ten around them, but no nearer than a millionth to 0 and 1.
func LogitRange(values []float64) (lo, hi float64) {
	below, above := 0.1, 0.1
	for _, v := range values {
		if v > 0 && v < 1 {
			below, above = min(below, v), min(above, 1-v)
		}
	}
	decade := func(v float64) float64 { return math.Pow(10, max(math.Floor(math.Log10(v)+1e-9), -6)) }
	return decade(below), 1 - decade(above)
}

// pad widens the range a little, but not past zero or 100% if the data stop there.
func (r *fittedAxis) pad() {
	lo, hi := r.Scale.forward(r.lo), r.Scale.forward(r.hi)
	room := 0.05*hi - 0.05*lo
	if room <= 1e-12*math.Abs(hi) {
		switch room = max(0.05*math.Abs(hi), 0.05); {
		case r.Scale == Time:
			room = secondsPerDay
		case r.whole || r.Scale == Log:
			room = max(room, 1)
		}
	}
	lo, hi = r.Scale.inverse(lo-room), r.Scale.inverse(hi+room)
	if r.lo >= 0 && r.Scale != Time {
		lo = max(lo, 0)
	}
	if r.hi <= 1 && r.Percent {
		hi = min(hi, 1)
	}
	r.lo, r.hi = lo, hi
}

func (s Scale) forward(v float64) float64 {
	switch s {
	case Log:
		return math.Log10(v)
	case SignedLog:
		return math.Asinh(v)
	case Logit:
		return math.Log(v / (1 - v))
	default:
		return v
	}
}

func (s Scale) inverse(v float64) float64 {
	switch s {
	case Log:
		return math.Pow(10, v)
	case SignedLog:
		return math.Sinh(v)
	case Logit:
		return 1 / (1 + math.Exp(-v))
	default:
		return v
	}
}

// share returns how far along the axis v lies, from 0 to 1.
func (r *fittedAxis) share(v float64) float64 {
	lo, hi := r.Scale.forward(r.lo), r.Scale.forward(r.hi)
	share := (r.Scale.forward(min(max(v, r.lo), r.hi)) - lo) / (hi - lo)
	if math.IsNaN(share) {
		return 0
	}
	return share
}

// at returns the position of v. Values out of range lie at the ends.
func (r *fittedAxis) at(v float64) float64 { return r.from + r.share(v)*(r.to-r.from) }

func (r *fittedAxis) length() float64 { return math.Abs(r.to - r.from) }

// extent lists what an axis must show of the series' Y and of the rules.
func extent(series []Series, rules []Rule) []float64 {
	var values []float64
	for _, s := range series {
		for i, y := range s.Y {
			values = append(values, y-s.spread(i), y+s.spread(i))
		}
	}
	if !slices.ContainsFunc(values, finite) {
		return nil
	}
	for _, rule := range rules {
		values = append(values, rule.At)
	}
	return values
}

func (s Series) spread(i int) float64 {
	if i < len(s.Spread) && finite(s.Spread[i]) {
		return math.Abs(s.Spread[i])
	}
	return 0
}
