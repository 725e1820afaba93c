package hunt

import "github.com/swapcon/swapcon/conn"

// What a flow exchanged, as far as its sensor tells. What the sensor did not count or see is no evidence.

// unanswered reports whether the other side refused or said nothing.
func unanswered(r *conn.Record) bool {
	if isReply(r) {
		return false
	}
	// TCP sends data only after an answer, so the sensor saw one direction of such a flow.
	const largestHeaders = 100
	if r.Protocol == "tcp" && r.Sent.Packets > 2 && r.Sent.IPBytes > largestHeaders*r.Sent.Packets {
		return false
	}
	if r.Unanswered() {
		return r.Received.Bytes <= 0 // a sensor may miss only the answer to the SYN
	}
	return r.Received.Packets == 0 && (r.State == "" || r.State == "OTH" && r.Protocol != "tcp")
}

// isReply reports whether a flow goes from a UDP service to a client's port. A sensor logs a reply
// as a flow of its own if it came late, or if the request went to a group, as in discovery.
func isReply(r *conn.Record) bool {
	const firstClientPort = 1024
	to := r.Destination.Port()
	return r.Protocol == "udp" && portClasses[r.Source.Port()] == infrastructurePort && to >= firstClientPort && portClasses[to] == otherPort
}

// sentNothing reports whether the source of a TCP connection is known to have sent no data.
func sentNothing(r *conn.Record) bool {
	if r.Protocol != "tcp" || r.State == "OTH" || r.State == "SHR" || r.State == "RSTRH" { // its start was not seen
		return false
	}
	return r.Sent.Bytes == 0 || r.Sent.Bytes < 0 && r.Sent.Packets > 0 && r.Sent.IPBytes > 0 && r.Sent.IPBytes <= headerBytes(r)*r.Sent.Packets
}

// payload is the bytes of one direction, or 0 if they are not known. Zeek works them out from
// sequence numbers, which can be far out, so they are held to the bytes that were seen.
func payload(r *conn.Record, t conn.Traffic) float64 {
	const most = 1e15
	switch {
	case t.Bytes < 0 && t.IPBytes > 0:
		// TCP's options take up to 12 bytes of each packet, and 24 of a SYN.
		rest := t.IPBytes - headerBytes(r)*max(t.Packets, 0)
		if r.Protocol == "tcp" && rest <= 12*(t.Packets+1) {
			return 0
		}
		return min(max(rest, 0), most)
	case t.IPBytes > 0:
		return min(t.Bytes, t.IPBytes, most)
	}
	return min(max(t.Bytes, 0), most)
}

// headerBytes is the least that the IP and transport headers of one packet take.
func headerBytes(r *conn.Record) float64 {
	ip, transport := 20.0, 8.0
	if r.Source.Addr().Is6() {
		ip = 40
	}
	if r.Protocol == "tcp" {
		transport = 20
	}
	return ip + transport
}
