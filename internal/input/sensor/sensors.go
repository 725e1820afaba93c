// Package sensor reads the rows of Zeek, Suricata and Argus as connections, whatever
// format their logs are in.
package sensor

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/layout"
	"github.com/swapcon/swapcon/table"
)

// A Sensor describes one program's log of connections, in whatever format.
type Sensor struct {
	// Layout.Features are the columns by which the log is known.
	layout.Layout
	// Time is the column of the connection's start, and IDs are those that find it again.
	Time string
	IDs  []string
	// LacksFeatures are the features of package conn that the log cannot give.
	LacksFeatures []string
	// ByteCounts completes "its byte counts are ...".
	ByteCounts string
	// Skips returns the test for a row that is no connection, or nil if these columns can have none.
	Skips func(column func(name string) int) func(g *format.Cells, row int) bool
	// Bind returns the reader of a row, given the places of the columns.
	Bind func(column func(name string) int) Reader
}

// Known are tried in order.
var Known = []*Sensor{Zeek, Suricata, Argus}

// OfKind returns the sensor whose records are of a kind, or nil.
func OfKind(kind string) *Sensor {
	for _, s := range Known {
		if s.Kind == kind {
			return s
		}
	}
	return nil
}

// Recognise returns the sensor whose log has these columns, or nil.
func Recognise(names []string) *Sensor {
	index := format.NewIndex(names)
	for _, s := range Known {
		if len(index.Lacks(s.Features)) == 0 {
			return s
		}
	}
	return nil
}

// Columns returns every column that the sensor reads.
func (s *Sensor) Columns() []string {
	names := []string{s.Time}
	s.Bind(func(name string) int {
		names = append(names, name)
		return -1
	})
	return names
}

// Zeek is its conn.log.
var Zeek = &Sensor{
	Layout:        layout.Layout{Name: "Zeek conn.log", Kind: "zeek", Features: strings.Fields("ts id.orig_h id.resp_h id.resp_p proto conn_state")},
	Time:          "ts",
	IDs:           strings.Fields("uid id.orig_h id.orig_p id.resp_h id.resp_p proto community_id"),
	LacksFeatures: []string{"pkts"},
	ByteCounts:    "those of payloads and of IP packets",
	Skips: func(column func(string) int) func(*format.Cells, int) bool {
		if column("_path") < 0 {
			return nil
		}
		return cellTest(column("conn_state"), cell.IsMissing)
	},
	Bind: func(column func(string) int) Reader {
		ends := bindEnds(column, "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto")
		service, state, duration := column("service"), column("conn_state"), column("duration")
		sent := [...]int{column("orig_bytes"), column("orig_ip_bytes"), column("orig_pkts")}
		received := [...]int{column("resp_bytes"), column("resp_ip_bytes"), column("resp_pkts")}
		localSource, localDestination := column("local_orig"), column("local_resp")
		number, system := column("ip_proto"), column("_system_name")
		return func(c *Cursor, r *conn.Record) {
			if ends(c, r); r.Protocol == "unknown_transport" && number >= 0 {
				r.Protocol = cmp.Or(c.word(number, conn.ParseProtocol), r.Protocol)
			}
			r.Service, r.State, r.Sensor = c.word(service, serviceName), c.word(state, strings.ToUpper), c.word(system, strings.ToLower)
			r.Duration, r.SourceSide, r.DestinationSide = c.seconds(duration), side(c.raw(localSource)), side(c.raw(localDestination))
			r.Sent = conn.Traffic{Bytes: c.count(sent[0]), IPBytes: c.count(sent[1]), Packets: c.count(sent[2])}
			r.Received = conn.Traffic{Bytes: c.count(received[0]), IPBytes: c.count(received[1]), Packets: c.count(received[2])}
		}
	},
}

// side reads local_orig or local_resp.
func side(mark []byte) conn.Side {
	switch string(mark) {
	case "T", "true", "True", "TRUE":
		return conn.Inside
	case "F", "false", "False", "FALSE":
		return conn.Outside
	}
	return conn.Unmarked
}

