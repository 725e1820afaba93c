package simulate

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
)

// servers sets up what the office's servers do by themselves.
func (w *world) servers() {
	all := slices.Concat(linuxServers, windowsServers)
	watcher, archiver := w.newHost(monitor, "monitoring"), w.newHost(backupServer, "backup")
	for i, addr := range all {
		h := w.newHost(addr, "")
		for n := range 2 {
			peer := w.site("pool.timekeepers.example", 40).pick(h.rng.Uint64() + uint64(n))
			h.pollAddress(peer, 123, 1024, 0.01, timeSync)
		}
		h.poll(w.site("mirror.packages.example", 5), 80, 12*hour, 0.5, talk("http", 3, 1500, 400e3, 1.5))
		if addr != monitor {
			watcher.pollAddress(addr, 10050, minute, 0, talk("", 0.004, 40, 900, 0.03))
		}
		if addr != backupServer && i < len(linuxServers) {
			archiver.nightly(hour+float64(i)*10*minute, func(now float64) {
				archiver.connect(now, addr, 22, "", talk("ssh", 200, 300e3, 400e6, 0.5))
			})
		}
	}
	watcher.pollAddress(printer, 161, 5*minute, 0, datagrams("snmp", 0.02, 420, 510, 0))
	// A check that the SSH port is open ends after the banners.
	watcher.pollAddress(publicServer, 22, 5*minute, 0, talk("ssh", 0.02, 24, 41, 0))
	watcher.poll(w.site("heartbeat.uptimewatch.example", 2), 443, minute, 0, talk("ssl", 0.25, 820, 4300, 0.01))
	offsite := archiver.client(w.site("vault.coldstore.example", 12), 443)
	archiver.nightly(4.5*hour, func(now float64) {
		for part := range 8 {
			offsite(now+float64(part)*130, backup(500e6))
		}
	})
	w.newHost(intranet, "application").pollAddress(database, 5432, 30, 0.5, talk("postgresql", 0.05, 900, 5e3, 0.8))
	w.newHost(printer, "").poll(w.site("supplies.inkworks.example", 1), 443, 4*hour, 0, talk("ssl", 1, 2600, 3900, 0.01))

	relay := w.newHost(mailRelay, "mail")
	relay.repeat(relay.randomly(2*day/float64(10*len(w.desks))), func(now float64) {
		s := w.site("mx."+domain(relay.popular(5000)), 1)
		relay.connect(now+0.1, relay.resolve(now, s), 25, "", &mail.exchange)
	})
}

// internet sets up the visitors of the public servers, and the scanners that any public address gets.
func (w *world) internet() {
	h, relay := w.newHost(outside(0), "internet"), w.newHost(mailRelay, "filter")
	visit := talk("ssl", 4, 1500, 50e3, 1.2)
	h.repeat(h.randomly(2*minute), func(now float64) {
		h.addr = outside(h.rng.Uint64())
		for range 1 + h.rng.IntN(5) {
			h.connect(now+h.between(0, 20), publicServer, 443, "www.office.example", visit)
		}
	})
	h.repeat(h.randomly(3*minute), func(now float64) {
		h.addr = w.site("mx."+domain(h.popular(5000)), 1).addrs[0]
		h.connect(now, mailRelay, 25, "", &mail.exchange)
		// The spam filter looks the sender up in a block list, which seldom has it.
		a := h.addr.As4()
		relay.ask(now+0.1, question{fmt.Sprintf("%d.%d.%d.%d.list.spamwatch.example", a[3], a[2], a[1], a[0]), "A", ""}, false)
	})
	h.repeat(h.randomly(40), func(now float64) {
		h.addr = outside(h.rng.Uint64())
		h.connect(now, publicServer, scannedPorts[h.rng.IntN(len(scannedPorts))], "", closedPort)
	})
	h.repeat(h.randomly(8*hour), func(now float64) {
		h.addr = outside(h.rng.Uint64())
		for port := range 100 + h.rng.IntN(900) {
			h.connect(now+float64(port)*0.05, publicServer, uint16(1+port), "", closedPort)
		}
	})
	h.repeat(h.randomly(3*hour), func(now float64) {
		h.addr = outside(h.rng.Uint64())
		for range 10 + h.rng.IntN(200) {
			h.connect(now, publicServer, 22, "", failedLogin)
			now += h.between(3, 15)
		}
	})
}

var (
	closedPort  = &exchange{protocol: "tcp", states: states{unanswered: 60, rejected: 40}}
	failedLogin = &exchange{"tcp", "ssh", states{reset: 10}, logNormal{3, 0.3}, logNormal{1300, 0.03}, logNormal{2100, 0.02}}
)

// flood sends count SYNs in an hour, from sources in 240.0.0.0/4 and in the unused 10.128.0.0/9.
func (w *world) flood(count int, start float64) {
	h, sent := w.newHost(publicServer, "flood"), 0
	w.schedule(start, func(now float64) float64 {
		if sent >= count {
			return math.Inf(1)
		}
		n := uint32(sent/2) * 2654435761 // an odd factor repeats no address
		h.addr = netip.AddrFrom4([4]byte{240 | byte(n>>24&7), byte(n >> 16), byte(n >> 8), byte(n)})
		if sent%2 == 1 {
			h.addr = netip.AddrFrom4([4]byte{10, 128 | byte(n>>16), byte(n >> 8), byte(n)})
		}
		h.connect(now, publicServer, 443, "", unanswered)
		sent++
		return now + hour/float64(count)
	})
}
