// Package rules matches connections by address, port, service and time. Rules
// label one's own traffic for training, and hide known alerts in live use.
//
// A rules file is a list in YAML. A rule matches when all that it names agrees,
// and the first that matches wins:
//
//	rules:
//	  - name: port scan from the audit laptop
//	    label: attack
//	    src: 10.0.9.14
//	    from: 2024-05-02 09:00
//	    to: 2024-05-02 11:30
//	  - label: benign
//	    src: [10.0.0.0/16, 2001:db8::/32]
package rules

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/table"
)

// A Set is rules in order of precedence.
type Set []Rule

// Unnamed starts the Name of a rule that was given none.
const Unnamed = "rule on line "

// A Rule describes some connections. One without conditions matches all.
type Rule struct {
	// Name is the one given, or else says where the rule stands in its file.
	Name string
	// Label is what the rule makes of a connection, and Labels says that it has one.
	Label  table.Label
	Labels bool

	conditions  []condition
	projections []projection
	// keys are those that the rule was written with.
	keys []string
	// selective says that a condition other than time leaves out ordinary traffic.
	selective bool
	// from and to bound the time span.
	from, to int64
}

type condition func(*conn.Record) bool

// Alerted is the rule that labels as attacks the connections on which the
// sensor's own signatures fired.
var Alerted = Rule{
	Name: "Suricata alert", Label: table.Attack, Labels: true,
	conditions: []condition{func(r *conn.Record) bool { return r.Alerted }},
}

// Match returns the index of the first rule that matches, or -1. For many rules, [Set.Index] is faster.
func (s Set) Match(r *conn.Record) int {
	for i := range s {
		if s[i].matches(r) {
			return i
		}
	}
	return -1
}

// Uses reports whether the rule was written with a key, such as "port".
func (rule *Rule) Uses(key string) bool { return slices.Contains(rule.keys, key) }

func (rule *Rule) matches(r *conn.Record) bool {
	for _, holds := range rule.conditions {
		if !holds(r) {
			return false
		}
	}
	return true
}

type networks []netip.Prefix

// newNetworks leaves out those that lie inside another, and sorts the rest.
func newNetworks(all []netip.Prefix) (n networks) {
	// In this order a network comes before those inside it.
	for _, p := range slices.SortedFunc(slices.Values(all), netip.Prefix.Compare) {
		if n == nil || !n[len(n)-1].Overlaps(p) {
			n = append(n, p)
		}
	}
	return n
}

func (n networks) contain(host netip.AddrPort) bool {
	i, found := slices.BinarySearchFunc(n, host.Addr(), func(p netip.Prefix, a netip.Addr) int { return p.Addr().Compare(a) })
	return found || i > 0 && n[i-1].Contains(host.Addr())
}

// coverFamily reports whether the networks hold all of IPv4 or all of IPv6.
func (n networks) coverFamily() bool {
	var share [2]float64
	for _, p := range n {
		share[p.Addr().BitLen()/128] += math.Ldexp(1, -p.Bits())
	}
	return max(share[0], share[1]) >= 1
}

// A portRange includes both ends.
type portRange struct{ first, last uint16 }

type ports []portRange

// newPorts joins the ranges that touch, and sorts them.
func newPorts(all []portRange) (p ports) {
	for _, r := range slices.SortedFunc(slices.Values(all), func(a, b portRange) int { return cmp.Compare(a.first, b.first) }) {
		if last := len(p) - 1; last >= 0 && int(r.first) <= int(p[last].last)+1 {
			p[last].last = max(p[last].last, r.last)
		} else {
			p = append(p, r)
		}
	}
	return p
}

// contain is false for ICMP, whose types are no ports.
func (p ports) contain(r *conn.Record, host netip.AddrPort) bool {
	i, _ := slices.BinarySearchFunc(p, host.Port(), func(p portRange, port uint16) int { return cmp.Compare(p.last, port) })
	return i < len(p) && p[i].first <= host.Port() && r.Protocol != "icmp"
}

// coverAll reports whether the ranges hold every port from 1 up.
func (p ports) coverAll() bool { return len(p) > 0 && p[0].first <= 1 && p[0].last == math.MaxUint16 }

// hasService reports whether any of a connection's services is among names.
func hasService(r *conn.Record, names []string) bool {
	for service := range strings.SplitSeq(r.Service, ",") {
		if slices.Contains(names, service) {
			return true
		}
	}
	return false
}
