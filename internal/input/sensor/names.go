package sensor

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/format"
)

// The columns that give a name, as indexes of NameColumns.
const (
	NameTime = iota
	NameSource
	NameSourcePort
	NameDestination
	NamePort
	NameProtocol
	NameSensor
	NameQuery
	NameType
	NameCode
	NameAnswers
	NameServer
	NameHost
	NameMethod
	NameURI
	NameWidth
)

// NameColumns are those that are read of Zeek's dns, ssl and http logs.
var NameColumns = [NameWidth]string{
	"ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "_system_name",
	"query", "qtype_name", "rcode_name", "answers", "server_name", "host", "method", "uri",
}

// NameLogs are the paths of Zeek's logs of names.
var NameLogs = map[string]conn.Carrier{"dns": conn.DNS, "ssl": conn.TLS, "http": conn.HTTP}

// NameCarrier says which kind of name a Zeek log has, or 0 for none. A log without a path
// is judged by the NameColumns that it has.
func NameCarrier(path string, has func(column int) bool) conn.Carrier {
	switch {
	case path != "":
		if end := strings.IndexAny(path, "_-."); end > 0 { // a filter's log, such as dns_red
			path = path[:end]
		}
		return NameLogs[path]
	case has(NameQuery):
		return conn.DNS
	case has(NameServer):
		return conn.TLS
	case has(NameHost) && has(NameSource): // in other logs, host is an address and stands alone
		return conn.HTTP
	}
	return 0
}

// A NameReader turns rows into names, which it adds to the Cells of a chunk.
type NameReader struct {
	cursor Cursor
	places [NameWidth]int
	// fault is that of the row under way.
	fault format.Fault
	// answers is shared out among the names, to spare each an allocation.
	answers []netip.Addr
}

// NewNameReader reads the rows of g. Column returns the place of one of the NameColumns, or -1.
func NewNameReader(g *format.Cells, column func(name string) int) *NameReader {
	r := &NameReader{cursor: Cursor{g: g, words: make([]*wordList, g.Width)}}
	for k, name := range NameColumns {
		r.places[k] = column(name)
	}
	r.cursor.fault = func(_, j int, err error, _ bool) {
		r.fault = format.Fault{Column: NameColumns[slices.Index(r.places[:], j)], Err: err}
	}
	return r
}

// Add appends a row's name to out, after the records that out has, and reports whether
// there was one. A row that cannot be read becomes a fault of out.
func (r *NameReader) Add(out *format.Cells, row int, carrier conn.Carrier) bool {
	c, at := &r.cursor, &r.places
	c.row, r.fault.Err = row, nil
	n := conn.Name{Carrier: carrier, Protocol: "tcp"}
	switch carrier {
	case conn.DNS:
		n.Host, n.Protocol, n.Type = HostName(r.text(NameQuery)), "udp", c.word(at[NameType], strings.ToUpper)
		n.Answers, n.Nonexistent = r.addresses(r.text(NameAnswers)), string(r.text(NameCode)) == "NXDOMAIN"
	case conn.TLS:
		n.Host = HostName(WithoutPort(r.text(NameServer)))
	case conn.HTTP:
		host := r.text(NameHost)
		if len(host) == 0 && string(r.text(NameMethod)) == "CONNECT" {
			host = r.text(NameURI)
		}
		n.Host = HostName(WithoutPort(host))
	}
	if n.Host == "" {
		return false
	}
	n.Time, n.Source, n.Destination = c.time(at[NameTime]), r.end(NameSource, NameSourcePort), r.end(NameDestination, NamePort)
	n.Protocol, n.Sensor = cmp.Or(c.word(at[NameProtocol], conn.ParseProtocol), n.Protocol), c.word(at[NameSensor], strings.ToLower)
	r.fault.Position = out.NextPosition(c.g.Rows[row].Line)
	if n.Before = r.fault.Record; r.fault.Err != nil {
		out.Faults = append(out.Faults, r.fault)
		return false
	}
	out.Names = append(out.Names, n)
	return true
}

func (r *NameReader) text(column int) []byte {
	text := bytes.TrimSpace(r.cursor.raw(r.places[column]))
	if string(text) == "-" || string(text) == "(empty)" {
		return nil
	}
	return text
}

func (r *NameReader) end(address, port int) netip.AddrPort {
	if len(r.text(address)) == 0 {
		return netip.AddrPort{}
	}
	return r.cursor.end(r.places[address], r.places[port])
}

// addresses returns those in a list of answers, which has names and texts too.
func (r *NameReader) addresses(list []byte) []netip.Addr {
	const block = 256
	if len(list) > 0 && cap(r.answers) == 0 {
		r.answers = make([]netip.Addr, 0, min(block, 4*len(r.cursor.g.Rows)))
	}
	found := r.answers
	for answer := range bytes.SplitSeq(list, []byte{','}) {
		if address, ok := parseIPv4(answer); ok {
			found = append(found, address)
		} else if bytes.IndexByte(answer, ':') >= 0 {
			if address, err := netip.ParseAddr(string(answer)); err == nil {
				found = append(found, address.Unmap().WithZone(""))
			}
		}
	}
	if len(found) == 0 {
		return nil
	}
	r.answers = found[len(found):]
	return slices.Clip(found)
}

// maxHost bounds the bytes of a name. DNS allows 255, which may each take four when escaped.
const maxHost = 1024

// HostName returns a name as [conn.Name] has it. Bytes that are not printable ASCII
// become \xNN, as in Zeek's logs.
func HostName(name []byte) string {
	name = bytes.TrimSuffix(name, []byte{'.'})
	var memory [256]byte
	host := memory[:0]
	for _, c := range name[max(len(name)-maxHost, 0):] {
		switch {
		case c < ' ' || c > '~':
			host = fmt.Appendf(host, `\x%02x`, c)
		case c >= 'A' && c <= 'Z':
			host = append(host, c+'a'-'A')
		default:
			host = append(host, c)
		}
	}
	return string(host)
}

// WithoutPort returns the host of an authority such as example.com:8080 or [::1]:80.
func WithoutPort(authority []byte) []byte {
	if rest, ok := bytes.CutPrefix(authority, []byte{'['}); ok {
		host, _, _ := bytes.Cut(rest, []byte{']'})
		return host
	}
	if host, port, _ := bytes.Cut(authority, []byte{':'}); bytes.IndexByte(port, ':') < 0 {
		return host
	}
	return authority
}
