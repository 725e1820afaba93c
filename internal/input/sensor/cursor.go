package sensor

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/text/unicode/norm"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/field"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/layout"
	"github.com/swapcon/swapcon/table"
)

// A Reader reads the connection in the cursor's row.
type Reader func(*Cursor, *conn.Record)

// A Cursor reads the cells of one row as the parts of a connection. A column of -1 is empty.
type Cursor struct {
	g     *format.Cells
	row   int
	words []*wordList // by column
	style cell.Style
	fault func(row, column int, err error, fatal bool)
	// lenient takes a cell that cannot be read as an empty one.
	lenient bool
	// namesPorts says that the sensor may write "ssh" for 22.
	namesPorts bool
}

// Connections reads each row of g. The column of times is -1 unless it is a sensor's,
// and fault is told of each cell that cannot be read.
func (read Reader) Connections(g *format.Cells, times int, style cell.Style, fault func(row, column int, err error, fatal bool)) []conn.Record {
	records, c := make([]conn.Record, len(g.Rows)), &Cursor{g: g, words: make([]*wordList, g.Width), style: style, fault: fault}
	unset := conn.Traffic{Bytes: conn.Unset, IPBytes: conn.Unset, Packets: conn.Unset}
	for c.row = range records {
		r := &records[c.row]
		if r.Time, r.Duration, r.Packets, r.Sent, r.Received = table.NoTime, conn.Unset, conn.Unset, unset, unset; times >= 0 {
			r.Time = c.time(times)
		}
		if read(c, r); r.Packets == conn.Unset && r.Sent.Packets >= 0 && r.Received.Packets >= 0 {
			r.Packets = r.Sent.Packets + r.Received.Packets
		}
	}
	return records
}

// Ends returns the Reader of a table that is no sensor's log, and so has only these columns of a connection.
func Ends(source, sourcePort, destination, port, protocol, service int) Reader {
	return func(c *Cursor, r *conn.Record) {
		c.lenient = true
		r.Source, r.Destination = c.end(source, sourcePort), c.end(destination, port)
		r.Protocol, r.Service = c.word(protocol, conn.ParseProtocol), c.word(service, serviceName)
	}
}

// WithCounts has the Reader of a table also read the duration, packets and bytes, where the names
// show them. The layout may be nil. It returns the columns that it reads too.
func (read Reader) WithCounts(names []string, l *layout.Layout) (Reader, []int) {
	fields := make(field.Columns, len(names))
	for j, name := range names {
		fields[j] = field.Of(name) // a bare "bytes" may count both directions
	}
	l = cmp.Or(l, new(layout.Layout))
	duration, unit := fields.Place(field.Duration), time.Second
	if duration >= 0 && !l.InSeconds {
		unit = cmp.Or(field.Unit(names[duration]), unit)
	}
	sent := [...]int{fields.Place(field.SentBytes), fields.Place(field.SentPackets)}
	received := [...]int{fields.Place(field.ReceivedBytes), fields.Place(field.ReceivedPackets)}
	traffic := func(c *Cursor, columns [2]int) conn.Traffic {
		if l.CountsPayload {
			return conn.Traffic{Bytes: c.count(columns[0]), IPBytes: conn.Unset, Packets: c.count(columns[1])}
		}
		return conn.Traffic{Bytes: conn.Unset, IPBytes: c.count(columns[0]), Packets: c.count(columns[1])}
	}
	return func(c *Cursor, r *conn.Record) {
		read(c, r)
		if r.Duration = c.count(duration); r.Duration > 0 {
			r.Duration *= unit.Seconds()
		} else if r.Duration < 0 {
			r.Duration = c.seconds(duration) // it may state a unit of its own
		}
		r.Sent, r.Received = traffic(c, sent), traffic(c, received)
	}, []int{duration, sent[0], sent[1], received[0], received[1]}
}

// A wordList spares a column's words from being normalised and allocated in each row.
type wordList struct {
	*cell.Dictionary
	normalised []string
}

func (c *Cursor) raw(j int) []byte {
	if j < 0 {
		return nil
	}
	return c.g.Raw(c.row, j)
}

func (c *Cursor) fail(j int, what string) {
	if !c.lenient {
		c.fault(c.row, j, fmt.Errorf("%s is not %s\nhint: correct the cell", cell.Quote(cell.Trim(c.raw(j))), what), false)
	}
}

// word returns a cell as normalise makes it, or "". A column has one way to be normalised.
func (c *Cursor) word(j int, normalise func(string) string) string {
	if j < 0 {
		return ""
	}
	if c.words[j] == nil {
		c.words[j] = &wordList{Dictionary: cell.NewDictionary(false)}
	}
	list := c.words[j]
	code := list.Code(c.g.Raw(c.row, j))
	if code == cell.NoLevel {
		return ""
	}
	if int(code) == len(list.normalised) {
		list.normalised = append(list.normalised, normalise(norm.NFKC.String(list.Levels[code])))
	}
	return list.normalised[code]
}

