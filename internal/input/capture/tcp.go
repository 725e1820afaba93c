package capture

// TCP's flags.
const (
	flagFIN = 0x01
	flagSYN = 0x02
	flagRST = 0x04
	flagACK = 0x10
)

// A state is that of one side of a TCP connection.
type state uint8

const (
	inactive state = iota
	synSent
	synAckSent
	// partial is a side that was first seen in mid-stream.
	partial
	established
	closed
	reset
)

// The kinds of packet in a history. The first three are also indexes of side.controls.
const (
	notedSYN = 1 << iota
	notedFIN
	notedRST
	notedData
	notedACK
	notedInconsistent
	notedMixed
)

// Indexes of side.repeats.
const (
	gaps = iota
	retransmissions
	zeroWindows
)

const (
	// maxJump is how far a SYN or RST may move the sequence number and be believed.
	maxJump = 1 << 20
	// maxHoles bounds the holes that are remembered in a stream.
	maxHoles = 8
	// maxUnacknowledged bytes beyond a hole show that only one direction is captured.
	maxUnacknowledged = 16 << 10
)

func (p *packet) has(flags uint8) bool { return p.flags&flags != 0 }

// extent returns how many sequence numbers a segment takes. The text in a RST takes none.
func (p *packet) extent() (n int64) {
	if !p.has(flagRST) {
		n = int64(p.length)
	}
	return n + int64(p.flags&flagFIN) + int64(p.flags&flagSYN>>1)
}

func (s *side) isOpening() bool      { return s.state == synSent || s.state == synAckSent }
func (s *side) neverOpened() bool    { return s.state == inactive || s.state == partial }
func (s *side) wasEstablished() bool { return s.state == established || s.state == closed }

func (s *side) become(next state) {
	if next != s.state {
		s.previous, s.state = s.state, next
	}
}

// number starts the side's count of sequence numbers.
func (s *side) number(initial uint32, sent int64) {
	s.initial, s.sent, s.acked, s.delivered, s.ahead = initial, sent, 0, 1, nil
}

// unwrap returns the count for a sequence number that lies nearest to another count.
func (s *side) unwrap(seq uint32, near int64) int64 {
	return near + int64(int32(seq-s.initial-uint32(near)))
}

// size returns the payload bytes by sequence numbers, so that retransmissions do
// not count and lost packets do.
func (s *side) size(peer *side) int64 {
	if s.previous == synSent && s.state == reset && peer.state == inactive && s.acked > 1 {
		return 0 // the numbers are those of an older, half-open connection
	}
	size := max(s.sent, s.acked) - 1
	if s.fin != 0 {
		size--
	}
	return max(size, 0)
}

// isReopenedBy says whether a segment starts a new connection between the same ports.
func (f *flow) isReopenedBy(p *packet) bool {
	if !p.has(flagSYN) {
		return false
	}
	o, r := f.roles()
	switch {
	case p.has(flagACK):
		return o.state == inactive && (o.done || r.done || p.seq != r.initial)
	case o.done || r.done:
		return true
	}
	overtaken := o.state == synAckSent && r.state == inactive && p.seq == r.initial
	return p.seq != o.initial && !overtaken
}

// addSegment takes in a TCP packet.
func (f *flow) addSegment(p *packet, sender uint8, now int64) {
	s, peer := &f.sides[sender], &f.sides[1-sender]
	s.packets++
	s.ipBytes += uint64(p.size)
	if !s.done || !peer.done {
		f.last = max(f.last, now)
	}
	s.synchronise(p)
	at := s.unwrap(p.seq, s.sent)
	f.noteSegment(p, sender, at)
	if p.has(flagFIN) {
		s.fin = at + p.extent()
	}
	var acked int64
	if p.has(flagACK) {
		acked = peer.acknowledge(p)
	}
	if resent := s.advance(p, at); resent {
		f.noteRepeat('T', retransmissions, sender)
	}
	f.transition(p, sender, now)
	if acked > peer.delivered {
		f.skipGaps(1-sender, acked)
	}
	if p.length > 0 && p.whole && !p.has(flagRST) {
		from := at + int64(p.flags&flagSYN>>1)
		s.deliver(span{from, from + int64(p.length)})
	}
	f.close(peer, s)
	f.close(s, peer)
}

// synchronise takes the initial sequence number from a side's first segment or a new SYN.
func (s *side) synchronise(p *packet) {
	switch {
	case !p.has(flagSYN):
		if s.state == inactive {
			s.number(p.seq-1, 1) // as if a SYN had come just before
		}
	case s.state == closed, s.state == reset && s.previous != inactive, s.isOpening() && p.seq == s.initial:
	default:
		s.number(p.seq, p.extent())
	}
}

// acknowledge takes in the peer's acknowledgement of this side, and returns its count.
func (s *side) acknowledge(p *packet) int64 {
	if s.state == inactive {
		s.number(p.ack-1, 0)
		return 1
	}
	acked := s.unwrap(p.ack, s.acked)
	if broken := p.ack == 0 && acked-s.acked > maxJump; !broken && !p.has(flagRST) {
		s.acked = max(s.acked, acked)
	}
	return acked
}

// advance moves the highest sequence number past a segment, or finds it a retransmission.
func (s *side) advance(p *packet, at int64) (resent bool) {
	switch step := at + p.extent() - s.sent; {
	case p.has(flagSYN|flagRST) && max(step, -step) > maxJump:
	case p.has(flagFIN) && s.sent == 1:
		s.sent += int64(uint32(step)) // of a long transfer, only SYN and FIN may have been captured
	case s.state == reset:
	case step > 0:
		s.sent += step
	default:
		return p.length > 0
	}
	return false
}

