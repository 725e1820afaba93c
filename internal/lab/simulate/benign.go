package simulate

import (
	"math"
	"net/netip"

	"github.com/swapcon/swapcon/internal/base/random"
)

func server(n byte) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, n}) }

var (
	domainController = server(10)
	fileServer       = server(11)
	backupServer     = server(12)
	monitor          = server(13)
	database         = server(14)
	intranet         = server(15)
	printer          = server(16)
	retiredServer    = server(17) // answers nobody
	mailRelay        = server(25)
	nameServer       = server(53)
	publicServer     = server(80)

	linuxServers   = []netip.Addr{backupServer, monitor, database, intranet, mailRelay, nameServer, publicServer}
	windowsServers = []netip.Addr{domainController, fileServer}
)

// deskAddress returns that of workstation n, with 200 to a /24.
func deskAddress(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(1 + n/200/256), byte(n / 200), byte(10 + n%200)})
}

// populate sets up everything harmless.
func (w *world) populate(size int) {
	w.sites = map[string]*site{}
	edge := w.site("edge.swiftcache.example", 400)
	for i := range 30_000 {
		s := w.site("www."+domain(i), 1)
		// Many sites share the addresses of a content delivery network.
		if key := random.Key(w.seed, uint64(i)); key%5 < 2 {
			s.addrs = edge.addrs[key>>8%396:][:4]
		}
		w.web = append(w.web, s)
	}
	for i := range size {
		h := w.newHost(deskAddress(i), "")
		h.arrives = h.between(7*hour, 10*hour)
		h.leaves = h.arrives + h.between(7.5*hour, 9.5*hour)
		// The first workstations are left on, so that a small network has enough to infect.
		h.alwaysOn = h.chance(0.35) || i <= len(threats)
		w.desks = append(w.desks, h)
		h.operatingSystem()
		h.browser()
		h.officePrograms()
		h.rarePrograms()
		if isAdministrator(i) {
			h.administrator()
		}
	}
	w.servers()
	w.internet()
}

// poll calls a site on a timer.
func (h *host) poll(s *site, port uint16, period, jitter float64, e *exchange) {
	call := h.client(s, port)
	h.repeat(h.timer(period, jitter), func(now float64) { call(now, e) })
}

// pollAddress calls an address on a timer.
func (h *host) pollAddress(to netip.Addr, port uint16, period, jitter float64, e *exchange) {
	h.repeat(h.timer(period, jitter), func(now float64) { h.connect(now, to, port, "", e) })
}

// stayConnected keeps a connection open with keep-alives while the machine is on, and opens it again when it drops.
func (h *host) stayConnected(s *site, port uint16, service string, lifetime, rate float64) {
	call := h.client(s, port)
	h.schedule(h.between(0, 10*minute), func(now float64) float64 {
		from, to := h.uptime(now)
		if now < from {
			return from + h.between(5, 90)
		}
		length := min(1+lifetime*h.rng.ExpFloat64(), to-now)
		call(now, session(service, length, rate, 1.5*rate))
		return now + length + h.between(1, 20)
	})
}

var timeSync = datagrams("ntp", 0.02, 48, 48, 0)

func (h *host) operatingSystem() {
	if h.chance(0.8) {
		h.pollAddress(domainController, 123, 1024, 0, timeSync)
	} else {
		h.poll(h.site("time.orchard.example", 6), 123, 2048, 0.02, timeSync)
	}
	h.poll(h.site("probe.paneos.example", 12), 80, 30*minute, 0.01, talk("http", 0.06, 111, 187, 0))
	h.poll(h.site("events.paneos.example", 40), 443, 15*minute, 0.3, talk("ssl", 0.8, 4500, 4800, 0.5))
	h.stayConnected(h.site("push.paneos.example", 30), 443, "ssl", 20*hour, 0.6)

	check, fetch := h.client(h.site("update.paneos.example", 4), 443), h.client(h.site("download.swiftcache.example", 60), 80)
	h.repeat(h.timer(5*hour, 0.2), func(now float64) {
		check(now, talk("ssl", 2, 9e3, 30e3, 0.4))
		if h.chance(0.15) {
			fetch(now+5, talk("http", 60, 3e3, 60e6, 1.2))
		}
	})
	// Group policy, every 90 to 120 minutes.
	h.repeat(h.timer(105*minute, 1.0/7), func(now float64) {
		h.ask(now, question{"_ldap._tcp.dc._msdcs.office.example", "SRV", "dc.office.example"}, true)
		h.ask(now, question{"wpad.office.example", "A", ""}, true)
		h.connect(now+0.1, domainController, 88, "", talk("krb_tcp", 0.01, 1700, 1750, 0.1))
		h.connect(now+0.2, domainController, 135, "", talk("dce_rpc", 12, 330, 280, 0.1))
		h.connect(now+0.3, domainController, 389, "", talk("ldap_tcp", 0.05, 2600, 5e3, 0.3))
		h.connect(now+0.5, domainController, 445, "", talk("smb", 12, 7e3, 4e3, 0.3))
	})
	// The antivirus asks about the hashes of new files through DNS, and most are unknown.
	h.poll(h.site("agent.shieldware.example", 8), 443, 10*minute, 0.05, talk("ssl", 0.4, 1900, 5200, 0.05))
	h.repeat(h.randomly(90*minute), func(now float64) {
		for range 1 + int(4*h.rng.ExpFloat64()) {
			q := question{name: randomText(h.rng, "", base32, 52) + ".rep.shieldware.example", kind: "A"}
			if h.chance(0.4) {
				q.answer = "127.0.4.8"
			}
			h.ask(now, q, false)
			now += h.between(0.05, 2)
		}
	})
}

