package conn

// Flags is a set of TCP flags, with the bits of the TCP header.
type Flags uint8

// The flags that bear on a connection's state.
const (
	FIN Flags = 0x01
	SYN Flags = 0x02
	RST Flags = 0x04
	ACK Flags = 0x10
)

// States are Zeek's values of conn_state.
var States = []string{"S0", "S1", "S2", "S3", "SF", "REJ", "RSTO", "RSTR", "RSTOS0", "RSTRH", "SH", "SHR", "OTH"}

// StateOf returns the state nearest to a TCP connection of which only the flags
// seen in each direction are known, and not their order.
func StateOf(sent, received Flags) string {
	switch opened, accepted := sent&SYN != 0, received&SYN != 0; {
	case opened && accepted:
		return closing(sent, received)
	case opened && received&RST != 0:
		return "REJ"
	case opened && sent&RST != 0:
		return "RSTOS0"
	case opened && sent&FIN != 0:
		return "SH"
	case opened && received == 0:
		return "S0"
	case accepted && received&RST != 0:
		return "RSTRH"
	case accepted && received&FIN != 0:
		return "SHR"
	}
	return "OTH"
}

// closing returns the state of a connection that was established.
func closing(sent, received Flags) string {
	switch {
	case sent&received&FIN != 0:
		return "SF"
	case received&RST != 0:
		return "RSTR"
	case sent&RST != 0:
		return "RSTO"
	case sent&FIN != 0:
		return "S2"
	case received&FIN != 0:
		return "S3"
	}
	return "S1"
}

// Unanswered reports whether the State is that of an attempt that was ignored or refused.
func (r *Record) Unanswered() bool {
	return r.State == "S0" || r.State == "REJ" || r.State == "RSTOS0" || r.State == "SH"
}

// failed reports whether a connection was tried and never came about.
func (r *Record) failed() bool { return r.Unanswered() || r.State == "OTH" && r.Received.Packets == 0 }