func (f *flow) noteSegment(p *packet, sender uint8, at int64) {
	s := &f.sides[sender]
	control := func(letter byte, kind uint8, at int64) {
		if !f.noteOnce(letter, 1<<kind, sender) && s.controls[kind] != uint32(at) {
			f.note(letter, sender)
		}
		s.controls[kind] = uint32(at)
	}
	switch flags := p.flags & (flagSYN | flagFIN | flagRST); {
	case flags == 0 && p.length > 0:
		f.noteOnce('D', notedData, sender)
	case flags == 0 && p.has(flagACK):
		f.noteOnce('A', notedACK, sender)
	case flags == 0:
	case flags == flagSYN && p.has(flagACK):
		control('H', 0, at)
	case flags == flagSYN:
		control('S', 0, at)
	case flags == flagFIN:
		control('F', 1, at+int64(p.length))
	case flags == flagRST:
		control('R', 2, at)
	case p.has(flagFIN) && p.has(flagRST):
		f.noteOnce('I', notedInconsistent, sender)
	default:
		f.noteOnce('Q', notedMixed, sender)
	}
	if p.window == 0 && !p.has(flagRST) && f.sides[1-sender].state != closed && s.state != reset {
		f.noteRepeat('W', zeroWindows, sender)
	}
}

// noteRepeat adds a letter the first, tenth, hundredth... time that something happens.
func (f *flow) noteRepeat(letter byte, kind int, sender uint8) {
	count := &f.sides[sender].repeats[kind]
	*count++
	n := *count
	for n >= 10 && n%10 == 0 {
		n /= 10
	}
	if n == 1 {
		f.note(letter, sender)
	}
}

// transition moves the sender, and at times its peer, to the next state.
func (f *flow) transition(p *packet, sender uint8, now int64) {
	s, peer := &f.sides[sender], &f.sides[1-sender]
	switch {
	case s.state == reset:
		return
	case s.state == closed:
		if p.has(flagRST) && peer.state != closed {
			s.become(reset)
		}
		return
	case s.state == inactive:
		f.open(p, sender, now)
	case s.state == partial && peer.state == inactive && p.flags&(flagSYN|flagACK) == flagSYN:
		s.become(synSent)
		f.attempted = now
	}
	switch {
	case p.has(flagRST):
		s.become(reset)
		s.closing = true
	case p.has(flagFIN):
		if peer.state == reset && peer.previous == closed && s.state != inactive && !s.isOpening() {
			peer.become(closed) // its RST only cut an orderly close short
		}
		s.become(closed)
		s.closing = true
	}
}

// open takes in the first segment of a side.
func (f *flow) open(p *packet, sender uint8, now int64) {
	s, peer, fromOriginator := &f.sides[sender], &f.sides[1-sender], sender == f.originator
	switch {
	case p.has(flagSYN) && fromOriginator:
		if f.attempted = now; p.has(flagACK) {
			s.become(synAckSent)
		} else {
			s.become(synSent)
		}
	case p.has(flagSYN):
		overtaken := !p.has(flagACK) && peer.state == synAckSent
		if overtaken {
			f.flip()
		}
		if overtaken || peer.state == synSent {
			peer.become(established)
		}
		s.become(established)
		f.interactive = f.interactive || peer.state != partial && isInteractivePort(f.responder().port)
	case p.has(flagFIN | flagRST):
	case !fromOriginator && p.length == 0 && peer.state == synSent: // some stacks acknowledge a SYN before they answer it
	case p.has(flagACK) && peer.state == established: // only the SYN was missed
		s.become(established)
	default:
		s.become(partial)
	}
}

// deliver records payload that was captured.
func (s *side) deliver(data span) {
	if data.from > s.delivered {
		s.ahead.add(data, maxHoles)
		return
	}
	s.delivered = max(s.delivered, data.to)
	for len(s.ahead) > 0 && s.ahead[0].from <= s.delivered {
		s.delivered, s.ahead = max(s.delivered, s.ahead[0].to), s.ahead[1:]
	}
}

// skipGaps gives up on the payload that was acknowledged but not captured.
func (f *flow) skipGaps(sender uint8, acked int64) {
	s := &f.sides[sender]
	if s.fin != 0 {
		acked = min(acked, s.fin-1)
	}
	for s.delivered < acked {
		gap := span{s.delivered, acked}
		if len(s.ahead) > 0 {
			gap.to = min(acked, s.ahead[0].from)
		}
		if f.sides[0].wasEstablished() && f.sides[1].wasEstablished() {
			f.missed += uint64(gap.to - gap.from)
			f.noteRepeat('G', gaps, sender)
		}
		s.deliver(gap)
	}
}

// awaitsData says whether a hole in either stream may still be filled.
func (s *side) awaitsData(peer *side) bool {
	if len(s.ahead) > 0 && s.acked <= 1 && s.sent-s.ahead[0].from > maxUnacknowledged {
		return false
	}
	return s.delivered < s.sent-1 || s.state != reset && len(peer.ahead) > 0
}

// close finishes a side that has sent a FIN or RST, once no data is awaited.
func (f *flow) close(s, peer *side) {
	if !s.closing || s.done || s.awaitsData(peer) {
		return
	}
	if s.done = true; s.state == reset || peer.done || peer.state == inactive {
		f.finished, f.closed = true, f.last
	} else {
		f.halfClosed = f.last
	}
}
