package simulate

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/swapcon/swapcon/internal/base/random"
)

// A host opens connections. Malware is a second host with the address of the first, so
// that its random choices leave those of the harmless programs alone.
type host struct {
	*world
	rng  *rand.Rand
	addr netip.Addr
	port int
	// Its user works from arrives to leaves, in seconds since midnight, on weekdays.
	arrives, leaves float64
	alwaysOn        bool
}

func (w *world) newHost(addr netip.Addr, program string) *host {
	rng := random.New(w.key(program + addr.String()))
	return &host{world: w, rng: rng, addr: addr, port: rng.IntN(ephemeralPorts), alwaysOn: true}
}

func (h *host) between(low, high float64) float64 { return low + (high-low)*h.rng.Float64() }
func (h *host) chance(p float64) bool             { return h.rng.Float64() < p }

// shift returns the user's working hours that include now, or else the next ones.
func (h *host) shift(now float64) (from, to float64) {
	for d := math.Floor(now / day); ; d++ {
		key := random.Key(h.seed, uint64(h.arrives), uint64(d))
		late := float64(key%3600) - 1800
		from, to = d*day+h.arrives+late, d*day+h.leaves+late
		if absent := (key>>32)%20 == 0 && d > 0; int(d)%7 < 5 && !absent && now < to {
			return from, to
		}
	}
}

// uptime is like shift for the time that the machine runs.
func (h *host) uptime(now float64) (from, to float64) {
	if h.alwaysOn {
		return 0, math.Inf(1)
	}
	return h.shift(now)
}

// repeat runs do while the machine is on, with the pauses that gap gives.
func (h *host) repeat(gap func() float64, do func(now float64)) { h.during(h.uptime, gap, do) }

// atWork is like repeat for what the user does, on average every mean seconds.
func (h *host) atWork(mean float64, do func(now float64)) { h.during(h.shift, h.randomly(mean), do) }

func (h *host) during(hours func(float64) (from, to float64), gap func() float64, do func(now float64)) {
	h.schedule(h.rng.Float64()*gap(), func(now float64) float64 {
		if from, _ := hours(now); now < from {
			return from + h.rng.Float64()*gap()
		}
		do(now)
		return now + gap()
	})
}

// timer gives pauses of period, give or take the share jitter and the lateness of any timer.
func (h *host) timer(period, jitter float64) func() float64 {
	return func() float64 { return period*h.between(1-jitter, 1+jitter) + 0.02*h.rng.ExpFloat64() }
}

func (h *host) randomly(mean float64) func() float64 {
	return func() float64 { return mean * h.rng.ExpFloat64() }
}

// newFlow returns a flow, which is not logged yet.
func (h *host) newFlow(at float64, to netip.Addr, port uint16, e *exchange) Flow {
	h.port = (h.port + 1) % ephemeralPorts
	f := Flow{
		Time: clock(at), UID: newUID(h.rng),
		SrcIP: h.addr, SrcPort: uint16(firstEphemeralPort + h.port), DstIP: to, DstPort: port,
	}
	e.fill(h.rng, &f)
	return f
}

// connect opens a connection to an address. The name is for SNI or the Host header.
func (h *host) connect(at float64, to netip.Addr, port uint16, name string, e *exchange) {
	f := h.newFlow(at, to, port, e)
	h.sensor.logConnection(at, &f)
	switch {
	case f.Service == "ssl":
		h.sensor.logName(h.sensor.ssl, at, &f, "TLSv13", name, "T")
	case f.Service == "http" && name == "":
		h.sensor.logName(h.sensor.http, at, &f, "GET", to.String())
	case f.Service == "http":
		h.sensor.logName(h.sensor.http, at, &f, "GET", name)
	}
}

// A question is a DNS query with its outcome. Without an answer the name does not exist.
type question struct{ name, kind, answer string }

