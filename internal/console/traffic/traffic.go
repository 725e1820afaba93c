// Package traffic is a bounded memory of the traffic that the console has seen, since a
// live feed cannot be read again.
//
// It has two parts. Each conversation has counts, the range of every feature and a few flows,
// which serve pages, verdicts and questions. A weighted sample of the recent hours serves
// thresholds and estimates. Records without addresses are in the second part only.
package traffic

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/bounded"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A Sample is safe for concurrent use.
type Sample struct {
	// Notice, if not empty, says that Open set a damaged file aside.
	Notice string

	path   string
	saving sync.Mutex

	mu       sync.Mutex
	rng      *rand.PCG
	records  int64
	features features
	byKey    map[uint64]*conversation
	hosts    map[netip.Addr]*host
	// unknownPairs limits the conversations between two unknown hosts.
	unknownPairs quota
	// size estimates the bytes of all conversations, and evicting starts when it is above limit.
	size, limit int
	// full says that conversations have had to make room.
	full      bool
	recent    recent
	threshold float64
	// names has the latest name of an address.
	names bounded.Map[netip.Addr, string]
}

func newSample(path string) *Sample {
	return &Sample{
		path: path, rng: rand.NewPCG(1, 2), limit: maxBytes,
		byKey: map[uint64]*conversation{}, hosts: map[netip.Addr]*host{},
	}
}

// Records counts those that Add was given.
func (s *Sample) Records() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records
}

// A batch has its columns in the order of the Sample's features.
type batch struct {
	*source.Batch
	feed    string
	columns [][]float32
	uids    *table.Text
}

// Add takes in a batch, as a live.Watch's Tap. Alerts are counted above the threshold
// that SetThreshold gave.
func (s *Sample) Add(sensor string, scored swapcon.Scored) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if scored.Len() > 0 {
		s.addRecords(sensor, scored)
	}
	for i := range scored.Names {
		s.addName(&scored.Names[i])
	}
}

func (s *Sample) addRecords(sensor string, scored swapcon.Scored) {
	s.features.Kind = scored.Kind
	b := batch{Batch: scored.Batch, feed: sensor, columns: s.arrange(&scored.Table)}
	if j := slices.IndexFunc(b.IDs, func(id table.Text) bool { return id.Name == "uid" || id.Name == "flow_id" }); j >= 0 {
		b.uids = &b.IDs[j]
	}
	for i := range b.Len() {
		s.records++
		s.recent.add(&b, i, s.period(b.Time(i), time.Hour), s.rng.Uint64())
		key := b.Conversation(i)
		if key == 0 || b.Connections == nil {
			continue
		}
		c := s.byKey[key]
		if c == nil {
			if c = s.admit(&b, i); c == nil {
				continue
			}
		}
		if scored.Scores != nil && scored.Scores[i] > s.threshold {
			c.Alerts++
		}
		s.addFlow(c, &b, i)
		if s.size > s.limit {
			s.shrink()
		}
	}
}

// SetThreshold gives that of the model which scores the batches from now on.
func (s *Sample) SetThreshold(threshold float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.threshold = threshold
}

// period numbers stretches of the records' own time. Without times, it assumes 100 records a second.
func (s *Sample) period(t int64, length time.Duration) int64 {
	if t == table.NoTime {
		return s.records / int64(length/(10*time.Millisecond))
	}
	return t / int64(length)
}

func (s *Sample) addName(n *conn.Name) {
	const longest = 253
	if n.Host == "" || len(n.Host) > longest {
		return
	}
	for _, address := range n.Answers {
		s.setName(address, n.Host)
	}
	if n.Carrier == conn.DNS {
		return
	}
	// One address may serve many names, so a conversation keeps the one that its client gave.
	key, _ := conn.Conversation{Source: n.Source.Addr(), Destination: n.Destination, Protocol: n.Protocol, Sensor: n.Sensor}.Keys()
	if c := s.byKey[key]; c == nil {
		s.setName(n.Destination.Addr(), n.Host)
	} else if c.Name != n.Host {
		s.setName(n.Destination.Addr(), n.Host)
		s.size += len(n.Host) - len(c.Name)
		c.Name = n.Host
	}
}

func (s *Sample) setName(address netip.Addr, name string) {
	const generation = 15_000
	if s.names.New[address] != name {
		s.names.Put(address, name, generation)
	}
}
