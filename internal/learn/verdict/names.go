package verdict

import (
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/bounded"
	"github.com/swapcon/swapcon/source"
)

// Names remembers the registered domains of a stream's recent connections. Its zero value is empty.
type Names struct {
	domains bounded.Map[endpoints, string]
}

// namesGeneration is the limit of that map.
const namesGeneration = 50_000

// endpoints are those of a connection or, without ports, a client and an address that it looked up.
type endpoints struct{ source, destination netip.AddrPort }

func addresses(source, destination netip.Addr) endpoints {
	return endpoints{netip.AddrPortFrom(source, 0), netip.AddrPortFrom(destination, 0)}
}

// Add records a name, given its registered domain.
func (n *Names) Add(name *conn.Name, domain string) {
	for _, a := range name.Answers {
		n.domains.Put(addresses(name.Source.Addr(), a), domain, namesGeneration)
	}
	key := endpoints{name.Source, name.Destination}
	if earlier, found := n.domains.Lookup(key); found && earlier != domain {
		domain = "" // a connection that serves several domains belongs to none
	}
	n.domains.Put(key, domain, namesGeneration)
}

// Of returns the domain that a connection named, or else the one whose look-up gave its source the address, or "".
func (n *Names) Of(r *conn.Record) string {
	domain, found := n.domains.Lookup(endpoints{r.Source, r.Destination})
	if !found {
		domain = n.domains.Get(addresses(r.Source.Addr(), r.Destination.Addr()))
	}
	return domain
}

// Domains takes the next batch of the stream, and returns the domain of each of its connections.
func (n *Names) Domains(b *source.Batch) (domains []string) {
	names := b.Names
	for i := 0; i <= len(b.Connections); i++ {
		for ; len(names) > 0 && (names[0].Before <= i || i == len(b.Connections)); names = names[1:] {
			n.Add(&names[0], RegisteredDomain(names[0].Host))
		}
		if i < len(b.Connections) {
			domains = append(domains, n.Of(&b.Connections[i]))
		}
	}
	return domains
}

// RegisteredDomain returns "" for an address, a reverse look-up or a name without a dot.
func RegisteredDomain(name string) string {
	const longest = 253
	if name == "" || name[len(name)-1] <= '9' || strings.Contains(name, ":") && !strings.Contains(name, ".") || strings.HasSuffix(name, ".arpa") {
		return ""
	}
	// The library refuses an empty label anywhere, and a tunnel may put one before its domain.
	if i := strings.LastIndex(name, ".."); i >= 0 {
		name = name[i+2:]
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(strings.TrimPrefix(name, "."))
	if err != nil || len(domain) > longest {
		return ""
	}
	return strings.Clone(domain)
}