// count returns a number that is not negative, or conn.Unset.
func (c *Cursor) count(j int) float64 {
	text := c.raw(j)
	whole := 0
	for _, digit := range text {
		if digit -= '0'; digit > 9 || len(text) > 15 {
			return c.number(j, cell.Scaled)
		}
		whole = whole*10 + int(digit)
	}
	if len(text) == 0 {
		return conn.Unset
	}
	return float64(whole)
}

func (c *Cursor) number(j int, read func([]byte, cell.Style) (float64, error)) float64 {
	text := cell.Trim(c.raw(j))
	if len(text) == 1 && text[0] == '-' || cell.IsMissing(text) {
		return conn.Unset
	}
	x, err := read(text, c.style)
	if err != nil && !c.lenient {
		c.fault(c.row, j, cell.NumberError(text, err), errors.Is(err, cell.ErrAmbiguous))
	}
	if err != nil || !(x >= 0) {
		return conn.Unset
	}
	return x
}

// seconds returns a duration to the microsecond, which is all that Zeek's TSV has.
func (c *Cursor) seconds(j int) float64 {
	if x, ok := cell.Plain(c.raw(j), c.style.Mark()); ok && x >= 0 && x < 8 && len(c.raw(j)) <= len("0.000000") {
		return math.Round(float64(x)*1e6) / 1e6 // a float32 holds these digits
	}
	x := c.number(j, cell.Duration)
	return math.Round(x*1e6) / 1e6
}

func (c *Cursor) port(j int) uint16 {
	// Argus writes some ports, and the type and code of ICMP, in hexadecimal.
	if text := c.raw(j); len(text) > 2 && text[1] == 'x' {
		if port, err := strconv.ParseUint(string(text), 0, 16); err == nil {
			return uint16(port)
		}
	}
	// Skipping these would lose every flow to a well-known port, so the fault is fatal.
	if text := c.raw(j); c.namesPorts && !c.lenient && len(text) > 0 && text[0] >= 'a' && !cell.IsMissing(text) {
		c.fault(c.row, j, fmt.Errorf("the port %s is a name, not a number\nhint: export numbers, with `ra -n`", cell.Quote(text)), true)
		return 0
	}
	x := c.count(j)
	if x > math.MaxUint16 || x != math.Trunc(x) {
		c.fail(j, "a port")
		return 0
	}
	return uint16(max(x, 0))
}

// end returns an address with its port.
func (c *Cursor) end(address, port int) netip.AddrPort {
	text := c.raw(address)
	if host, ok := parseIPv4(text); ok {
		return netip.AddrPortFrom(host, c.port(port))
	}
	if len(text) > 0 && (text[0] < '0' || text[len(text)-1] < '0') {
		text = cell.Trim(text)
	}
	// The address keeps nothing of the text, so that need not be copied.
	host, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(text), len(text)))
	if err != nil {
		if n, err := strconv.ParseUint(string(text), 10, 32); err == nil && n >= 1<<24 { // as databases keep them
			return netip.AddrPortFrom(netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}), c.port(port))
		}
		c.fail(address, "an IP address")
	}
	return netip.AddrPortFrom(host.Unmap().WithZone(""), c.port(port))
}

// parseIPv4 is a quicker netip.ParseAddr for the usual dotted form.
func parseIPv4(text []byte) (host netip.Addr, ok bool) {
	var whole, part, digits, dots uint32
	for _, c := range text {
		switch digit := uint32(c - '0'); {
		case digit <= 9 && (part > 0 || digits == 0):
			if part, digits = part*10+digit, digits+1; part > 255 {
				return host, false
			}
		case c == '.' && digits > 0:
			whole, part, digits, dots = whole<<8|part, 0, 0, dots+1
		default:
			return host, false
		}
	}
	return netip.AddrFrom4([4]byte{byte(whole >> 16), byte(whole >> 8), byte(whole), byte(part)}), dots == 3 && digits > 0
}

func (c *Cursor) hexFlags(j int) conn.Flags {
	flags, _ := strconv.ParseUint(c.word(j, func(s string) string { return s }), 16, 8)
	return conn.Flags(flags)
}

func (c *Cursor) time(j int) int64 {
	text := cell.Trim(c.raw(j))
	at, err := ParseTime(text)
	if err != nil && !cell.IsMissing(text) {
		c.fail(j, "a time such as 1700000000.5 or 2024-02-01T10:00:00Z; Argus's ra writes the date too if it is given -u")
	}
	return at
}

// ParseTime reads a sensor's time to the microsecond, which is all that Zeek's TSV
// has. A capture's clock may start at zero. A number out of all range is table.NoTime.
func ParseTime(text []byte) (int64, error) {
	at, err := cell.Epoch(text)
	if err != nil {
		if seconds, err := cell.Float(text, cell.Point); err == nil {
			if !(math.Abs(seconds) < math.MaxInt64/2e9) {
				return table.NoTime, nil
			}
			return int64(math.Round(seconds*1e6)) * 1e3, nil
		}
		if at, err = cell.Time(text, cell.UnknownOrder); err != nil {
			return table.NoTime, err
		}
	}
	return (at + 500) / 1e3 * 1e3, nil
}
