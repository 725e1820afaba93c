package report

import "cmp"

const tickLength = 4

// A frame is the area between a chart's two axes.
type frame struct {
	*canvas
	x, y *fittedAxis
}

// frame lays out and draws the title and the axes, and sets the height.
func (c *canvas) frame(title string, x, y *fittedAxis) frame {
	y.to = c.title(title, 36) + lineHeight/2
	y.from = y.to + cmp.Or(c.plotHeight, min(max(0.62*c.width, 130), 260))
	if c.tall {
		y.from = y.to + min(0.72*c.width, 560)
	}
	ticks, labels := y.ticks(false), 26.0 // a floor lines up the panels of a figure
	for _, t := range ticks {
		labels = max(labels, widest(t.lines))
	}
	x.from, x.to = margin+labels+tickLength+3, c.width-3*margin
	if y.Label != "" {
		x.from += lineHeight + 4
		c.verticalText(margin+lineHeight/2, (y.from+y.to)/2, shorten(y.Label, y.length()+2*lineHeight))
	}
	for _, t := range ticks {
		at := y.at(t.value)
		c.line(x.from, at, x.to, at, stroke(faint, 0.7))
		c.line(x.from-tickLength, at, x.from, at, stroke(ink, 0.8))
		c.lines(x.from-tickLength-3, at, end, t.lines, "")
	}
	c.line(x.from, y.from, x.from, y.to, stroke(ink, 0.8))
	c.bottomAxis(x, y.to, y.from)
	return frame{c, x, y}
}

// bottomAxis draws x under the area from top to bottom, and sets the height.
func (c *canvas) bottomAxis(x *fittedAxis, top, bottom float64) {
	depth := 0
	for _, t := range x.ticks(true) {
		at, half := x.at(t.value), widest(t.lines)/2
		if len(x.Names) == 0 {
			c.line(at, top, at, bottom, stroke(faint, 0.7))
		}
		c.line(at, bottom, at, bottom+tickLength, stroke(ink, 0.8))
		c.lines(min(max(at, half), c.width-half), bottom+tickLength+2+lineHeight/2, middle, t.lines, "")
		depth = max(depth, len(t.lines))
	}
	c.line(x.from, bottom, x.to, bottom, stroke(ink, 0.8))
	y := bottom + tickLength + 6 + float64(depth)*lineHeight
	centre := (x.from + x.to) / 2
	label := wrap(x.Label, 2*(c.width-centre), 2)
	c.lines(centre, y+lineHeight/2, middle, label, "")
	c.height = y + float64(len(label))*lineHeight + margin
}

func (f frame) point(x, y float64) point { return point{f.x.at(x), f.y.at(y)} }

var ruleStroke = stroke(ink, 1) + ` stroke-dasharray="4 3"`

// verticalRules draws rules from top to bottom, each labelled above top.
func (c *canvas) verticalRules(rules []Rule, x *fittedAxis, top, bottom float64) {
	for i, rule := range rules {
		if finite(rule.At) {
			at, label := x.at(rule.At), shorten(rule.Label, c.width)
			half := textWidth(label) / 2
			c.line(at, top, at, bottom, ruleStroke)
			c.text(min(max(at, half), c.width-half), top-5+float64(i)*lineHeight, middle, label, halo)
		}
	}
}

// horizontalRules labels each rule at the end and on the side that is farthest
// from the lines already drawn.
func (f frame) horizontalRules(rules []Rule, drawn [][]point) {
	for _, rule := range rules {
		if !finite(rule.At) {
			continue
		}
		at, label := f.y.at(rule.At), shorten(rule.Label, f.x.length())
		half, best, most := textWidth(label)/2, point{}, -1.0
		for _, y := range []float64{at - 8, at + 8} {
			for _, x := range []float64{f.x.to - half - 3, f.x.from + half + 3} {
				room := min(clearance(point{x - half, y}, drawn), clearance(point{x, y}, drawn), clearance(point{x + half, y}, drawn))
				if room > most && y < f.y.from-5 {
					best, most = point{x, y}, room
				}
			}
		}
		f.line(f.x.from, at, f.x.to, at, ruleStroke)
		f.text(best.x, best.y, middle, label, halo)
	}
}

// clearance is the distance from p to the nearest line, up to a line of text.
func clearance(p point, lines [][]point) float64 {
	nearest := lineHeight
	for _, line := range lines {
		for i, b := range line {
			nearest = min(nearest, p.distanceToSegment(line[max(i-1, 0)], b))
		}
	}
	return nearest
}

// whisker joins two points on a horizontal or vertical line, and caps its ends.
func (c *canvas) whisker(a, b point, colour string) {
	if a == b {
		return
	}
	tip := "m-2.5 0h5"
	if a.y == b.y {
		tip = "m0-2.5v5"
	}
	c.path(polyline([]point{a, b})+tip+polyline([]point{a})+tip, stroke(colour, 1))
}