// serviceName sorts a list of services, whose order Zeek does not keep the same,
// and drops those that the sensor tried and ruled out.
func serviceName(list string) string {
	names := slices.DeleteFunc(strings.Split(strings.ToLower(list), ","), func(name string) bool {
		return name == "" || name[0] == '-' || name == "(empty)" || name == "failed" || name == "unknown"
	})
	slices.Sort(names)
	return strings.Join(names, ",")
}

// Suricata is the flow events of its EVE log.
var Suricata = &Sensor{
	Layout:        layout.Layout{Name: "Suricata EVE", Kind: "suricata", Features: strings.Fields("src_ip dest_ip proto flow.start flow.pkts_toserver flow.bytes_toserver")},
	Time:          "flow.start",
	IDs:           strings.Fields("flow_id src_ip src_port dest_ip dest_port proto community_id"),
	LacksFeatures: []string{"orig_bytes", "resp_bytes", "pkts"},
	ByteCounts:    "those of whole frames",
	Skips: func(column func(string) int) func(*format.Cells, int) bool {
		return cellTest(column("event_type"), func(kind []byte) bool { return !cell.IsMissing(kind) && !strings.EqualFold(string(kind), "flow") })
	},
	Bind: func(column func(string) int) Reader {
		ends := bindEnds(column, "src_ip", "src_port", "dest_ip", "dest_port", "proto")
		service, end, alerted, host := column("app_proto"), column("flow.end"), column("flow.alerted"), column("host")
		sent := [...]int{column("flow.bytes_toserver"), column("flow.pkts_toserver"), column("tcp.tcp_flags_ts")}
		received := [...]int{column("flow.bytes_toclient"), column("flow.pkts_toclient"), column("tcp.tcp_flags_tc")}
		icmpType, icmpCode := column("icmp_type"), column("icmp_code")
		return func(c *Cursor, r *conn.Record) {
			if ends(c, r); r.Protocol == "icmp" {
				setICMP(r, c.port(icmpType), c.port(icmpCode))
			}
			r.Service, r.Sensor, r.Alerted = c.word(service, serviceName), c.word(host, strings.ToLower), c.word(alerted, strings.ToLower) == "true"
			if last := c.time(end); last >= r.Time && r.Time != table.NoTime {
				r.Duration = float64(last-r.Time) / 1e9
			}
			r.Sent, r.Received = ofFrames(c.count(sent[0]), c.count(sent[1])), ofFrames(c.count(received[0]), c.count(received[1]))
			setState(r, c.hexFlags(sent[2]), c.hexFlags(received[2]), r.Received.Packets > 0)
		}
	},
}

