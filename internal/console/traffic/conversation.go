package traffic

import (
	"math/bits"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

// The most flows that an ordinary conversation keeps, and one that an incident or a verdict names.
const fewFlows, manyFlows = 12, 60

// A conversation is stored under its exported names. An overflow, which takes the flows
// for which a host had no quota left, has only that host's address, and keeps no flows.
type conversation struct {
	Flows, Alerts  int
	Sent, Received int64
	First, Last    int64
	// Touched is the recent sample's clock at the last flow.
	Touched      int
	Kept, Judged bool
	// What each flow touches comes first, to share a cache line.
	Service, Feed, Name string
	Ends                conn.Conversation
	// Extents has an element for each feature, once there is a flow.
	Extents []extent
	// Examples are a fair sample of the flows, and Cells has their features row by row.
	Examples []example
	Cells    wire.Packed[float32]

	key uint64
	// hosts are the source and the destination, and places its indexes in their lists.
	hosts  [2]*host
	places [2]int
}

// An extent holds the values that a feature took. For a number, a High that is absent means any.
type extent struct {
	_         struct{} `cbor:",toarray"`
	Low, High float32
	// Levels has a bit for each of the first categories, and the two below.
	Levels uint64
}

const (
	missingLevel = 1 << 62
	anyLevel     = 1 << 63
	namedLevels  = 62
)

type example struct {
	_    struct{} `cbor:",toarray"`
	Time int64
	Port uint16
	// UID is padded with zeros, and empty if it is too long.
	UID [22]byte
}

func (c *conversation) isOverflow() bool {
	return !c.Ends.Source.IsValid() || !c.Ends.Destination.Addr().IsValid()
}

const fixedBytes, extentBytes, exampleBytes, cellBytes = 480, 16, 32, 4

// size estimates the bytes that c takes, with its share of the maps and the hosts.
func (c *conversation) size() int {
	return fixedBytes + len(c.Name) + len(c.Service) + extentBytes*cap(c.Extents) + exampleBytes*cap(c.Examples) + cellBytes*cap(c.Cells)
}

func (s *Sample) addFlow(c *conversation, b *batch, i int) {
	r, t := &b.Connections[i], b.Time(i)
	if c.Flows++; c.Flows == 1 {
		c.Feed, c.First, c.Last, c.Extents = b.feed, t, t, make([]extent, len(b.columns))
		s.size += extentBytes * cap(c.Extents)
		for j := range c.Extents {
			c.Extents[j] = extent{Low: absent, High: -absent}
		}
	}
	if c.Flows <= fewFlows && c.Service == "" {
		c.Service, s.size = r.Service, s.size+len(r.Service)
	}
	if t != table.NoTime {
		if c.Last = max(c.Last, t); c.First == table.NoTime || t < c.First {
			c.First = t
		}
	}
	c.Sent, c.Received, c.Touched = c.Sent+payload(r.Sent), c.Received+payload(r.Received), s.recent.Clock
	// In a large network, only the flows that are drawn describe an ordinary conversation.
	drawn := below(c.Flows, s.rng.Uint64())
	if s.full && drawn >= fewFlows && !c.Kept && !c.Judged {
		return
	}
	before := c.size()
	extents, schema := c.Extents[:len(b.columns)], s.features.All[:len(b.columns)]
	for j, column := range b.columns {
		switch e, x := &extents[j], column[i]; {
		case table.IsMissing(x):
			e.Levels |= missingLevel
		case schema[j].Type == table.Number:
			if x < e.Low {
				e.Low = x
			}
			if x > e.High {
				e.High = x
			}
		case x >= 0 && x < namedLevels:
			e.Levels |= 1 << uint(x)
		default:
			e.Levels |= anyLevel
		}
	}
	if !c.isOverflow() {
		c.sample(b, i, drawn)
	}
	s.size += c.size() - before
}

// payload bounds a count, so that a nonsensical one cannot overflow the sums.
func payload(t conn.Traffic) int64 {
	const most = 1 << 44
	if !(t.Bytes > 0 && t.Bytes < most) {
		return 0
	}
	return int64(t.Bytes)
}

// sample is reservoir sampling, in which a conversation's room may grow.
func (c *conversation) sample(b *batch, i, drawn int) {
	room := fewFlows
	if c.Kept || c.Judged {
		room = manyFlows
	}
	at := len(c.Examples)
	switch {
	case drawn >= max(room, at):
		return
	case at >= room:
		at = drawn
	default:
		if at == cap(c.Examples) { // in few steps, since allocation is much of Add's cost
			const growth = 4
			rows := min(max(growth*at, 1), room)
			c.Examples, c.Cells = append(make([]example, 0, rows), c.Examples...), append(make([]float32, 0, rows*len(b.columns)), c.Cells...)
		}
		c.Examples = append(c.Examples, example{})
	}
	e := example{Time: b.Time(i), Port: b.Connections[i].Source.Port()}
	if b.uids != nil && len(b.uids.At(i)) <= len(e.UID) {
		copy(e.UID[:], b.uids.At(i))
	}
	c.Examples[at], c.Cells = e, putRow(c.Cells, at, b.columns, i)
}

// below turns 64 random bits into a number from 0 up to n, without a division.
func below(n int, random uint64) int {
	high, _ := bits.Mul64(random, uint64(n))
	return int(high)
}

func (c *conversation) counts() Counts {
	return Counts{c.Flows, c.Alerts, c.Sent, c.Received, timeOf(c.First), timeOf(c.Last)}
}

func timeOf(t int64) time.Time {
	if t == table.NoTime {
		return time.Time{}
	}
	return time.Unix(0, t).UTC()
}

func (s *Sample) nameOf(c *conversation) string {
	if c.Name != "" {
		return c.Name
	}
	return s.names.Get(c.Ends.Destination.Addr())
}

func (s *Sample) describe(c *conversation) Conversation {
	return Conversation{c.Ends, c.counts(), c.Ends.String(), c.Feed, c.Service, s.nameOf(c), c.Kept}
}
