package hunt

import (
	"slices"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/verdict"
)

// localSuffixes are the top-level names that networks use for themselves; see RFC 6762, appendix G.
var localSuffixes = []string{"local", "localdomain", "intranet", "internal", "private", "corp", "home", "lan"}

func isLocal(domain string) bool {
	return slices.Contains(localSuffixes, domain[strings.LastIndexByte(domain, '.')+1:])
}

// asksAboutAddress reports whether the front of a name is an IPv4 address, as in a query to a blocklist.
func asksAboutAddress(name string) bool {
	labels := 0
	for label := range strings.SplitSeq(name, ".") {
		if len(label) > 3 || strings.Trim(label, "0123456789") != "" {
			break
		}
		labels++
	}
	return labels == 4
}

// addName notes whom an address or a connection belongs to, and adds a query to its host's tracks.
func (h *Hunter) addName(n *conn.Name) {
	// Sensors log NetBIOS, mDNS and LLMNR as DNS, though they only ask the neighbours.
	if port := n.Destination.Port(); n.Carrier == conn.DNS && (port == 137 || port == 5353 || port == 5355) {
		return
	}
	hash := hashText(n.Host)
	known := &h.registered[hash%uint64(len(h.registered))]
	if known.hash != hash {
		known.hash, known.name = hash, newHostName(n.Host, verdict.RegisteredDomain(n.Host))
	}
	domain := known.name.domain()
	if h.hasDomains {
		h.names.Add(n, domain)
	}
	if domain == "" {
		return
	}
	if n.Carrier != conn.DNS {
		if h.Domains.Get(hashAddress(n.Destination.Addr())).domain() != domain {
			h.Servers.Put(connectionKey(n.Source, n.Destination), known.name, generation)
		}
		return
	}
	for _, a := range n.Answers {
		h.Domains.Put(hashAddress(a), known.name, generation)
	}
	if toMany(n.Destination.Addr(), n.Protocol, h.inside(n.Destination.Addr(), conn.Unmarked)) {
		return
	}
	from := h.host(n.Source.Addr(), n.Sensor, conn.Unmarked)
	from.Lookups++
	if !h.firstAsked(from, hash) {
		return
	}
	o := observation{
		name: n, server: known.name, target: n.Destination, protocol: n.Protocol, domain: domain, class: infrastructurePort, inside: h.inside(n.Destination.Addr(), conn.Unmarked), start: seconds(n.Time),
		failed: n.Nonexistent, unrecognised: carriesData(n.Type), sent: float64(len(n.Host) - len(domain)),
	}
	c := conn.Conversation{Source: from.Address, Destination: n.Destination, Protocol: n.Protocol, Sensor: n.Sensor}
	settled := h.onDomain(c, domain, nil, 0).Standing(nil, 0) == verdict.Benign
	if h.firstAsked(from, lookupKey(domain)) {
		if !h.serves(from, dnsPort) {
			h.use(lookupKey(domain), from, o.start)
		}
		h.use(serviceKey(n.Destination), from, o.start)
		// Only a name that could be registered can be a generated one.
		if n.Nonexistent && !isLocal(domain) && !settled {
			h.observe(h.track(from, ofDomains, 0), &o)
		} else if t := h.tracks[trackKey(from, ofDomains, 0)]; t != nil && !settled && o.start-t.Last < runGap {
			t.Received++
		}
	}
	const shortLabel = 8 // such as "www." or "static."
	if o.sent > shortLabel && !settled && !isLocal(domain) && !asksAboutAddress(n.Host) {
		h.observe(h.track(from, ofSubdomains, hashText(domain)), &o)
	}
}

func (h *Hunter) firstAsked(by *host, name uint64) bool {
	key := random.Key(by.key, name)
	_, asked := h.Asked.Use(key, generation)
	if !asked {
		h.Asked.Put(key, true, generation)
	}
	return !asked
}

// carriesData reports whether a type of query can bring back more than an address.
func carriesData(queryType string) bool {
	switch queryType {
	case "", "A", "AAAA", "HTTPS", "SVCB", "PTR", "SRV", "SOA", "NS":
		return false
	}
	return true
}

// nameServer finds the domain that a flow went to. Through a proxy, that is outside.
func (h *Hunter) nameServer(r *conn.Record, o *observation) {
	if h.Domains.New == nil && h.Servers.New == nil || o.class == infrastructurePort && o.inside {
		return
	}
	if !o.inside {
		o.server, o.resolved = h.Domains.Use(hashAddress(r.Destination.Addr()), generation)
		o.domain = o.server.domain()
	}
	if r.Protocol != "tcp" && r.Destination.Port() != 443 {
		return
	}
	name := h.Servers.Get(connectionKey(r.Source, r.Destination))
	if domain := name.domain(); domain != "" && !o.inside {
		o.server, o.domain = name, domain
	} else if port := r.Destination.Port(); domain != "" && port != 80 && port != 443 && !isLocal(domain) {
		o.server, o.domain, o.resolved, o.inside, o.class = name, domain, true, false, webPort
	}
}