// Argus is what ra prints, as in CTU-13.
var Argus = &Sensor{
	Layout:        layout.Layout{Name: "Argus binetflow", Kind: "argus", Features: strings.Fields("StartTime Dur Proto SrcAddr DstAddr Dport State TotPkts TotBytes")},
	Time:          "StartTime",
	IDs:           strings.Fields("SrcAddr Sport DstAddr Dport Proto"),
	LacksFeatures: []string{"service", "orig_bytes", "resp_bytes"},
	ByteCounts:    "those of whole frames, in records that are cut at intervals",
	// A management record reports on Argus itself.
	Skips: func(column func(string) int) func(*format.Cells, int) bool {
		return cellTest(column("Proto"), func(protocol []byte) bool { return string(protocol) == "man" })
	},
	Bind: func(column func(string) int) Reader {
		source, sourcePort, destination, port := column("SrcAddr"), column("Sport"), column("DstAddr"), column("Dport")
		protocol, state, duration := column("Proto"), column("State"), column("Dur")
		packets, bytes, sentPackets, sentBytes := column("TotPkts"), column("TotBytes"), column("SrcPkts"), column("SrcBytes")
		return func(c *Cursor, r *conn.Record) {
			// Argus logs ARP and LLC too, which have no IP addresses or ports.
			r.Protocol = c.word(protocol, argusProtocol)
			c.lenient, c.namesPorts = r.Protocol != "tcp" && r.Protocol != "udp", true
			r.Source, r.Destination = c.end(source, sourcePort), c.end(destination, port)
			c.lenient = false
			if r.Protocol == "icmp" {
				setICMP(r, r.Source.Port()&0xff, r.Source.Port()>>8)
			}
			r.Duration, r.Packets = c.seconds(duration), c.count(packets)
			r.Sent = ofFrames(c.count(sentBytes), c.count(sentPackets))
			r.Received = ofFrames(remainder(c.count(bytes), r.Sent.FrameBytes), remainder(r.Packets, r.Sent.Packets))
			flags := c.word(state, strings.ToUpper)
			sent, received, split := strings.Cut(flags, "_")
			answered := r.Received.FrameBytes > 0 || sentBytes < 0 && (flags == "CON" || flags == "ACC")
			if setState(r, letterFlags(sent), letterFlags(received), answered); r.Protocol == "tcp" && !split {
				r.State = argusStates[flags]
			}
		}
	},
}

func cellTest(j int, test func([]byte) bool) func(*format.Cells, int) bool {
	if j < 0 {
		return nil
	}
	return func(g *format.Cells, row int) bool { return test(g.Cell(row, j)) }
}

// argusStates are for TCP, when Argus was not asked for the flags of each direction.
var argusStates = map[string]string{"REQ": "S0", "INT": "S0", "ACC": "S1", "CON": "S1", "EST": "S1", "FIN": "SF", "CLO": "SF", "RST": "RSTR"}

// argusProtocol undoes Argus's habit of naming what UDP carries.
func argusProtocol(name string) string {
	if name = conn.ParseProtocol(name); name == "rtp" || name == "rtcp" || name == "udt" {
		return "udp"
	}
	return name
}

// ofFrames returns the traffic of a sensor that counts whole frames, taken to be Ethernet's.
func ofFrames(bytes, packets float64) conn.Traffic {
	const ethernetHeader = 14
	t := conn.Traffic{Bytes: conn.Unset, IPBytes: conn.Unset, FrameBytes: bytes, Packets: packets}
	if bytes == 0 || bytes > 0 && packets >= 0 {
		t.IPBytes = max(bytes-ethernetHeader*max(packets, 0), 0)
	}
	return t
}

func remainder(total, part float64) float64 {
	if part < 0 || total < part {
		return conn.Unset
	}
	return total - part
}

func letterFlags(letters string) (flags conn.Flags) {
	for _, letter := range letters {
		if bit := strings.IndexRune("FSRPA", letter); bit >= 0 {
			flags |= 1 << bit
		}
	}
	return flags
}

// setState gives a connection the state that Zeek would.
func setState(r *conn.Record, sent, received conn.Flags, answered bool) {
	switch {
	case r.Protocol == "tcp":
		r.State = conn.StateOf(sent, received)
	case r.Protocol != "udp":
		r.State = "OTH"
	case answered:
		r.State = "SF"
	default:
		r.State = "S0"
	}
}

func setICMP(r *conn.Record, kind, code uint16) {
	port, _ := conn.ICMPPort(kind, code, r.Source.Addr().Is6())
	r.Source, r.Destination = netip.AddrPortFrom(r.Source.Addr(), kind), netip.AddrPortFrom(r.Destination.Addr(), port)
}

func bindEnds(column func(string) int, source, sourcePort, destination, port, protocol string) Reader {
	places := [...]int{column(source), column(sourcePort), column(destination), column(port), column(protocol)}
	return func(c *Cursor, r *conn.Record) {
		r.Source, r.Destination = c.end(places[0], places[1]), c.end(places[2], places[3])
		r.Protocol = c.word(places[4], conn.ParseProtocol)
	}
}
