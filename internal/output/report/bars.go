package report

import (
	"math"

	"github.com/swapcon/swapcon/internal/base/text"
)

func (b Bars) key() []entry {
	if b.Dots {
		return seriesKey(b.Series, markerGlyph)
	}
	return seriesKey(b.Series, solidGlyph)
}

func (b Bars) draw(c *canvas) {
	values := extent(b.Series, b.Rules)
	if len(values) == 0 || len(b.Names) == 0 {
		c.empty(b.Title)
		return
	}
	if !b.Dots {
		values = append(values, 0)
	}
	x := fit(b.Axis, values)
	names, nameWidth, depth := make([][]string, len(b.Names)), 0.0, 1
	for i, name := range b.Names {
		names[i] = wrap(name, 0.4*c.width, 2)
		nameWidth, depth = max(nameWidth, widest(names[i])), max(depth, len(names[i]))
	}
	// Values stand in a column of their own, where no bar or whisker reaches them.
	step, valueWidth := b.step(x), 0.0
	for _, v := range values {
		valueWidth = max(valueWidth, textWidth(b.label(v, step)))
	}
	x.from, x.to = margin+nameWidth+8, c.width-margin-valueWidth-12
	top := c.title(b.Title, x.from+x.to-c.width) + lineHeight/2
	group := float64(len(b.Series)) * lineHeight
	pitch := max(group, float64(depth)*lineHeight) + 7
	bottom := top + pitch*float64(len(names))
	c.bottomAxis(x, top, bottom)
	for i, name := range names {
		centre := top + pitch*(float64(i)+0.5)
		c.lines(x.from-8, centre-float64(len(name)-1)*lineHeight/2, end, name, "")
		for k, s := range b.Series {
			if i < len(s.Y) && finite(s.Y[i]) {
				y := centre - group/2 + (float64(k)+0.5)*lineHeight
				b.bar(c, x, y, s.style, s.Y[i], s.spread(i))
				c.text(c.width-margin, y, end, b.label(s.Y[i], step), fill(grey))
			}
		}
		if b.Dots && i > 0 {
			c.line(x.from, centre-pitch/2, x.to, centre-pitch/2, stroke(faint, 0.7))
		}
	}
	c.line(x.from, top, x.from, bottom, stroke(ink, 0.8))
	c.verticalRules(b.Rules, x, top, bottom)
}

// step is the decimal place to which values are written.
func (b Bars) step(x *fittedAxis) float64 {
	if x.whole && x.hi > 2 {
		return 1
	}
	return math.Pow(10, math.Round(math.Log10(max(math.Abs(x.lo), math.Abs(x.hi))))-3)
}

func (b Bars) label(v, step float64) string {
	if step == 1 && !b.Axis.Percent && math.Abs(v) < math.MaxInt32 {
		return text.Int(int(math.Round(v)))
	}
	return b.Axis.format(v, step)
}

func (b Bars) bar(c *canvas, x *fittedAxis, y float64, s style, value, spread float64) {
	lo, hi := point{x.at(value - spread), y}, point{x.at(value + spread), y}
	if b.Dots {
		c.whisker(lo, hi, s.colour())
		c.markers(s, []point{{x.at(value), y}}, 3.6, "")
		return
	}
	c.box(x.at(0), y-6, x.at(value), y+6, fill(s.colour()))
	if lo != hi {
		c.line(lo.x, y, hi.x, y, stroke(white, 2.4))
		c.whisker(lo, hi, ink)
	}
}
