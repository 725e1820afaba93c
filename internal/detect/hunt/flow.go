package hunt

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/verdict"
)

// A host is a member once it has this many conversations with the outside.
const memberCalls = 3

// addFlow adds record i to the tracks of its source.
func (h *Hunter) addFlow(b *Batch, i int) {
	r := &b.Connections[i]
	to := r.Destination.Addr()
	o := observation{
		batch: b, row: i, target: r.Destination, protocol: r.Protocol,
		class: classOf(r, h.Recognised > 0), inside: h.inside(to, r.DestinationSide), failed: unanswered(r), alert: b.Alerts != nil && b.Alerts[i],
		start: seconds(r.Time), duration: min(max(r.Duration, 0), 365*day), sent: payload(r, r.Sent), received: payload(r, r.Received), packets: max(r.Sent.Packets, 0),
	}
	if toMany(to, r.Protocol, o.inside) {
		return
	}
	if (o.class == webPort || o.class == otherPort) && r.Protocol == "tcp" {
		h.Recognised += int(count(r.Service != "" && o.class == webPort))
		// A sensor that missed the start of a connection cannot recognise it.
		o.unrecognised = r.Service == "" && o.sent > 0 && o.received > 0 && !slices.Contains([]string{"OTH", "SH", "SHR", "RSTRH", "RSTOS0"}, r.State)
	}
	h.nameServer(r, &o)

	from := h.host(r.Source.Addr(), r.Sensor, r.SourceSide)
	from.Flows++
	server, port := serverKey(to, o.domain), portKey(r.Destination.Port(), r.Protocol)
	t := h.track(from, ofConversation, server+port*oddMultiplier)
	first, callers := t.Flows == 0 && !t.Settled, users{}
	if first && (from.Inside || !o.inside) {
		callers = h.use(server, from, o.start)
		h.use(port, from, o.start)
	}
	if h.hasDomains {
		standing := h.onDomain(r.Conversation(), cmp.Or(o.domain, h.names.Of(r)), &b.Table, i).Standing(&b.Table, i)
		if standing.Holds() {
			b.Settled[i] = standing == verdict.Benign
		}
		// The conversation with a resolver serves other domains too, so only this flow is settled.
		if standing == verdict.Benign && o.domain == "" {
			t.End = max(t.End, o.start)
			return
		}
	}
	if t.Settled = b.Settled != nil && b.Settled[i]; t.Settled {
		t.End = max(t.End, o.start)
		return
	}
	if h.observe(t, &o); first {
		h.addFirstFlow(from, r, &o, callers)
	}
	const fewCalls = 6
	if t.Calls <= fewCalls && !o.inside && o.domain == "" && o.class != infrastructurePort && from.Inside {
		if hosts, _ := h.usersOf(server); hosts <= fewHosts {
			h.observe(h.track(from, ofLikeCalls, port+uint64(math.Log2(o.sent+1))*oddMultiplier), &o)
		}
	}
}

// oddMultiplier spreads a small number over the bits of a key.
const oddMultiplier = 0x9e3779b97f4a7c15

// addFirstFlow adds a new conversation to the tracks that count conversations.
func (h *Hunter) addFirstFlow(from *host, r *conn.Record, o *observation, callers users) {
	if !o.inside && o.class != infrastructurePort {
		from.Called, from.Named = from.Called+1, from.Named+int(count(o.domain != ""))
		h.Members += int(count(from.Called == memberCalls))
	}
	if port := r.Destination.Port(); o.inside && !o.failed && (port == smtpPort || port == dnsPort) {
		h.use(serviceKey(r.Destination), from, o.start)
	}
	empty := o.failed || sentNothing(r)
	if empty && o.domain == "" && (o.inside || o.class != infrastructurePort) {
		h.observe(h.track(from, ofFailedPort, portKey(r.Destination.Port(), r.Protocol)<<1|uint64(count(o.inside))), o)
	}
	if empty && r.Protocol != "icmp" {
		h.observe(h.track(from, ofFailedTarget, hashAddress(r.Destination.Addr())), o)
	}
	if !o.inside && (o.class == otherPort && o.domain == "" || r.Destination.Port() == smtpPort) && callers.count() <= fewHosts {
		h.observe(h.track(from, ofPeers, uint64(count(r.Destination.Port() == smtpPort))), o)
	}
	used := !empty && (o.sent > 0 || r.State == "OTH")
	if from.Inside && o.inside && used && r.Protocol == "tcp" && (o.class == adminPort || o.class == sharePort && callers.count() <= fewHosts) {
		if from.FirstAdmin == 0 {
			from.FirstAdmin = o.start
		}
		// Each day has a track, so that an administrator's rounds do not add up.
		h.observe(h.track(from, ofAdmin, uint64(int64((o.start-from.FirstAdmin)/day))), o)
	}
}

func (h *Hunter) host(a netip.Addr, sensor string, mark conn.Side) *host {
	key := hostKey(a, sensor)
	found := h.hostByKey[key]
	if found == nil {
		found = &host{Address: a, Sensor: sensor, Inside: h.inside(a, mark), key: key}
		h.hostByKey[key], h.hosts = found, append(h.hosts, found)
		h.size += hostSize
	}
	found.Inside = found.Inside || mark == conn.Inside
	return found
}

func trackKey(of *host, k kind, subject uint64) uint64 { return random.Key(of.key+uint64(k), subject) }

// track returns a host's track of one kind and subject, which may be new.
func (h *Hunter) track(of *host, k kind, subject uint64) *track {
	key := trackKey(of, k, subject)
	t := h.tracks[key]
	if t == nil {
		if len(of.Tracks) >= maxTracksOfHost {
			h.forgetOf([]*host{of})
		}
		t = &track{Key: key, Kind: k, host: of}
		h.tracks[key], of.Tracks = t, append(of.Tracks, t)
		h.size++
	}
	return t
}

func (h *Hunter) observe(t *track, o *observation) {
	before, start := t.size(), o.start
	o.start = h.alignTimes(t, o)
	due := t.add(o)
	o.start = start // it goes to other tracks too
	if h.size += t.size() - before; due {
		h.judge(t, true)
	}
}
