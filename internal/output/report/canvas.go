package report

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"

	"github.com/swapcon/swapcon/internal/base/text"
)

// A canvas collects the SVG of one chart. Its origin is at the top left.
type canvas struct {
	width, height float64
	// tall asks for a frame that is nearly square, however wide the canvas.
	tall bool
	// plotHeight, if set, is that of the frame.
	plotHeight float64
	name       string
	body       strings.Builder
}

type point struct{ x, y float64 }

// An anchor says which part of a text lies at its position.
type anchor string

const (
	start  anchor = "start"
	middle anchor = "middle"
	end    anchor = "end"
)

// escape is the one way by which a caller's strings enter a drawing.
func escape(s string) string { return html.EscapeString(text.Safe(s)) }

func number(v float64) string { return strconv.FormatFloat(math.Round(v*10)/10, 'f', -1, 64) }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// text writes a line that is centred on y. Its length is fixed, whatever the font.
func (c *canvas) text(x, y float64, a anchor, s, attributes string) {
	if s = strings.Trim(s, " "); s == "" {
		return
	}
	length := usualWidth * textWidth(s)
	if strings.Contains(attributes, bold) {
		length *= boldWidth
	}
	fmt.Fprintf(&c.body, `<text x="%s" y="%s" text-anchor="%s" textLength="%s" lengthAdjust="spacingAndGlyphs"%s>%s</text>`,
		number(x), number(y+fontSize*0.35), a, number(length), attributes, escape(s))
}

// lines writes several lines, the first centred on y.
func (c *canvas) lines(x, y float64, a anchor, lines []string, attributes string) {
	for i, line := range lines {
		c.text(x, y+float64(i)*lineHeight, a, line, attributes)
	}
}

// verticalText writes a line that reads upwards, centred on the point.
func (c *canvas) verticalText(x, y float64, s string) {
	c.text(x, y, middle, s, fmt.Sprintf(` transform="rotate(-90 %s %s)"`, number(x), number(y)))
}

func (c *canvas) path(outline, attributes string) {
	if outline != "" {
		fmt.Fprintf(&c.body, `<path d="%s"%s/>`, outline, attributes)
	}
}

func (c *canvas) line(x0, y0, x1, y1 float64, attributes string) {
	c.path(polyline([]point{{x0, y0}, {x1, y1}}), attributes)
}

func (c *canvas) box(x0, y0, x1, y1 float64, attributes string) {
	c.path(polyline([]point{{x0, y0}, {x1, y0}, {x1, y1}, {x0, y1}})+"z", attributes)
}

// title heads the chart, centred to the right of indent if there is room, and
// returns the height that it takes.
func (c *canvas) title(s string, indent float64) float64 {
	c.name = s
	lines := wrap(s, (c.width-2*margin)/boldWidth, 2)
	c.lines(min(c.width+indent, 2*(c.width-margin)-widest(lines)*boldWidth)/2, margin+lineHeight/2, middle, lines, bold)
	return margin + float64(len(lines))*lineHeight + 7
}

// empty stands in for a chart without values.
func (c *canvas) empty(title string) {
	top := c.title(title, 0)
	c.text(c.width/2, top+30, middle, "nothing to draw", fill(grey))
	c.height = top + 60
}

func (c *canvas) svg() template.HTML {
	return template.HTML(fmt.Sprintf( //nolint:gosec // Every string has been through escape.
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]s %[2]s" width="%[1]s" height="%[2]s" role="img" aria-label="%[3]s" font-family="Helvetica,Arial,sans-serif" font-size="%[4]d" fill="%[5]s">%[6]s</svg>`,
		number(c.width), number(c.height), escape(c.name), fontSize, ink, c.body.String()))
}

func polyline(points []point) string {
	var b strings.Builder
	separator := "M"
	for _, p := range points {
		b.WriteString(separator + number(p.x) + " " + number(p.y))
		separator = " "
	}
	return b.String()
}

// simplify leaves out the points of a line that make no visible difference, by
// the method of Ramer, Douglas and Peucker.
func simplify(points []point) []point {
	const tolerance = 0.2
	if len(points) < 3 {
		return points
	}
	a, b := points[0], points[len(points)-1]
	farthest, at := tolerance, 0
	for i, p := range points {
		if d := p.distanceToSegment(a, b); d > farthest {
			farthest, at = d, i
		}
	}
	if at == 0 {
		return []point{a, b}
	}
	// Splitting near the middle keeps a zigzag from taking quadratic time.
	at = min(max(at, len(points)/8), len(points)-1-len(points)/8)
	head := simplify(points[:at+1])
	return append(head[:len(head)-1:len(head)-1], simplify(points[at:])...)
}

func (p point) distanceToSegment(a, b point) float64 {
	dx, dy, t := b.x-a.x, b.y-a.y, 0.0
	if length := dx*dx + dy*dy; length > 0 {
		t = min(max(((p.x-a.x)*dx+(p.y-a.y)*dy)/length, 0), 1)
	}
	return math.Hypot(p.x-a.x-t*dx, p.y-a.y-t*dy)
}
