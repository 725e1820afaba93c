package plan

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

// loggedNumbers are the features of a connection that a sensor states, as against those computed here.
var loggedNumbers = map[string]func(*conn.Record) float64{
	"duration":      func(r *conn.Record) float64 { return r.Duration },
	"orig_bytes":    func(r *conn.Record) float64 { return r.Sent.Bytes },
	"resp_bytes":    func(r *conn.Record) float64 { return r.Received.Bytes },
	"pkts":          func(r *conn.Record) float64 { return r.Packets },
	"orig_pkts":     func(r *conn.Record) float64 { return r.Sent.Packets },
	"resp_pkts":     func(r *conn.Record) float64 { return r.Received.Packets },
	"orig_ip_bytes": func(r *conn.Record) float64 { return cmp.Or(r.Sent.FrameBytes, r.Sent.IPBytes) },
	"resp_ip_bytes": func(r *conn.Record) float64 { return cmp.Or(r.Received.FrameBytes, r.Received.IPBytes) },
}

// readExact fills Batch.Exact.
func (out *Parsed) readExact(g *format.Cells) {
	// float32 keeps any six digits.
	const safeDigits = 6
	p, b := out.Plan, out.Batch
	b.Exact = make([]table.Text, len(b.Schema))
	var digits []byte
	for k, field := range b.Schema {
		logged := loggedNumbers[field.Name]
		for i, rounded := range b.Columns[k] {
			switch digits = digits[:0]; {
			case field.Type != table.Number || table.IsMissing(rounded) || p.connectionsOnly:
			case p.Sensor != nil:
				if logged != nil {
					digits = appendExact(digits, logged(&b.Connections[i]))
				}
			case len(g.Cell(i, p.places[k])) > safeDigits:
				text := g.Cell(i, p.places[k])
				if len(bytes.Trim(bytes.TrimPrefix(text, []byte{'-'}), "0123456789")) == 0 { // it may exceed float64 too
					digits = append(digits, text...)
				} else if x, err := cell.Float(text, p.styles[k]); err == nil {
					digits = appendExact(digits, x)
				}
			}
			b.Exact[k].Append(digits)
		}
	}
}

func appendExact(text []byte, x float64) []byte {
	if size := math.Abs(x); size > 1e20 || size < 1e-6 {
		return strconv.AppendFloat(text, x, 'g', -1, 64)
	}
	return strconv.AppendFloat(text, x, 'f', -1, 64)
}