// ask sends a query to the office's resolver, which passes it on unless it is cached.
func (h *host) ask(at float64, q question, cached bool) {
	size, code := float64(len(q.name)+18), "NOERROR"
	reply := size + 16
	switch {
	case q.answer == "":
		code, reply = "NXDOMAIN", size+75
	case q.kind != "A":
		reply += float64(len(q.answer))
	}
	e := exchange{"udp", "dns", states{}, logNormal{0.0006, 0.4}, logNormal{size, 0}, logNormal{reply, 0}}
	log := func(at float64, f *Flow) {
		h.sensor.logConnection(at, f)
		h.sensor.logName(h.sensor.dns, at, f, "udp", q.name, q.kind, code, q.answer)
	}
	if !cached {
		e.duration = logNormal{0.03, 0.7}
		f := h.newFlow(at+0.0002, h.site("resolver.uplink.example", 2).pick(h.rng.Uint64()), 53, &e)
		f.SrcIP, f.SrcPort = nameServer, uint16(1024+h.rng.IntN(64000))
		log(at+0.0002, &f)
		e.duration = logNormal{f.Duration.Seconds() + 0.0005, 0}
	}
	f := h.newFlow(at, nameServer, 53, &e)
	log(at, &f)
}

// A site is a name on the Internet with its pool of addresses.
type site struct {
	name  string
	addrs []netip.Addr
	// cachedUntil is when the resolver's copy expires.
	cachedUntil float64
}

const timeToLive = 5 * minute

func (s *site) pick(n uint64) netip.Addr { return s.addrs[n%uint64(len(s.addrs))] }

// site returns the one of that name, with a pool of the given size.
func (w *world) site(name string, pool int) *site {
	s := w.sites[name]
	if s == nil {
		s = &site{name: name}
		for i := range pool {
			s.addrs = append(s.addrs, outside(random.Key(w.key(name), uint64(i))))
		}
		w.sites[name] = s
	}
	return s
}

// outside returns an address in 198.18.0.0/15, which is reserved for benchmarks.
func outside(n uint64) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18 + byte(n>>16&1), byte(n >> 8), 1 + byte(n>>24%254)})
}

// resolve looks a site up. The answer moves through the pool as the cached one expires.
func (h *host) resolve(at float64, s *site) netip.Addr {
	cached := at < s.cachedUntil
	if !cached {
		s.cachedUntil = at + timeToLive
	}
	addr := s.pick(random.Key(uint64(s.cachedUntil)))
	h.ask(at, question{s.name, "A", addr.String()}, cached)
	return addr
}

// client returns a function that connects to a site, and looks it up when the last answer has expired.
func (h *host) client(s *site, port uint16) func(at float64, e *exchange) {
	var addr netip.Addr
	var expires float64
	return func(at float64, e *exchange) {
		if at >= expires {
			addr, expires = h.resolve(at, s), at+timeToLive
		}
		h.connect(at+0.05, addr, port, s.name, e)
	}
}

const (
	letters = "abcdefghijklmnopqrstuvwxyz"
	base16  = "0123456789abcdef"
	base32  = letters + "234567"
	base62  = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" + letters
)

// randomText returns prefix and n random characters.
func randomText(rng *rand.Rand, prefix, alphabet string, n int) string {
	b := append(make([]byte, 0, 80), prefix...)
	for range n {
		b = append(b, alphabet[rng.IntN(len(alphabet))])
	}
	return string(b)
}

var words = strings.Fields(`alder amber atlas bank beach book bright cedar city cloud coast craft daily data delta east
	farm field first food forum fox garden green harbor health hill home iron jobs lake learn light local maple market media
	metro mint motor news north oak open paper parts pixel press print quick river shop smart sport star stone studio
	supply tech tools trade travel valley works`)

// domain returns a different made-up registered domain for each n.
func domain(n int) string {
	name := words[n%len(words)]
	for n /= len(words); ; n /= len(words) {
		if name += words[n%len(words)]; n < len(words) {
			return name + ".example"
		}
	}
}

// talk is an exchange over TCP that seldom fails. Its sizes vary by the factor exp(spread).
func talk(service string, duration, sent, received, spread float64) *exchange {
	return &exchange{"tcp", service, flaky, logNormal{duration, 0.3 + spread/2}, logNormal{sent, spread}, logNormal{received, spread}}
}

// session is a connection of an exact length, with so many bytes a second each way.
func session(service string, duration, up, down float64) *exchange {
	return &exchange{"tcp", service, states{}, logNormal{duration, 0}, logNormal{900 + up*duration, 0.2}, logNormal{4e3 + down*duration, 0.2}}
}

// datagrams is an exchange over UDP.
func datagrams(service string, duration, sent, received, spread float64) *exchange {
	e := talk(service, duration, sent, received, spread)
	e.protocol, e.states = "udp", states{unanswered: 1}
	return e
}

var unanswered = &exchange{protocol: "tcp", states: states{unanswered: 100}}
