package report

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

type tick struct {
	value float64
	lines []string
}

// ticks returns the finest round values whose labels stay clear of each other.
func (r *fittedAxis) ticks(horizontal bool) []tick {
	room := func(a, b tick) float64 {
		switch {
		case len(r.Names) > 0 && horizontal:
			return (widest(a.lines)+widest(b.lines))/2 + 4
		case horizontal:
			return max((widest(a.lines)+widest(b.lines))/2+12, 34)
		default:
			return max(1.8*lineHeight, min(r.length()/9, 2.2*lineHeight))
		}
	}
	for ticks := range r.choices() {
		ticks = slices.DeleteFunc(ticks, func(t tick) bool {
			slack := 1e-9 * (r.Scale.forward(r.hi) - r.Scale.forward(r.lo))
			v := r.Scale.forward(t.value)
			return !(v >= r.Scale.forward(r.lo)-slack && v <= r.Scale.forward(r.hi)+slack)
		})
		apart := true
		for i := 1; i < len(ticks); i++ {
			apart = apart && math.Abs(r.at(ticks[i].value)-r.at(ticks[i-1].value)) >= room(ticks[i-1], ticks[i])
		}
		if apart && len(ticks) > 0 {
			return ticks
		}
	}
	return nil
}

// choices yields sets of ticks from fine to coarse.
func (r *fittedAxis) choices() iter.Seq[[]tick] {
	switch {
	case len(r.Names) > 0:
		return r.namedTicks
	case r.Scale == Time:
		return r.timeTicks
	case r.Scale == Logit, r.Scale == Log && r.hi > 8*r.lo, r.Scale == SignedLog && r.hi-r.lo > 20:
		return r.decadeTicks
	default:
		return r.linearTicks
	}
}

func (r *fittedAxis) namedTicks(yield func([]tick) bool) {
	for stride := 1; stride <= len(r.Names); stride++ {
		width := max(r.length()/float64(len(r.Names))*float64(stride)-4, 64)
		var ticks []tick
		for i := 0; i < len(r.Names); i += stride {
			ticks = append(ticks, tick{float64(i), wrap(r.Names[i], width, 3)})
		}
		if !yield(ticks) {
			return
		}
	}
}

func (r *fittedAxis) linearTicks(yield func([]tick) bool) {
	const most = 10
	span := r.hi - r.lo
	unit := math.Pow(10, math.Floor(math.Log10(span/most)))
	for _, multiple := range []float64{1, 2, 5, 10, 20, 50, 100} {
		step := unit * multiple
		if !(span/step <= most) || r.whole && step < 1 {
			continue
		}
		var ticks []tick
		for i := range most + 2 {
			v := (math.Floor(r.lo/step) + float64(i)) * step
			ticks = append(ticks, tick{v, []string{r.format(v, step)}})
		}
		if !yield(ticks) {
			return
		}
	}
}

func (r *fittedAxis) decadeTicks(yield func([]tick) bool) {
	label := func(values []float64) []tick {
		slices.Sort(values)
		var ticks []tick
		for _, v := range slices.Compact(values) {
			ticks = append(ticks, tick{v, []string{r.format(v, 0)}})
		}
		return ticks
	}
	if r.Scale == Log && r.hi < 200*r.lo && !yield(label(r.decades(1, 1, 2, 5))) {
		return
	}
	for stride := 1; stride < 100; stride++ {
		if !yield(label(r.decades(stride, 1))) {
			return
		}
	}
}

// decades lists multiples of every stride-th power of ten, as suits the scale.
func (r *fittedAxis) decades(stride int, multiples ...float64) []float64 {
	var values []float64
	for e := -300 / stride * stride; e <= 300; e += stride {
		for _, m := range multiples {
			switch v := m * math.Pow10(e); {
			case r.Scale == Log && v >= r.lo/2 && v <= 2*r.hi:
				values = append(values, v)
			case r.Scale == SignedLog && e > 0 && v <= max(r.hi, -r.lo):
				values = append(values, -v, 0, v)
			case r.Scale == Logit && e < 0 && e > -16:
				values = append(values, v, 0.5, 1-v)
			}
		}
	}
	return values
}

func (r *fittedAxis) timeTicks(yield func([]tick) bool) {
	const month, year = 30 * secondsPerDay, 360 * secondsPerDay
	for _, step := range []int{
		1, 10, 60, 300, 900, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600,
		secondsPerDay, 2 * secondsPerDay, 4 * secondsPerDay, 7 * secondsPerDay, 14 * secondsPerDay,
		month, 2 * month, 3 * month, 6 * month, year, 2 * year, 5 * year, 10 * year, 50 * year, 200 * year,
	} {
		if !((r.hi-r.lo)/float64(step) <= 16) {
			continue
		}
		// The second line of a label is written only where it changes.
		fine, coarse := "15:04:05", "2 Jan 2006"
		switch {
		case step >= year:
			fine, coarse = "2006", ""
		case step >= month:
			fine, coarse = "Jan", "2006"
		case step >= secondsPerDay:
			fine, coarse = "2 Jan", "2006"
		case step >= 60:
			fine = "15:04"
		}
		var ticks []tick
		first, said := time.Unix(int64(r.lo), 0).UTC(), ""
		for i := range 30 {
			t := first.Truncate(time.Duration(step) * time.Second).Add(time.Duration(i*min(step, month)) * time.Second)
			if months := step / month; months > 0 {
				t = time.Date(0, time.Month(1+(first.Year()*12/months+i)*months), 1, 0, 0, 0, 0, time.UTC)
			}
			if v := float64(t.Unix()); v >= r.lo {
				lines := []string{t.Format(fine)}
				if context := t.Format(coarse); context != said {
					lines, said = append(lines, context), context
				}
				ticks = append(ticks, tick{v, lines})
			}
		}
		if !yield(ticks) {
			return
		}
	}
}

// format writes v to the decimal place of step or, if that is zero, as it is.
func (a Axis) format(v, step float64) string {
	suffix := ""
	if a.Percent {
		v, step, suffix = 100*v, 100*step, "%"
	} else if size := math.Abs(v); size >= 1000 && size < 1e15 && (step == 0 || step >= 1000) {
		thousands := int(math.Log10(size)+1e-9) / 3
		v, step, suffix = v/math.Pow10(3*thousands), 0, " kMGT"[min(thousands, 4):][:1]
	}
	s := strconv.FormatFloat(v, 'g', 10, 64)
	switch {
	case v == 0:
		s = "0"
	case step >= 1e-6 && math.Abs(v) < 1e15:
		s = strconv.FormatFloat(v, 'f', max(0, int(math.Ceil(-math.Log10(step)-1e-9))), 64)
	case math.Abs(v) >= 1e-6 && math.Abs(v) < 1e-4:
		s = strings.TrimRight(strconv.FormatFloat(v, 'f', 12, 64), "0")
	case strings.Contains(s, "e"):
		mantissa, exponent, _ := strings.Cut(s, "e")
		power, _ := strconv.Atoi(exponent)
		s = strings.TrimPrefix(mantissa+"×10", "1×") + superscript.Replace(strconv.Itoa(power))
	}
	return strings.Replace(s, "-", "−", 1) + suffix
}

var superscript = strings.NewReplacer("-", "⁻", "0", "⁰", "1", "¹", "2", "²", "3", "³", "4", "⁴", "5", "⁵", "6", "⁶", "7", "⁷", "8", "⁸", "9", "⁹")
