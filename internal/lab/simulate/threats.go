package simulate

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/base/random"
)

// threats start malware on a host, and return its targets.
var threats = []struct {
	name, behaviour string
	start           func(h *host, at float64) []string
}{
	{"steady-beacon", "beacon", (*host).steadyBeacon},
	{"jittered-beacon", "beacon", (*host).jitteredBeacon},
	{"burst-beacon", "beacon", (*host).burstBeacon},
	{"moving-beacon", "beacon", (*host).movingBeacon},
	{"unanswered-beacon", "beacon", (*host).unansweredBeacon},
	{"slow-beacon", "beacon", (*host).slowBeacon},
	{"long-session", "long-session", (*host).reverseShell},
	{"upload", "upload", (*host).upload},
	{"split-upload", "upload", (*host).splitUpload},
	{"password-guessing", "password-guessing", (*host).guessPasswords},
	{"port-scan", "scan", (*host).scanPorts},
	{"sweep", "scan", (*host).sweep},
	{"fan-out", "fan-out", (*host).fanOut},
	{"admin-connection", "admin-connection", (*host).moveLaterally},
	{"dns-tunnel", "dns-tunnel", (*host).tunnel},
	{"generated-domains", "generated-domains", (*host).generateDomains},
}

// ThreatNames returns all that a [Network] can have.
func ThreatNames() []string {
	names := make([]string, len(threats))
	for i, t := range threats {
		names[i] = t.name
	}
	return names
}

// infect gives each threat a workstation that is left on and is no administrator's.
func (w *world) infect(names []string, onset float64) ([]Threat, error) {
	known := ThreatNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no threat is called %q: use %s", name, strings.Join(known, ", "))
		}
	}
	var victims []netip.Addr
	for i, h := range w.desks {
		if h.alwaysOn && !isAdministrator(i) {
			victims = append(victims, h.addr)
		}
	}
	random.Shuffle(random.New(w.key("victims")), victims)
	var truth []Threat
	for i, t := range threats {
		if !slices.Contains(names, t.name) {
			continue
		}
		h := w.newHost(victims[i], t.name)
		at := math.Floor(onset + h.between(0, hour))
		found := Threat{Name: t.name, Behaviour: t.behaviour, Host: h.addr, Targets: t.start(h, at), Start: clock(at)}
		if t.name == "dns-tunnel" || t.name == "generated-domains" {
			found.Relay = nameServer
		}
		truth = append(truth, found)
	}
	return truth, nil
}

// times runs do up to n times from start on, with the pauses that gap gives.
func (h *host) times(n int, start float64, gap func() float64, do func(now float64, i int)) {
	i := 0
	h.schedule(start, func(now float64) float64 {
		do(now, i)
		if i++; i == n {
			return math.Inf(1)
		}
		return now + gap()
	})
}

const forever = math.MaxInt

func (h *host) anywhere() netip.Addr { return outside(h.rng.Uint64()) }

// attackerSite returns a site that nobody else visits, with a name like any other.
func (h *host) attackerSite(prefix string) *site {
	return h.site(prefix+domain(60_000+h.rng.IntN(100_000)), 1)
}

func texts(addrs ...netip.Addr) []string {
	out := make([]string, len(addrs))
	for i, addr := range addrs {
		out[i] = addr.String()
	}
	return out
}

// checkIn is a call to a controller, which now and then has a task to give.
func (h *host) checkIn(service string, sent, received float64) *exchange {
	if h.chance(0.02) {
		return talk(service, 2, 8*sent, 10*received, 1)
	}
	return talk(service, 0.3, sent, received, 0.02)
}

func (h *host) steadyBeacon(at float64) []string {
	to := h.anywhere()
	h.times(forever, at, h.timer(minute, 0), func(now float64, _ int) { h.connect(now, to, 443, "", h.checkIn("ssl", 930, 2100)) })
	return texts(to)
}

func (h *host) jitteredBeacon(at float64) []string {
	s := h.attackerSite("cdn.")
	call := h.client(s, 443)
	h.times(forever, at, h.timer(3*minute, 0.4), func(now float64, _ int) { call(now, h.checkIn("ssl", 1250, 4600)) })
	return texts(s.addrs...)
}

func (h *host) burstBeacon(at float64) []string {
	to := h.anywhere()
	h.times(forever, at, h.timer(20*minute, 0.05), func(now float64, _ int) {
		for range 3 + h.rng.IntN(4) {
			h.connect(now, to, 8080, "", h.checkIn("http", 540, 310))
			now += h.between(1, 4)
		}
	})
	return texts(to)
}

// movingBeacon goes down a list of controllers, and stays with each for about an hour.
func (h *host) movingBeacon(at float64) []string {
	list := make([]netip.Addr, 8)
	for i := range list {
		list[i] = h.anywhere()
	}
	current := 0
	h.times(forever, at, h.timer(4*minute, 0.02), func(now float64, _ int) {
		h.connect(now, list[current], []uint16{443, 8443, 443}[current%3], "", h.checkIn("ssl", 1100, 1800))
		if h.chance(1.0 / 15) {
			current = (current + 1) % len(list)
		}
	})
	return texts(list...)
}

