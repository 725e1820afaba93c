package traffic

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/table"
)

// Host returns the totals of an address, and up to limit conversations each way, those
// with most bytes first. The totals take in the flows of a scan or flood that are not listed.
func (s *Sample) Host(addr netip.Addr, limit int) Host {
	s.mu.Lock()
	defer s.mu.Unlock()
	result, h := Host{Name: s.names.Get(addr)}, s.hosts[addr]
	if h == nil {
		return result
	}
	total := conversation{First: table.NoTime, Last: table.NoTime}
	for side, list := range h.lists {
		for _, c := range list {
			if c.Flows == 0 || side == to && c.hosts[from] == h {
				continue
			}
			bytes := [2]int64{c.Sent, c.Received}
			total.Flows, total.Alerts, total.Last = total.Flows+c.Flows, total.Alerts+c.Alerts, max(total.Last, c.Last)
			total.Sent, total.Received = total.Sent+bytes[side], total.Received+bytes[1-side]
			if c.First != table.NoTime && (total.First == table.NoTime || c.First < total.First) {
				total.First = c.First
			}
		}
	}
	result.Counts = total.counts()
	describe := func(list []*conversation) (described []Conversation, all int) {
		list, all = largest(list, limit)
		for _, c := range list {
			described = append(described, s.describe(c))
		}
		return described, all
	}
	result.Outgoing, result.AllOutgoing = describe(h.lists[from])
	result.Incoming, result.AllIncoming = describe(h.lists[to])
	return result
}

// largest returns up to limit of those that have flows and are no overflow, and counts all of them.
func largest(list []*conversation, limit int) (top []*conversation, all int) {
	for _, c := range list {
		if c.Flows == 0 || c.isOverflow() {
			continue
		}
		if all++; len(top) < limit || limit > 0 && bySize(c, top[limit-1]) < 0 {
			at, _ := slices.BinarySearchFunc(top, c, bySize)
			top = slices.Insert(top[:min(len(top), limit-1)], at, c)
		}
	}
	return top, all
}

func bySize(a, b *conversation) int {
	return cmp.Or(cmp.Compare(b.Sent+b.Received, a.Sent+a.Received), b.Flows-a.Flows, cmp.Compare(a.key, b.key))
}

// under returns the conversations that a subject covers, and others that may hold more of
// its flows: overflows and, for a domain, the look-ups.
func (s *Sample) under(subject verdict.Subject) (found, partly []*conversation) {
	const dns = 53
	if c := s.byKey[subject.Key()]; c != nil && c.Flows > 0 {
		return []*conversation{c}, nil
	}
	side, ends := from, subject.Conversation
	if !ends.Source.IsValid() {
		side = to
	}
	var list []*conversation
	if h := s.hosts[addresses(ends)[side]]; h != nil {
		list = h.lists[side]
	} else if side == to && subject.Domain != "" {
		list = slices.Collect(maps.Values(s.byKey))
	}
	for _, c := range list {
		port, domain := c.Ends.Destination.Port(), ""
		if subject.Domain != "" && strings.HasSuffix(s.nameOf(c), subject.Domain) {
			domain = verdict.RegisteredDomain(s.nameOf(c))
		}
		switch {
		case c.Flows == 0:
		case !c.isOverflow() && subject.Covers(c.Ends, domain):
			found = append(found, c)
		case subject.Domain != "":
			if port == dns {
				partly = append(partly, c)
			}
		case c.isOverflow() && (c.Ends.Protocol == "" || subject.Any&verdict.AnyPort != 0 || port == ends.Destination.Port()):
			partly = append(partly, c)
		}
	}
	return found, partly
}

// Behaviour returns the encoded verdict.Behaviour of all flows under a subject, or nil if there are none.
func (s *Sample) Behaviour(subject string) []byte {
	parsed, err := verdict.ParseSubject(subject)
	if err != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found, partly := s.under(parsed)
	if found = append(found, partly...); len(found) == 0 {
		return nil
	}
	all := slices.Clone(found[0].Extents)
	for _, c := range found[1:] {
		for j, e := range c.Extents {
			all[j] = extent{Low: min(all[j].Low, e.Low), High: max(all[j].High, e.High), Levels: all[j].Levels | e.Levels}
		}
	}
	return encode(all, s.features.All)
}

// encode gives the Behaviour of some rows that span the extents. It leaves out a feature
// that may have any value.
func encode(extents []extent, schema table.Schema) []byte {
	var (
		spanning table.Table
		rows     int
	)
	for j, e := range extents {
		if e.High == absent || e.Levels&anyLevel != 0 {
			continue
		}
		var cells []float32
		if e.Low <= e.High {
			cells = append(cells, e.Low, e.High)
		}
		for code := range min(namedLevels, len(schema[j].Levels)) {
			if e.Levels&(1<<code) != 0 {
				cells = append(cells, float32(code))
			}
		}
		if e.Levels&missingLevel != 0 {
			cells = append(cells, table.Missing())
		}
		if cells != nil {
			spanning.Schema, spanning.Columns, rows = append(spanning.Schema, schema[j]), append(spanning.Columns, cells), max(rows, len(cells))
		}
	}
	for j, cells := range spanning.Columns {
		spanning.Columns[j] = append(cells, slices.Repeat(cells[:1], rows-len(cells))...)
	}
	var b verdict.Behaviour
	for i := range rows {
		b.Add(&spanning, i)
	}
	return b.Encode(spanning.Schema)
}

// Keep protects the conversations of an incident for about a month of traffic longer than others.
func (s *Sample) Keep(subjects []string) {
	s.protect(subjects, func(c *conversation) { c.Kept, c.Touched = true, s.recent.Clock })
}

// SetJudged protects the conversations of these subjects for good, and no longer those of earlier calls.
func (s *Sample) SetJudged(subjects []string) {
	judged := map[*conversation]bool{}
	s.protect(subjects, func(c *conversation) { c.Judged, judged[c] = true, true })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.byKey {
		c.Judged = c.Judged && judged[c]
	}
}

// protect marks the largest conversations of each subject. One that is not there yet is
// made, so that no quota keeps it out.
func (s *Sample) protect(subjects []string, mark func(*conversation)) {
	const most = 50
	for _, text := range subjects {
		subject, err := verdict.ParseSubject(text)
		if err != nil {
			continue
		}
		s.mu.Lock()
		found, _ := s.under(subject)
		if found, _ = largest(found, most); found == nil && subject.IsConversation() {
			c := s.byKey[subject.Key()]
			if c == nil {
				c = s.insert(&conversation{Ends: subject.Conversation})
			}
			found = append(found, c)
		}
		for _, c := range found {
			mark(c)
		}
		if s.size > s.limit {
			s.shrink()
		}
		s.mu.Unlock()
	}
}
