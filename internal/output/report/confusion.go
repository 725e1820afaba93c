package report

import (
	"cmp"
	"fmt"

	"github.com/swapcon/swapcon/internal/base/text"
)

func (Confusion) key() []entry { return nil }

func (m Confusion) draw(c *canvas) {
	const cellHeight = 54
	names := []string{shorten(cmp.Or(m.Negative, "benign"), 60), shorten(cmp.Or(m.Positive, "attack"), 60)}
	counts := [2][2]int{{m.Counts.TN, m.Counts.FP}, {m.Counts.FN, m.Counts.TP}}
	labels := lineHeight + widest(names) + 10
	cellWidth := min((c.width-2*margin-labels)/2, 92)
	left, top := (c.width+labels)/2-cellWidth, c.title(m.Title, labels)
	bottom := top + 2*cellHeight
	for i, row := range counts {
		y := top + (float64(i)+0.5)*cellHeight
		for j, count := range row {
			x, share := left+(float64(j)+0.5)*cellWidth, float64(count)/float64(row[0]+row[1])
			background, foreground := shade(share)
			c.box(x-cellWidth/2, y-cellHeight/2, x+cellWidth/2, y+cellHeight/2, fill(background)+` stroke="#fff"`)
			c.text(x, y-8, middle, text.Int(count), fill(foreground)+bold)
			c.text(x, y+8, middle, text.Percent(share), fill(foreground))
		}
		c.text(left-6, y, end, names[i], "")
		c.text(left+(float64(i)+0.5)*cellWidth, bottom+10, middle, names[i], "")
	}
	c.verticalText(left-labels+lineHeight/2, top+cellHeight, "true class")
	c.text(left+cellWidth, bottom+14+lineHeight, middle, "predicted", "")
	c.height = bottom + 2*lineHeight + 8 + margin
}

// shade returns a blue that darkens with share, and a colour to write on it.
func shade(share float64) (background, foreground string) {
	if !finite(share) {
		return "#f2f2f2", ink
	}
	mix := func(light, dark float64) int { return int(light + share*(dark-light)) }
	foreground = ink
	if share > 0.65 {
		foreground = white
	}
	return fmt.Sprintf("#%02x%02x%02x", mix(240, 0), mix(246, 0x53), mix(251, 0x8f)), foreground
}
