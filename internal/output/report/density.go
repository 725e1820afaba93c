package report

import (
	"math"
	"slices"
)

// sorted returns the finite values of each sample in order, and all of them together.
func sorted(samples []Sample) (each [][]float64, all []float64) {
	for _, s := range samples {
		values := slices.DeleteFunc(slices.Clone(s.Values), func(v float64) bool { return !finite(v) })
		slices.Sort(values)
		each, all = append(each, values), append(all, values...)
	}
	return each, all
}

func quantile(sorted []float64, q float64) float64 {
	at := q * float64(len(sorted)-1)
	part := at - math.Floor(at)
	return (1-part)*sorted[int(at)] + part*sorted[int(math.Ceil(at))]
}

// edges cuts the axis into about n equal stretches, given as shares of its
// length. One cut lies at the share through, so that no bin straddles a threshold.
func edges(n int, through float64) []float64 {
	cuts := []float64{0}
	for i := -n; i <= n; i++ {
		if cut := through + float64(i)/float64(n); cut > 1e-9 && cut < 1-1e-9 {
			cuts = append(cuts, cut)
		}
	}
	return append(cuts, 1)
}

// bin returns the share of the values between each two edges. A value on an
// edge falls below it, as a score at the threshold raises no alert.
func (r *fittedAxis) bin(values, edges []float64) []float64 {
	shares := make([]float64, len(edges)-1)
	for _, v := range values {
		i, _ := slices.BinarySearch(edges[1:len(shares)], r.share(v))
		shares[i] += 1 / float64(len(values))
	}
	return shares
}

func (h Histogram) key() []entry {
	var entries []entry
	for k, s := range h.Samples {
		if s.Name != "" {
			entries = append(entries, entry{s.Name, style(k), lineGlyph | shadedGlyph})
		}
	}
	return entries
}

func (h Histogram) draw(c *canvas) {
	each, all := sorted(h.Samples)
	if len(all) == 0 {
		c.empty(h.Title)
		return
	}
	bins := min(max(int(2*math.Sqrt(float64(len(all)))), 20), 50)
	for _, rule := range h.Rules {
		all = append(all, rule.At)
	}
	x, heights := fit(h.X, all), []float64{0}
	cuts := edges(bins, 0)
	if len(h.Rules) > 0 {
		cuts = edges(bins, x.share(h.Rules[0].At))
	}
	shares := make([][]float64, len(each))
	for k, values := range each {
		shares[k] = x.bin(values, cuts)
		heights = append(heights, min(slices.Max(shares[k]), 1))
	}
	f := c.frame(h.Title, x, fit(Axis{Label: "share of each group", Percent: true}, heights))
	for k := range each {
		if len(each[k]) == 0 {
			continue
		}
		steps := []point{{x.from, f.y.from}}
		for i, share := range shares[k] {
			left, right := x.from+cuts[i]*x.length(), x.from+cuts[i+1]*x.length()
			steps = append(steps, point{left, f.y.at(share)}, point{right, f.y.at(share)})
		}
		outline := polyline(simplify(append(steps, point{x.to, f.y.from})))
		c.path(outline, style(k).shading())
		c.path(outline, style(k).line())
	}
	c.verticalRules(h.Rules, x, f.y.to, f.y.from)
}

func (Violins) key() []entry { return nil }

func (v Violins) draw(c *canvas) {
	each, all := sorted(v.Samples)
	if len(all) == 0 {
		c.empty(v.Title)
		return
	}
	if v.Y.Scale == Linear && heavyTailed(all) {
		v.Y.Scale = SignedLog
	}
	var x Axis
	for _, s := range v.Samples {
		x.Names = append(x.Names, s.Name)
	}
	f := c.frame(v.Title, fit(x, nil), fit(v.Y, all))
	for k, values := range each {
		if len(values) > 0 {
			f.violin(f.x.at(float64(k)), min(0.44*f.x.length()/float64(len(each)), 45), values)
		}
	}
}

// heavyTailed reports whether a linear axis would squeeze nine values in ten
// into a twentieth of its length.
func heavyTailed(values []float64) bool {
	slices.Sort(values)
	span := values[len(values)-1] - values[0]
	return span > 100 && quantile(values, 0.95)-quantile(values, 0.05) < span/20
}

func (f frame) violin(x, halfWidth float64, sorted []float64) {
	const bins = 160
	density := smooth(f.y.bin(sorted, edges(bins, 0)), len(sorted))
	peak := slices.Max(density)
	// The outline stops at the extreme values, so that it shows none that cannot occur.
	lo, hi := f.y.share(sorted[0]), f.y.share(sorted[len(sorted)-1])
	var left, right []point
	for i := min(int(lo*bins), bins-1); i <= min(int(hi*bins), bins-1); i++ {
		y := f.y.from - f.y.length()*min(max((float64(i)+0.5)/bins, lo), hi)
		width := halfWidth * density[i] / peak
		left, right = append(left, point{x - width, y}), append(right, point{x + width, y})
	}
	slices.Reverse(right)
	f.path(polyline(slices.Concat(simplify(left), simplify(right)))+"z", ` fill="#b5d3ea" stroke="`+style(0).colour()+`" stroke-width=".8" stroke-linejoin="round"`)
	f.line(x, f.y.at(quantile(sorted, 0.25)), x, f.y.at(quantile(sorted, 0.75)), stroke(ink, 3.5))
	median := polyline([]point{{x, f.y.at(quantile(sorted, 0.5))}}) + "h0"
	f.path(median, stroke(ink, 6.5)+` stroke-linecap="round"`)
	f.path(median, stroke(white, 4)+` stroke-linecap="round"`)
}

// smooth turns the bin shares of n values into a Gaussian kernel density, with
// Silverman's bandwidth 0.9 σ n^(-1/5).
func smooth(shares []float64, n int) []float64 {
	var mean, square float64
	for i, share := range shares {
		mean, square = mean+share*float64(i), square+share*float64(i*i)
	}
	bandwidth := max(0.9*math.Sqrt(max(square-mean*mean, 0))*math.Pow(float64(n), -0.2), 1.5)
	density := make([]float64, len(shares))
	for i := range density {
		for j, share := range shares {
			z := float64(i-j) / bandwidth
			density[i] += share * math.Exp(-z*z/2)
		}
	}
	return density
}
