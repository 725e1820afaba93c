package capture

import (
	"encoding/binary"
	"hash/fnv"
	"strings"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/zeeklog"
)

// Zeek's default time-outs.
const (
	second = int64(time.Second)
	// closeDelay is how long an attempt waits for its answer, and a closed connection for stragglers.
	closeDelay      = 5 * second
	sessionTick     = 6 * second
	dnsTick         = 10 * second
	datagramIdle    = 60 * second
	streamIdle      = 300 * second
	interactiveIdle = 3600 * second
)

// A flow is an open connection.
type flow struct {
	key key
	// originator is an index into the key's ends, and into sides.
	originator uint8
	flipped    bool
	// place, next and due belong to the store.
	place, next int32
	due         int64

	start, last int64
	// attempted is the time of the originator's SYN, and halfClosed that of the first FIN.
	// closed is that from which a finished connection lingers.
	attempted, halfClosed, closed int64
	sides                         [2]side
	missed                        uint64

	names   *nameState
	service string
	history [28]byte
	letters uint8
	// inspected counts the packets whose payload was looked at.
	inspected uint8
	greeting  greeting
	// finished says that closed is set, and interactive that long pauses are usual.
	finished, interactive bool
}

// A side is what one end has sent.
type side struct {
	packets, ipBytes uint64
	// sent is the payload of datagrams. For TCP it is the highest sequence number, and like
	// acked, delivered and fin it counts from initial without wrapping.
	sent, acked, delivered, fin int64
	// ahead is what came beyond a hole after delivered.
	ahead   spans
	initial uint32
	// controls has the last sequence numbers of SYN, FIN and RST, and repeats the
	// counts of gaps, retransmissions and zero windows.
	controls, repeats [3]uint32
	// noted has a bit for each kind of packet that is in the history.
	noted           uint8
	state, previous state
	// closing says that a FIN or RST was sent, and done that no data is missing before it.
	closing, done bool
}

func (f *flow) roles() (originator, responder *side) {
	return &f.sides[f.originator], &f.sides[1-f.originator]
}

func (f *flow) responder() *end { return &f.key.ends[1-f.originator] }

// flip makes the responder the originator.
func (f *flow) flip() {
	f.originator = 1 - f.originator
	f.note('^', f.originator)
}

// note adds a letter to the history, in lower case for the responder.
func (f *flow) note(letter byte, sender uint8) {
	if sender != f.originator {
		letter += 'a' - 'A'
	}
	if int(f.letters) < len(f.history) {
		f.history[f.letters] = letter
		f.letters++
	}
}

// noteOnce adds a letter unless its side has it, and says whether it did.
func (f *flow) noteOnce(letter byte, bit, sender uint8) bool {
	s := &f.sides[sender]
	if s.noted&bit != 0 {
		return false
	}
	s.noted |= bit
	f.note(letter, sender)
	return true
}

// addDatagram takes in a packet that is not TCP, and returns any that is tunnelled in it.
func (f *flow) addDatagram(p *packet, sender uint8, now int64) (inner []byte) {
	f.last = max(f.last, now)
	if p.protocol == udp {
		f.noteOnce('D', notedData, sender)
		var tunnel string
		if tunnel, inner = insideUDP(f.responder().port, p.data); tunnel != "" {
			f.service = tunnel
		} else if f.service == "" && f.inspected < maxInspected {
			f.inspected++
			f.service = datagramService(f.responder().port, p.data)
		}
	}
	s := &f.sides[sender]
	s.packets++
	s.ipBytes += uint64(p.size)
	s.sent += int64(p.length)
	if p.protocol == udp && !f.flipped && f.hasWrongRoles(p, sender) {
		// Zeek swaps the ends here, but leaves what it has counted with the roles.
		f.flipped, f.sides[0], f.sides[1] = true, f.sides[1], f.sides[0]
		f.flip()
	}
	return inner
}