// popular draws a rank below n, with a chance that falls as 1/rank.
func (h *host) popular(n int) int { return int(math.Pow(float64(n), h.rng.Float64())) - 1 }

func (h *host) browser() {
	page, asset, quic := talk("ssl", 8, 2500, 60e3, 1.3), talk("ssl", 5, 1800, 15e3, 1.2), datagrams("quic", 8, 6e3, 90e3, 1.3)
	favourites := [...]*site{h.web[h.rng.IntN(len(h.web))], h.web[h.rng.IntN(3000)], h.web[h.rng.IntN(300)]}
	h.atWork(h.between(12, 50)*minute, func(now float64) {
		s := h.web[h.popular(len(h.web))]
		switch {
		case h.chance(0.25):
			s = favourites[h.rng.IntN(len(favourites))]
		case h.chance(0.02): // a typing mistake
			h.ask(now, question{randomText(h.rng, "www.", letters, 1) + s.name[4:], "A", ""}, false)
		}
		addr := h.resolve(now, s)
		if h.chance(0.1) {
			h.connect(now+0.05, addr, 80, s.name, talk("http", 0.3, 450, 600, 0.3))
		}
		for range 1 + h.rng.IntN(4) {
			h.connect(now+0.2, addr, 443, s.name, page)
			for range h.rng.IntN(7) {
				third, at := h.thirdParty(), now+h.between(0.4, 3)
				e := asset
				if h.chance(0.2) {
					e = quic
				}
				h.connect(at+0.05, h.resolve(at, third), 443, third.name, e)
			}
			now += logNormal{30, 1}.draw(h.rng)
		}
	})
	// A tab that is left open refreshes itself for some hours.
	h.atWork(30*hour, func(now float64) {
		call, gap := h.client(h.web[h.popular(3000)], 443), h.timer([]float64{30, 60, 120, 300}[h.rng.IntN(4)], 0.01)
		_, leaves := h.shift(now)
		closed, refresh := min(now+h.between(0.3, 4)*hour, leaves), talk("ssl", 0.5, 1400, 7e3, 0.15)
		h.schedule(now, func(now float64) float64 {
			if now > closed {
				return math.Inf(1)
			}
			call(now, refresh)
			return now + gap()
		})
	})
	// Some browsers test for DNS interception with three random names when they start.
	if h.chance(0.3) {
		h.atWork(5*hour, func(now float64) {
			for range 3 {
				h.ask(now, question{randomText(h.rng, "", letters, 7+h.rng.IntN(9)) + ".office.example", "A", ""}, true)
			}
		})
	}
}

// thirdParty returns a host of fonts, scripts, pictures or advertisements.
func (h *host) thirdParty() *site {
	n := h.popular(1500)
	if n%4 != 3 {
		return h.site("static."+domain(40_000+n), 8)
	}
	// Customers of a content delivery network get names that look random.
	name := make([]byte, 12)
	for i := range name {
		name[i] = base32[random.Key(uint64(n), uint64(i))%32]
	}
	return h.site("d"+string(name)+".swiftcache.example", 8)
}

