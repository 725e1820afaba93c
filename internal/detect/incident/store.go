package incident

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/swapcon/swapcon/internal/base/wire"
)

// Version 2 added unfamiliar alerts and verdicts.
const stateVersion = 2

type state struct {
	Version int
	Clock   clock
	Held    *heldRecord
	Due     int64
	Serial  uint32
	Records int64
	Open    []*incident
	Hosts   []savedHost
	// Added has an element for each host, or none in version 1.
	Added []addedToHost
}

// addedToHost is what version 2 added to savedHost, which is an array and cannot grow.
type addedToHost struct {
	Lapsed int  `cbor:",omitempty"`
	Run    *run `cbor:",omitempty"`
}

type savedHost struct {
	_       struct{} `cbor:",toarray"`
	Address netip.Addr
	History []pastAlert
	Flows   int
	Seen    int64
}

// MarshalBinary saves the clock, the open incidents and the minor sources.
func (g *Grouper) MarshalBinary() ([]byte, error) {
	s := state{stateVersion, g.clock, g.held, g.due, g.serial, g.records, g.open, make([]savedHost, 0, len(g.hosts.all)), make([]addedToHost, len(g.hosts.all))}
	for _, h := range g.hosts.all {
		s.Hosts = append(s.Hosts, savedHost{Address: h.address, History: h.History, Flows: h.Flows, Seen: h.Seen})
	}
	slices.SortFunc(s.Hosts, func(a, b savedHost) int { return a.Address.Compare(b.Address) })
	for k, saved := range s.Hosts {
		h := g.hosts.find(saved.Address)
		if s.Added[k].Lapsed = h.Lapsed; len(h.Run.Latest)+h.Run.Earlier > 0 {
			s.Added[k].Run = &h.Run
		}
	}
	return wire.Marshal(s)
}

// UnmarshalBinary restores them into a Grouper from New, whose options stay. After
// an error the Grouper is as it was.
func (g *Grouper) UnmarshalBinary(data []byte) error {
	var s state
	if err := wire.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("the saved incidents are damaged: %w", err)
	}
	if err := wire.CheckVersion("list of incidents", s.Version, stateVersion); err != nil {
		return err
	}
	if s.Version == 1 {
		s.upgrade()
	}
	damaged := errors.New("the saved incidents are damaged")
	if s.Version < 1 || len(s.Open) > maxOpen+maxKinds+2 || len(s.Hosts) > maxHosts || len(s.Added) != len(s.Hosts) {
		return damaged
	}
	hosts, joinable := newHostTable(), map[groupKey]*incident{}
	for k, h := range s.Hosts {
		run := cmp.Or(s.Added[k].Run, new(run))
		if !h.Address.IsValid() || hosts.find(h.Address) != nil || len(h.History) >= major || len(run.Latest) >= major {
			return damaged
		}
		*hosts.add(h.Address) = host{address: h.Address, History: h.History, Lapsed: s.Added[k].Lapsed, Run: *run, Flows: h.Flows, Seen: h.Seen}
	}
	kinds := 0
	for _, in := range s.Open {
		if in == nil || !in.valid() {
			return damaged
		}
		if b := &in.Baseline; b.Severity == 0 { // saved without a baseline
			in.resetBaseline(in.Seen)
			b.Minute, b.Before = in.Seen/minute, in.sumDistinct()
		}
		if in.Worst == nil { // saved before the worst alert was kept
			in.WorstScore = in.ScoreMax
		}
		if in.Owner.IsValid() {
			h := hosts.find(in.Owner)
			if h == nil || h.own != nil {
				return damaged
			}
			h.own = in
		}
		if in.Key != nil {
			joinable[*in.Key] = in
		}
		if in.ofKind() {
			kinds++
		}
	}
	s.Clock.window, g.changeDue = g.clock.window, 0
	g.records, g.kinds = s.Records, kinds
	g.clock, g.held, g.due, g.serial, g.open, g.hosts, g.joinable = s.Clock, s.Held, s.Due, s.Serial, s.Open, hosts, joinable
	return nil
}

// upgrade completes a state of version 1, in which every score was the flow's own.
func (s *state) upgrade() {
	s.Added = make([]addedToHost, len(s.Hosts))
	if s.Held != nil {
		s.Held.Example.FlowScore = s.Held.Example.Score
	}
	for _, in := range s.Open {
		for k := 0; in != nil && k < len(in.Examples); k++ {
			in.Examples[k].FlowScore = in.Examples[k].Score
		}
	}
}

// valid reports whether a restored incident can go on and be written.
func (in *incident) valid() bool {
	return in.Alerts > 0 && in.Alerts < math.MaxInt/100 && in.Next > 0 && len(in.Examples) > 0 && in.ScoreSum >= 0 && in.ScoreSum <= math.MaxFloat32 &&
		(len(in.Sources.Least) == 0) == (len(in.TopSources) == 0) && (len(in.Targets.Least) == 0) == (len(in.TopTargets) == 0)
}