func (h *host) unansweredBeacon(at float64) []string {
	to := h.anywhere()
	h.times(forever, at, h.timer(95, 0.03), func(now float64, _ int) { h.connect(now, to, 7443, "", unanswered) })
	return texts(to)
}

func (h *host) slowBeacon(at float64) []string {
	to := h.anywhere()
	h.times(forever, at, h.timer(4*hour, 0.05), func(now float64, _ int) { h.connect(now, to, 443, "", h.checkIn("ssl", 780, 1650)) })
	return texts(to)
}

func (h *host) reverseShell(at float64) []string {
	to := h.anywhere()
	h.times(forever, at, h.timer(30*hour+minute, 0), func(now float64, _ int) { h.connect(now, to, 8443, "", session("", 30*hour, 9, 3)) })
	return texts(to)
}

func (h *host) upload(at float64) []string {
	s := h.attackerSite("files.")
	h.times(1, at, nil, func(now float64, _ int) { h.client(s, 443)(now, session("ssl", 15*minute, 1.5e6, 400)) })
	return texts(s.addrs...)
}

func (h *host) splitUpload(at float64) []string {
	to := h.anywhere()
	h.times(300, at, h.timer(50, 0.8), func(now float64, _ int) { h.connect(now, to, 443, "", session("ssl", 4, 500e3, 100)) })
	return texts(to)
}

func (h *host) guessPasswords(at float64) []string {
	h.times(500, at, h.timer(4, 0.3), func(now float64, _ int) { h.connect(now, database, 2222, "", failedLogin) })
	return texts(database)
}

func (h *host) scanPorts(at float64) []string {
	ports := h.rng.Perm(1024)
	h.times(len(ports), at, h.randomly(0.05), func(now float64, i int) { h.connect(now, fileServer, uint16(1+ports[i]), "", closedPort) })
	return texts(fileServer)
}

// sweep looks for file sharing in the host's own /24.
func (h *host) sweep(at float64) []string {
	var list []netip.Addr
	for a, n := h.addr.As4(), 1; n < 255; n++ {
		if a[3] = byte(n); netip.AddrFrom4(a) != h.addr {
			list = append(list, netip.AddrFrom4(a))
		}
	}
	h.times(len(list), at, h.randomly(1), func(now float64, i int) {
		e := closedPort
		if h.chance(0.1) {
			e = talk("smb", 0.05, 170, 250, 0)
		}
		h.connect(now, list[i], 445, "", e)
	})
	return texts(list...)
}

// fanOut is a member of a peer-to-peer botnet, many of whose peers are gone.
func (h *host) fanOut(at float64) []string {
	peers := make([]netip.Addr, 600)
	for i := range peers {
		peers[i] = h.anywhere()
	}
	hello := datagrams("", 0.2, 120, 380, 0.5)
	h.times(forever, at, h.randomly(15), func(now float64, _ int) {
		n := h.rng.IntN(len(peers))
		hello.states.unanswered = 5 + 95*(n%2)
		h.connect(now, peers[n], uint16(10_000+n*7919%50_000), "", hello)
	})
	return texts(peers...)
}

// moveLaterally copies a service to a colleague's workstation, starts it and opens a remote shell.
func (h *host) moveLaterally(at float64) []string {
	to := h.addr
	for to == h.addr {
		to = h.desks[h.rng.IntN(len(h.desks))].addr
	}
	h.times(1, at, nil, func(now float64, _ int) {
		h.connect(now, to, 445, "", session("smb", 25, 16e3, 400))
		h.connect(now+2, to, 135, "", session("dce_rpc", 12, 0, 0))
		for i := range 6 {
			h.connect(now+minute+float64(i)*h.between(60, 200), to, 5985, "", talk("http", 40, 30e3, 60e3, 0.8))
		}
	})
	return texts(to)
}

func (h *host) tunnel(at float64) []string {
	name := h.attackerSite("").name
	h.times(4000, at, h.randomly(2), func(now float64, _ int) {
		data := randomText(h.rng, "", base16, 60) + "." + randomText(h.rng, "", base16, 10+h.rng.IntN(50))
		h.ask(now, question{data + "." + name, "TXT", "TXT 34 " + randomText(h.rng, "", base16, 34)}, false)
	})
	return []string{name}
}

// generateDomains tries the day's list of names every two hours, and none is registered.
func (h *host) generateDomains(at float64) []string {
	h.times(forever, at, h.timer(2*hour, 0.1), func(now float64, _ int) {
		daily := random.New(h.key("names"), uint64(now/day))
		for range 120 {
			h.ask(now, question{randomText(daily, "", letters, 10+daily.IntN(10)) + ".example", "A", ""}, false)
			now += h.between(0.2, 2)
		}
	})
	return nil
}
