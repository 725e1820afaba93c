// Package capture turns packets into the connections that Zeek would log for them.
//
// A [Table] follows connections in bounded memory, by the packets' own clock. A [Log]
// runs pcap and pcapng files through one, and reads as a conn.log.
package capture

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/input/zeeklog"
)

// DefaultLimit is how many connections a table keeps open.
const DefaultLimit = 400_000

const never = math.MaxInt64

// A Frame is a packet as it was captured.
type Frame struct {
	Time time.Time
	Link layers.LinkType
	Data []byte
	// Length is that on the wire, if the snap length cut Data short.
	Length int
}

// Counts says what a table has met.
type Counts struct {
	Packets, Connections int
	// Evicted connections were ended early, to make room.
	Evicted int
	// Malformed packets have IP or transport headers that are invalid or cut off.
	Malformed int
	// Incomplete counts the datagrams of which a fragment never came.
	Incomplete int
	// UnknownLink counts the packets of unsupported link types, of which Link was the last.
	UnknownLink int
	Link        layers.LinkType
}

// Warnings says in sentences what was lost.
func (c Counts) Warnings() (warnings []string) {
	add := func(n int, verb, noun, why string) {
		if n > 0 {
			warnings = append(warnings, verb+" "+text.Count(n, noun)+" "+why)
		}
	}
	add(c.Evicted, "evicted", "connection", "from the full flow table: each is logged as it stood, and any later packets count as a new one")
	add(c.Malformed, "left out", "packet", "with malformed or cut-off headers")
	add(c.Incomplete, "left out", "IP datagram", "with missing fragments")
	add(c.UnknownLink, "left out", "packet", fmt.Sprintf("of an unsupported link type (%d)", c.Link))
	return warnings
}

// A Table follows connections, and reports each as it ends. It is for one goroutine.
type Table struct {
	limit     int
	emit      func(*zeeklog.Entry)
	entry     zeeklog.Entry
	flows     store
	fragments reassembler
	// announced has the times at which FTP sessions named the ends of their data connections.
	announced map[end]int64
	now       int64
	counts    Counts
	// emitName is nil unless names are asked for. queries and buffered count what all flows hold for them.
	emitName          func(conn.Name)
	queries, buffered int
}

// NewTable returns a table of at most limit connections, or DefaultLimit for 0. When it
// is full, the one nearest its time-out is evicted. Emit must copy an entry to keep it.
func NewTable(limit int, emit func(*zeeklog.Entry)) *Table {
	limit = cmp.Or(max(limit, 0), DefaultLimit)
	return &Table{limit: limit, emit: emit, flows: newStore(limit), announced: map[end]int64{}}
}

// Add advances to a frame's time and takes it in. It does not keep the data.
func (t *Table) Add(frame Frame) {
	t.counts.Packets++
	t.Advance(frame.Time)
	etherType, rest, known := unframe(frame.Link, frame.Data)
	if !known {
		t.counts.UnknownLink++
		t.counts.Link = frame.Link
	}
	inner, uncaptured := untag(etherType, rest), max(frame.Length-len(frame.Data), 0)
	for depth := 0; len(inner) > 0 && depth <= maxDepth; depth++ {
		inner = t.addIP(inner, uncaptured)
	}
}

// Advance ends the connections that have timed out by now. A live feed calls it
// while its link is quiet.
func (t *Table) Advance(now time.Time) {
	// A packet without a time, or with one that leaves no room for a time-out, gets the last.
	if seconds := now.Unix(); seconds >= 0 && seconds < 1<<33 {
		t.now = now.UnixNano()
	}
	for f := t.firstDue(t.now); f != nil; f = t.firstDue(t.now) {
		t.end(f)
	}
}

// Flush ends every connection, the oldest first. The table can be used again.
func (t *Table) Flush() {
	t.beginFlush()
	for len(t.flows.timers) > 0 {
		t.endNext()
	}
}

// Counts says what the table has met so far.
func (t *Table) Counts() Counts {
	counts := t.counts
	counts.Incomplete = t.fragments.lost
	return counts
}

// beginFlush gives up all that is awaited, and queues the flows by their start for endNext.
func (t *Table) beginFlush() {
	t.fragments.turn(t.now)
	t.fragments.turn(t.now)
	clear(t.announced)
	timers := t.flows.timers
	for i := range timers {
		timers[i].due = t.flows.at(timers[i].place).start
	}
	slices.SortFunc(timers, func(a, b timer) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.place, b.place)) })
	for i, sorted := range timers {
		t.flows.put(i, timer{int64(i), sorted.place})
	}
}

// endNext ends the first flow in the queue, if there is one.
func (t *Table) endNext() bool {
	if len(t.flows.timers) == 0 {
		return false
	}
	t.end(t.flows.at(t.flows.timers[0].place))
	return true
}

// firstDue returns the flow that times out first, if it does by the given time.
// Timers are put off only here, as doing so for every packet would be slow.
func (t *Table) firstDue(by int64) *flow {
	for len(t.flows.timers) > 0 && t.flows.timers[0].due <= by {
		f := t.flows.at(t.flows.timers[0].place)
		due := f.deadline()
		if due <= f.due {
			return f
		}
		t.flows.schedule(f, due)
	}
	return nil
}

// addIP takes in an IP packet, and returns any that is tunnelled in it.
func (t *Table) addIP(b []byte, uncaptured int) (inner []byte) {
	var p packet
	valid := p.decodeIP(b, uncaptured)
	if valid && p.isFragment() {
		if !t.fragments.join(&p, t.now) {
			return nil
		}
		valid = p.decodeExtensions(b[0]>>4 == 6) && !p.isFragment()
	}
	switch {
	case !valid:
	case p.protocol == ipInIP, p.protocol == ipv6InIP:
		return p.data
	case p.protocol == gre:
		return insideGRE(p.data)
	case p.protocol == noNextHeader:
		return nil
	case p.decodeTransport():
		return t.follow(&p)
	}
	t.counts.Malformed++
	return nil
}

// follow adds a packet to its connection, and returns any that is tunnelled in it.
func (t *Table) follow(p *packet) (inner []byte) {
	k, sender := keyOf(p)
	f := t.flows.find(&k)
	if f != nil && p.protocol == tcp && f.isReopenedBy(p) {
		t.end(f)
		f = nil
	}
	if f == nil {
		f = t.begin(&k, sender, p)
	}
	if p.protocol == tcp {
		f.addSegment(p, sender, t.now)
		t.inspectStream(f, p, sender)
	} else {
		inner = f.addDatagram(p, sender, t.now)
	}
	if t.emitName != nil {
		t.findNames(f, p, sender)
	}
	if due := f.deadline(); due < f.due {
		t.flows.schedule(f, due)
	}
	return inner
}

func (t *Table) begin(k *key, sender uint8, p *packet) *flow {
	if len(t.flows.timers) >= t.limit {
		t.counts.Evicted++
		t.end(t.firstDue(never))
	}
	f := t.flows.insert(k)
	f.start, f.last, f.originator = t.now, t.now, sender
	if isReply(p) {
		f.flip()
	}
	if p.protocol == tcp && t.wasAnnounced(p.to) {
		f.service, f.inspected = "ftp-data", maxInspected
	}
	return f
}

func (t *Table) end(f *flow) {
	if f.names != nil {
		t.endNames(f)
	}
	t.counts.Connections++
	f.describe(&t.entry, t.counts.Connections)
	t.flows.remove(f)
	t.emit(&t.entry)
}