// deadline returns when the flow ends if no more packets come.
func (f *flow) deadline() int64 {
	if f.key.protocol != tcp {
		if f.key.protocol == udp && isDNSPort(f.responder().port) {
			return nextTick(f.start, dnsTick, f.last+dnsTick-second)
		}
		return f.last + datagramIdle
	}
	switch o, r := f.roles(); {
	case f.finished:
		return f.closed + closeDelay
	case o.isOpening() && r.state == inactive:
		return f.attempted + closeDelay
	case (o.done || r.done) && (o.state == reset || r.state == reset):
		quiet := f.last + closeDelay + 1
		return min(nextTick(f.start+closeDelay, sessionTick, quiet), nextTick(f.halfClosed, sessionTick, quiet))
	case f.interactive:
		return f.last + interactiveIdle
	}
	return f.last + streamIdle
}

// nextTick returns the first of origin + k × period that is not before a time.
func nextTick(origin, period, notBefore int64) int64 {
	return origin + (notBefore-origin+period-1)/period*period
}

// describe fills in the flow's line of the log, which is line number serial.
func (f *flow) describe(e *zeeklog.Entry, serial int) {
	o, r := f.roles()
	var memory [uidLength + len(f.history)]byte
	texts := string(append(f.appendUID(memory[:0], serial), f.history[:f.letters]...))
	*e = zeeklog.Entry{UID: texts[:uidLength], History: texts[uidLength:], Missed: f.missed, Record: conn.Record{
		Time:        f.start,
		Source:      f.key.ends[f.originator].addrPort(),
		Destination: f.responder().addrPort(),
		Protocol:    conn.ProtocolName(uint8(f.key.protocol)),
		Service:     f.service,
		State:       "OTH",
		Duration:    float64(f.last-f.start) / 1e9,
		Sent:        conn.Traffic{Bytes: float64(o.sent), IPBytes: float64(o.ipBytes), Packets: float64(o.packets)},
		Received:    conn.Traffic{Bytes: float64(r.sent), IPBytes: float64(r.ipBytes), Packets: float64(r.packets)},
		Packets:     float64(o.packets + r.packets),
	}}
	switch {
	case f.key.protocol == tcp:
		e.State, e.Sent.Bytes, e.Received.Bytes = streamState(o, r, e.History), float64(o.size(r)), float64(r.size(o))
	case f.key.protocol != udp:
	case r.packets == 0:
		e.State = "S0"
	case o.packets == 0:
		e.State = "SHR"
	default:
		e.State = "SF"
	}
	if f.last == f.start {
		e.Duration, e.Sent.Bytes, e.Received.Bytes = conn.Unset, conn.Unset, conn.Unset
	}
}

const uidLength = 12

// appendUID appends "C" and a hash in base 62, which the same packets always give.
func (f *flow) appendUID(b []byte, serial int) []byte {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var memory [52]byte
	facts := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(memory[:0], uint64(serial)), uint64(f.start))
	for i := range f.key.ends {
		facts = binary.LittleEndian.AppendUint16(append(facts, f.key.ends[i].address[:]...), f.key.ends[i].port)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(facts)
	b = append(b, 'C')
	for n, i := hash.Sum64(), 1; i < uidLength; n, i = n/62, i+1 {
		b = append(b, digits[n%62])
	}
	return b
}

// streamState returns Zeek's conn_state of a TCP connection.
func streamState(o, r *side, history string) string {
	switch {
	case r.state == reset && (o.isOpening() || o.state == reset && o.size(r) == 0 && r.size(o) == 0):
		return "REJ"
	case r.state == reset && o.neverOpened():
		return "RSTRH"
	case r.state == reset:
		return "RSTR"
	case o.state == reset && !r.neverOpened():
		return "RSTO"
	case o.state == reset && isAbandoned(history):
		return "RSTOS0"
	case o.state == reset:
		return "OTH"
	case o.state == closed && r.state == closed:
		return "SF"
	case o.state == closed && r.neverOpened():
		return "SH"
	case o.state == closed:
		return "S2"
	case r.state == closed && o.neverOpened():
		return "SHR"
	case r.state == closed:
		return "S3"
	case o.state == synSent && r.state == inactive:
		return "S0"
	case o.state == established && r.state == established:
		return "S1"
	}
	return "OTH"
}

// isAbandoned says whether the originator went from SYN to RST with no sign of an answer.
func isAbandoned(history string) bool {
	before, _, wasReset := strings.Cut(strings.TrimPrefix(history, "^"), "R")
	return wasReset && strings.HasPrefix(before, "S") && !strings.ContainsAny(before, "HAFGIQ")
}
