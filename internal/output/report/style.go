package report

import (
	"fmt"
	"html/template"
	"slices"
	"strings"
)

const (
	ink   = "#1a1a1a"
	grey  = "#666"
	faint = "#e4e4e4"
	white = "#fff"
	bold  = ` font-weight="bold"`
	// halo keeps a label legible where it crosses a line.
	halo = ` stroke="#fff" stroke-width="3" paint-order="stroke"`
)

// The hues follow Okabe and Ito's set for colour-blind readers, and alternate
// between dark and light so that neighbours differ in grey too.
var (
	colours = []string{"#00538f", "#e69100", "#007a59", "#56b4e9", "#a63a00", "#d590b8", "#222222", "#a0a0a0"}
	dashes  = []string{"", "6 3", "1.5 2.5", "8 2.5 1.5 2.5", "3 2", "11 3", "6 2 1.5 2 1.5 2"}
	// shapes are outlines around the current point, of radius 1.
	shapes = [][]point{
		nil, // a disc
		{{0, -1.25}, {1.2, 0.9}, {-1.2, 0.9}},
		{{-0.9, -0.9}, {0.9, -0.9}, {0.9, 0.9}, {-0.9, 0.9}},
		{{0, -1.3}, {1.2, 0}, {0, 1.3}, {-1.2, 0}},
		{{0, 1.25}, {1.2, -0.9}, {-1.2, -0.9}},
		{{1.25, 0}, {-0.9, 1.2}, {-0.9, -1.2}},
		{{-1.25, 0}, {0.9, 1.2}, {0.9, -1.2}},
	}
)

func fill(colour string) string { return ` fill="` + colour + `"` }

func stroke(colour string, width float64) string {
	return fmt.Sprintf(` fill="none" stroke="%s" stroke-width="%s" stroke-linejoin="round"`, colour, number(width))
}

// A style is the look of a series: a colour, dashes and a shape.
type style int

func (s style) colour() string { return colours[int(s)%len(colours)] }

func (s style) line() string {
	if dash := dashes[int(s)%len(dashes)]; dash != "" {
		return stroke(s.colour(), 1.7) + ` stroke-dasharray="` + dash + `"`
	}
	return stroke(s.colour(), 1.7)
}

func (s style) shading() string { return fill(s.colour()) + ` fill-opacity=".22"` }

// markers draws the style's shape at each point.
func (c *canvas) markers(s style, points []point, radius float64, attributes string) {
	shape, outline := shapes[int(s)%len(shapes)], "h0"
	paint := stroke(s.colour(), 2*radius) + ` stroke-linecap="round"`
	if shape != nil {
		outline, paint = "", fill(s.colour())
		command, last := "m", point{}
		for _, p := range shape {
			outline += command + number((p.x-last.x)*radius) + " " + number((p.y-last.y)*radius)
			command, last = " ", p
		}
		outline += "z"
	}
	var b strings.Builder
	for _, p := range points {
		b.WriteString(polyline([]point{p}) + outline)
	}
	c.path(b.String(), paint+attributes)
}

// styled returns copies of the charts in which each series has its style.
func styled(charts []Chart) []Chart {
	named := map[string]style{}
	assign := func(series []Series) []Series {
		series = slices.Clone(series)
		for i, s := range series {
			if _, known := named[s.Name]; !known && s.Name != "" {
				named[s.Name] = style(len(named))
			}
			series[i].style = named[s.Name]
			if s.Name == "" {
				series[i].style = style(i)
			}
		}
		return series
	}
	charts = slices.Clone(charts)
	for i, chart := range charts {
		switch c := chart.(type) {
		case Lines:
			c.Series = assign(c.Series)
			charts[i] = c
		case Scatter:
			c.Series = assign(c.Series)
			charts[i] = c
		case Bars:
			c.Series = assign(c.Series)
			charts[i] = c
		}
	}
	return charts
}

// A glyph is the set of ways in which a legend shows a series.
type glyph int

const (
	lineGlyph glyph = 1 << iota
	markerGlyph
	solidGlyph
	shadedGlyph
)

// An entry is one item of a legend.
type entry struct {
	Name  string
	style style
	glyph glyph
}

// Swatch draws the sample that goes before the entry's name.
func (e entry) Swatch() template.HTML { return e.swatch().svg() }

func (e entry) swatch() *canvas {
	c := &canvas{width: 14, height: 12}
	if e.glyph&lineGlyph != 0 {
		c.width = 30
	}
	if e.glyph&solidGlyph != 0 {
		c.box(1, 0, 13, 12, fill(e.style.colour()))
	}
	if e.glyph&shadedGlyph != 0 {
		c.box(0, 2, c.width, 12, e.style.shading())
		c.line(0, 2, c.width, 2, e.style.line())
	} else if e.glyph&lineGlyph != 0 {
		c.line(0, 6, c.width, 6, e.style.line())
	}
	if e.glyph&markerGlyph != 0 {
		c.markers(e.style, []point{{c.width / 2, 6}}, 3.6, "")
	}
	return c
}

// seriesKey has an entry for each series that has a name.
func seriesKey(series []Series, g glyph) []entry {
	var entries []entry
	for _, s := range series {
		if s.Name != "" {
			entries = append(entries, entry{s.Name, s.style, g})
		}
	}
	return entries
}
