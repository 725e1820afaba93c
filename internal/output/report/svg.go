package report

import (
	"fmt"
	"io"
)

// writeSVG draws the figure's charts and legends as the page lays them out, on white. The
// caption is the drawing's title, which is not drawn.
func (f Figure) writeSVG(w io.Writer) error {
	legend, rows := f.layOut()
	figure := &canvas{name: f.Caption}
	for _, row := range rows {
		figure.width = max(figure.width, float64(len(row)*row[0].Width))
	}
	if len(rows) == 0 {
		figure.width = pageWidth
		figure.empty(f.Caption)
	}
	for _, row := range rows {
		width, top := float64(row[0].Width), figure.height
		for i, p := range row {
			c := drawChart(p.chart, p.Width)
			c.legend(p.Legend)
			figure.place(c, (figure.width-float64(len(row))*width)/2+float64(i)*width, top)
			figure.height = max(figure.height, top+c.height)
		}
	}
	figure.legend(legend)
	page := &canvas{name: f.Caption, width: figure.width, height: figure.height}
	fmt.Fprintf(&page.body, "<title>%s</title>", escape(f.Caption))
	page.box(0, 0, page.width, page.height, fill(white))
	page.place(figure, 0, 0)
	_, err := fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n%s\n", page.svg())
	return err
}

// place draws another canvas with its top left corner at a point.
func (c *canvas) place(other *canvas, x, y float64) {
	fmt.Fprintf(&c.body, `<g transform="translate(%s %s)">%s</g>`, number(x), number(y), other.body.String())
}

// legend adds centred lines of entries at the bottom.
func (c *canvas) legend(entries []entry) {
	const pad, gap = 5, 16
	line := new(canvas)
	finish := func() {
		c.place(line, (c.width-line.width+gap)/2, c.height)
		c.height += lineHeight + 4
		line = new(canvas)
	}
	for _, e := range entries {
		swatch := e.swatch()
		name := shorten(e.Name, c.width-2*margin-swatch.width-pad)
		width := swatch.width + pad + textWidth(name)
		if line.width > 0 && line.width+width > c.width-2*margin {
			finish()
		}
		line.place(swatch, line.width, 1)
		line.text(line.width+swatch.width+pad, lineHeight/2, start, name, "")
		line.width += width + gap
	}
	if line.width > 0 {
		finish()
	}
}