func (h *host) officePrograms() {
	h.stayConnected(h.site("socket.teamtalk.example", 20), 443, "ssl", 5*hour, 6)
	h.poll(h.site("mail.suiteworks.example", 24), 443, 5*minute, 0.1, talk("ssl", 1.5, 3e3, 12e3, 0.9))
	h.atWork(90*minute, func(now float64) { h.connect(now, fileServer, 445, "", talk("smb", 200, 80e3, 900e3, 1.8)) })
	h.atWork(2*hour, func(now float64) {
		h.connect(now, intranet, 443, "intranet.office.example", talk("ssl", 6, 2e3, 40e3, 1))
	})
	h.atWork(12*hour, func(now float64) { h.connect(now, printer, 9100, "", talk("", 6, 400e3, 20, 1.2)) })

	meet := h.client(h.site("media.teamtalk.example", 50), 3478)
	h.atWork(9*hour, func(now float64) {
		length := h.between(15, 60) * minute
		meet(now, &exchange{"udp", "", states{}, logNormal{length, 0}, logNormal{70e3 * length, 0.6}, logNormal{130e3 * length, 0.5}})
	})
	if h.chance(0.4) {
		sync := h.client(h.site("sync.filecrate.example", 16), 443)
		h.atWork(hour, func(now float64) { sync(now, &cloudSync) })
	}
	if h.alwaysOn {
		h.nightly(h.between(1, 4)*hour, func(now float64) { h.connect(now, backupServer, 9103, "", backup(300e6)) })
	}
}

var cloudSync = exchange{"tcp", "ssl", flaky, logNormal{20, 0.8}, logNormal{600e3, 2}, logNormal{20e3, 1.5}}

func backup(bytes float64) *exchange {
	return &exchange{"tcp", "ssl", states{}, logNormal{bytes / 4e6, 0.4}, logNormal{bytes, 0.5}, logNormal{bytes / 2e3, 0.3}}
}

func (h *host) nightly(at float64, do func(now float64)) {
	h.schedule(at, func(now float64) float64 {
		do(now + h.between(0, 3))
		return now + day
	})
}

// rarePrograms are what few hosts have, and some only one.
func (h *host) rarePrograms() {
	for range h.rng.IntN(3) {
		n := h.popular(200)
		period := []float64{hour, hour, 4 * hour, 6 * hour, 12 * hour, day}[n%6]
		h.poll(h.site("update."+domain(50_000+n), 1+n%3), 443, period, float64(n%2)*0.1, talk("ssl", 0.4, float64(700+9*n), float64(4200+13*n), 0.02))
	}
	if h.chance(0.04) {
		h.poll(h.site("imap.postbox.example", 3), 993, 10*minute, 0, talk("ssl", 1.2, 900, 6e3, 0.3))
	}
	if h.chance(0.03) {
		h.poll(h.site("api.skyforecast.example", 4), 80, 15*minute, 0, talk("http", 0.2, 260, 1900, 0.05))
	}
	if h.chance(0.02) {
		h.stayConnected(h.site("relay.deskhelp.example", 10), 5938, "", 30*hour, 0.5)
	}
	if h.chance(0.1) {
		h.stayConnected(h.site("connect.tunestream.example", 6), 4070, "", 3*hour, 2)
	}
	if h.chance(0.03) { // a drive is still mapped to a server that is gone
		h.pollAddress(retiredServer, 445, 10*minute, 0.05, unanswered)
	}
	if h.chance(0.1) { // a developer
		git := h.client(h.site("git.codeforge.example", 4), 22)
		h.atWork(40*minute, func(now float64) { git(now, talk("ssh", 1.5, 4500, 6e3, 0.8)) })
		h.atWork(3*hour, func(now float64) { h.connect(now, database, 5432, "", talk("postgresql", 300, 20e3, 400e3, 1.5)) })
	}
}

func isAdministrator(desk int) bool { return desk%100 == 0 }

func (h *host) administrator() {
	shell := &exchange{"tcp", "ssh", flaky, logNormal{300, 1.4}, logNormal{15e3, 1}, logNormal{60e3, 1.4}}
	desktop := talk("rdp", 900, 900e3, 12e6, 1)
	h.atWork(40*minute, func(now float64) { h.connect(now, linuxServers[h.popular(len(linuxServers)+1)], 22, "", shell) })
	h.atWork(2*hour, func(now float64) { h.connect(now, windowsServers[h.rng.IntN(len(windowsServers))], 3389, "", desktop) })
	h.atWork(6*hour, func(now float64) { h.connect(now, h.desks[h.rng.IntN(len(h.desks))].addr, 3389, "", desktop) })
}
