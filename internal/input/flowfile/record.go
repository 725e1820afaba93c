package flowfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/field"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/join"
	"github.com/swapcon/swapcon/table"
)

// unnamed stands for the rare protocols whose names are not known here.
const icmp, tcp, icmp6, unnamed = 1, 6, 58, 255

// A record reads one row, and keeps its first fault.
type record struct {
	*layout
	g     *format.Cells
	row   int
	fault *format.ParseError
	// protocols spares their names from being parsed in each row.
	protocols map[string]uint8
}

// text returns a field's cell and its column, or nil if the row has no value for it.
func (r *record) text(f field.Field) (text []byte, column int) {
	column = -1
	for _, column = range r.places[f] {
		if text = r.g.Cell(r.row, column); !cell.IsMissing(text) {
			return text, column
		}
	}
	return nil, column
}

func (r *record) fail(f field.Field, want string) {
	if r.fault != nil {
		return
	}
	text, column := r.text(f)
	r.fault = &format.ParseError{Line: r.g.Rows[r.row].Line, Err: fmt.Errorf("%s is not %s", cell.Quote(text), want)}
	if text == nil {
		r.fault.Err = errors.New("the record lacks " + want)
	}
	if column >= 0 {
		r.fault.Column = r.names[column]
	}
}

// number returns conn.Unset for an empty cell.
func (r *record) number(f field.Field, most float64, want string) float64 {
	text, _ := r.text(f)
	if text == nil {
		return conn.Unset
	}
	x, err := cell.Float(text, r.style)
	if err != nil || x < 0 || x > most || math.IsNaN(x) {
		r.fail(f, want)
		return conn.Unset
	}
	return x
}

func (r *record) count(f field.Field) float64 { return r.number(f, math.MaxUint64, "a count") }

func (r *record) port(f field.Field) uint16 {
	return uint16(max(r.number(f, math.MaxUint16, "a port"), 0))
}

func (r *record) address(f field.Field) netip.Addr {
	text, _ := r.text(f)
	a, err := netip.ParseAddr(string(text))
	if err != nil {
		r.fail(f, "an IP address")
	}
	return a
}

func (r *record) time(f field.Field) (at int64, exact bool) {
	text, _ := r.text(f)
	at, err := cell.Epoch(text)
	if err != nil {
		at, err = cell.Time(text, cell.UnknownOrder)
	}
	if err != nil {
		r.fail(f, "a time such as 2026-03-02 08:00:00")
	}
	return at, at%int64(time.Second) != 0 || bytes.Contains(text, []byte(".000"))
}

func (r *record) protocol() uint8 {
	const mostNames = 1000
	text, _ := r.text(field.Protocol)
	number, known := r.protocols[string(text)]
	if known {
		return number
	} else if text == nil {
		r.fail(field.Protocol, "a protocol")
		return 0
	}
	named := conn.Record{Protocol: conn.ParseProtocol(table.LevelKey(string(text)))}
	if number, known = named.ProtocolNumber(); !known {
		number = unnamed
	}
	if len(r.protocols) < mostNames {
		r.protocols[string(text)] = number
	}
	return number
}

// flags reads a number, or letters such as "...AP.SF".
func (r *record) flags() (flags conn.Flags) {
	text, _ := r.text(field.Flags)
	if len(text) == 0 || text[0] >= '0' && text[0] <= '9' {
		return conn.Flags(uint16(max(r.number(field.Flags, math.MaxUint16, "a set of TCP flags"), 0)))
	}
	for _, letter := range text {
		if bit := strings.IndexByte("fsrpauec", letter|0x20); bit >= 0 {
			flags |= 1 << bit
		} else if letter != '.' {
			r.fail(field.Flags, "a set of TCP flags")
		}
	}
	return flags
}

// icmp reads the type and the code, which nfdump's CSV has in the destination port, as 2048 or as 8.0.
func (r *record) icmp() (kind, code uint16) {
	if text, _ := r.text(field.ICMPType); text != nil {
		return r.port(field.ICMPType), r.port(field.ICMPCode)
	}
	text, _ := r.text(field.Port)
	if before, after, dotted := bytes.Cut(text, []byte(".")); dotted {
		k, err1 := cell.Float(before, cell.Point)
		c, err2 := cell.Float(after, cell.Point)
		if err1 == nil && err2 == nil && min(k, c) >= 0 && max(k, c) <= math.MaxUint8 {
			return uint16(k), uint16(c)
		}
	}
	both := r.port(field.Port)
	return both >> 8, both & 0xff
}

func (r *record) setTimes(f *join.Flow) {
	var exact bool
	f.Start, exact = r.time(field.Start)
	if r.format == vpc {
		f.Resolution = int64(time.Minute) // AWS says that a time may be this far from the packet's
	} else if !exact {
		f.Resolution = int64(time.Second)
	}
	// nfdump gives a huge duration if the end is before the start.
	const longest = 366 * 24 * 3600
	duration := r.number(field.Duration, math.MaxFloat64, "a duration")
	if duration > longest {
		duration = 0
	}
	f.End = f.Start + int64(max(duration, 0)*1e9+0.5)
	// The duration has the milliseconds that the times may lack.
	if text, _ := r.text(field.End); text != nil {
		if end, _ := r.time(field.End); duration < 0 || max(end-f.End, f.End-end) > f.Resolution {
			f.End = end
		}
	}
}

func (r *record) flow() (f join.Flow) {
	r.fault = nil
	r.setTimes(&f)
	source, destination := r.address(field.Source), r.address(field.Destination)
	var from, to uint16
	if f.Protocol = r.protocol(); f.Protocol != icmp && f.Protocol != icmp6 {
		from, to = r.port(field.SourcePort), r.port(field.Port)
	} else if from, to = r.icmp(); source.Is6() {
		f.Protocol = icmp6
	}
	if f.Protocol == unnamed && from|to != 0 {
		r.fail(field.Protocol, "a protocol that has ports")
	}
	f.Source, f.Destination = netip.AddrPortFrom(source, from), netip.AddrPortFrom(destination, to)
	f.Forward = join.Counts{Packets: r.count(field.SentPackets), Bytes: r.count(field.SentBytes)}
	f.Reverse = join.Counts{Packets: r.count(field.ReceivedPackets), Bytes: r.count(field.ReceivedBytes)}
	// nfdump writes 0 for the reverse of a one-way record too.
	if f.TwoWay = f.Reverse.Packets > 0; f.Protocol == tcp {
		f.Forward.Flags, f.Forward.HasFlags = r.flags(), true
	}
	action, _ := r.text(field.Action)
	f.Denied = bytes.EqualFold(action, []byte("REJECT"))
	const fnvPrime = 1099511628211
	for _, j := range r.point {
		for _, b := range r.g.Cell(r.row, j) {
			f.Point = (f.Point ^ uint64(b)) * fnvPrime
		}
		f.Point = (f.Point + 1) * fnvPrime
	}
	return f
}

// hasStatus reports whether the row is a VPC flow log's of that status.
func (r *record) hasStatus(status string) bool {
	return r.status >= 0 && bytes.EqualFold(r.g.Cell(r.row, r.status), []byte(status))
}

// isEmpty reports whether the row only says that an interface had no traffic. A custom format may lack the status.
func (r *record) isEmpty() bool {
	source, _ := r.text(field.Source)
	return r.hasStatus("NODATA") || r.format == vpc && r.status < 0 && source == nil
}
