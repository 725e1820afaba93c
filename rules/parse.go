package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/table"
)

// MaxBytes is the size of the largest rules file.
const MaxBytes = 1 << 20

// Load reads a rules file.
func Load(path string) (Set, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	set, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}

// LoadSuppress reads a file of rules that hide alerts. It refuses a rule that would
// hide nearly all of them, unless that ends within a year, as for maintenance.
func LoadSuppress(path string) (Set, error) {
	set, err := Load(path)
	for _, rule := range set {
		if !rule.selective && rule.to > time.Now().AddDate(1, 0, 0).UnixNano() {
			return nil, fmt.Errorf("%s: %q matches all traffic, so it would hide every alert\nhint: narrow it with src, dst, host, port or service, or end it within a year with to", path, rule.Name)
		}
	}
	return set, err
}

// Read reads rules from a stream. A key that it does not know is an error, since
// the rule would match more than was meant without it.
func Read(r io.Reader) (Set, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the rules are over the limit of %d MiB", MaxBytes>>20)
	}
	var list []yaml.Node
	// Files that were joined may be several documents.
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		more, err := ruleList(&document)
		if err != nil {
			return nil, err
		}
		list = append(list, more...)
	}
	if len(list) == 0 {
		return nil, errNoList
	}
	set, errs := make(Set, len(list)), make([]error, len(list))
	parallel.Chunks(0, len(list), chunkRules, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			set[i], errs[i] = parseRule(&list[i])
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return set, nil
}

// chunkRules is how many rules a thread takes at a time.
const chunkRules = 512

var errNoList = errors.New("there is no list of rules\nhint: start each rule with a dash, as in \"- label: benign\"")

// ruleList returns the list that a document is, or has under the key "rules".
func ruleList(document *yaml.Node) (list []yaml.Node, err error) {
	if document.Decode(&list) == nil {
		return list, nil
	}
	var file struct{ Rules []yaml.Node }
	if document.Decode(&file) != nil || len(file.Rules) == 0 {
		return nil, fmt.Errorf("line %d: %w", document.Line, errNoList)
	}
	return file.Rules, nil
}

func parseRule(node *yaml.Node) (Rule, error) {
	var keys map[string]yaml.Node
	if err := node.Decode(&keys); err != nil || len(keys) == 0 {
		return Rule{}, fmt.Errorf("line %d: a rule has keys such as label and src, each once\nhint: write several values as a list, as in \"port: [80, 443]\"", node.Line)
	}
	rule := Rule{Name: fmt.Sprint(Unnamed, node.Line), from: table.NoTime + 1, to: -(table.NoTime + 1)}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := keys[key]
		if err := rule.set(strings.ToLower(key), &value); err != nil {
			return Rule{}, fmt.Errorf("line %d, %s: %w", value.Line, key, err)
		}
	}
	if rule.from > rule.to {
		return Rule{}, fmt.Errorf("line %d: the time span ends before it starts", node.Line)
	}
	if rule.Uses("from") || rule.Uses("to") {
		rule.projections = append(rule.projections, projection{timeAxis, []interval{{numberPoint(rule.from), numberPoint(rule.to)}}})
	}
	return rule, nil
}

func (rule *Rule) set(key string, node *yaml.Node) error {
	values := make([]string, 1)
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		values[0] = node.Value // decoding takes several times as long
	} else if node.Decode(&values[0]) != nil && node.Decode(&values) != nil {
		return errors.New("give a value or a list of values")
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(v string) bool { return strings.Trim(v, ", \t\n") == "" }) {
		return errors.New("the value is empty\nhint: leave the key out to match anything")
	}
	if len(values) > 1 && slices.Contains([]string{"name", "label", "from", "to"}, key) {
		return errors.New("give one value")
	}
	rule.keys = append(rule.keys, key)
	switch key {
	case "name":
		rule.Name = values[0]
		return nil
	case "label":
		return rule.setLabel(values[0])
	case "from", "to":
		return rule.setTime(key, values[0])
	}
	holds, err := rule.parseCondition(key, strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(values, " "), ",", " "))))
	rule.conditions = append(rule.conditions, holds)
	return err
}

var labels = map[string]table.Label{
	"benign": table.Benign, "normal": table.Benign, "attack": table.Attack, "malicious": table.Attack,
	"unlabelled": table.Unlabelled, "unlabeled": table.Unlabelled, "unknown": table.Unlabelled,
}

func (rule *Rule) setLabel(word string) error {
	if rule.Label, rule.Labels = labels[strings.ToLower(word)]; !rule.Labels {
		return fmt.Errorf("%q is not a label\nhint: write benign, attack or unlabelled, and put the kind of attack in name", word)
	}
	return nil
}

func (rule *Rule) setTime(key, text string) error {
	at, err := cell.Time([]byte(text), cell.UnknownOrder)
	if err != nil {
		if at, err = cell.Epoch([]byte(text)); err != nil {
			return fmt.Errorf("%q is not a time with one reading\nhint: write 2024-05-02, 2024-05-02 09:00 (UTC) or 2024-05-02T09:00+02:00", text)
		}
	} else if key == "to" {
		// The end includes the whole of the last unit written.
		at += int64([]time.Duration{24 * time.Hour, time.Minute, time.Second}[clockColons(text)]) - 1
	}
	if key == "from" {
		rule.from, rule.conditions = at, append(rule.conditions, func(r *conn.Record) bool { return r.Time >= at })
	} else {
		rule.to, rule.conditions = at, append(rule.conditions, func(r *conn.Record) bool { return r.Time <= at && r.Time != table.NoTime })
	}
	return nil
}

// clockColons is 0 for a date, 1 with minutes and 2 with seconds.
func clockColons(text string) int {
	first := strings.IndexByte(text, ':')
	if first < 0 {
		return 0
	}
	if len(text) > first+3 && text[first+3] == ':' {
		return 2
	}
	return 1
}

// parseCondition also notes whether the condition is selective.
func (rule *Rule) parseCondition(key string, values []string) (condition, error) {
	switch key {
	case "src", "dst", "host":
		all, err := parseAll(values, parseNetwork)
		n, on := newNetworks(all), axis(slices.Index([]string{sourceAxis: "src", destinationAxis: "dst", hostAxis: "host"}, key))
		rule.selective, rule.projections = rule.selective || !n.coverFamily(), append(rule.projections, project(on, n, networkInterval))
		return func(r *conn.Record) bool {
			return on != destinationAxis && n.contain(r.Source) || on != sourceAxis && n.contain(r.Destination)
		}, err
	case "port", "dst_port", "src_port":
		all, err := parseAll(values, parsePorts)
		p := newPorts(all)
		if rule.selective = rule.selective || !p.coverAll(); key == "src_port" {
			rule.projections = append(rule.projections, project(sourcePortAxis, p, portInterval))
			return func(r *conn.Record) bool { return p.contain(r, r.Source) }, err
		}
		rule.projections = append(rule.projections, project(portAxis, p, portInterval))
		return func(r *conn.Record) bool { return p.contain(r, r.Destination) }, err
	case "proto":
		names, err := parseAll(values, func(value string) (string, error) { return usualProtocol(conn.ParseProtocol(value)), nil })
		rule.selective = rule.selective || !slices.Contains(names, "tcp") || !slices.Contains(names, "udp")
		rule.projections = append(rule.projections, project(protocolAxis, names, wordInterval))
		return func(r *conn.Record) bool { return slices.Contains(names, usualProtocol(r.Protocol)) }, err
	case "service":
		rule.selective = true
		// Zeek says ssl where Suricata says tls.
		if slices.Contains(values, "ssl") || slices.Contains(values, "tls") {
			values = append(values, "ssl", "tls")
		}
		rule.projections = append(rule.projections, project(serviceAxis, values, wordInterval))
		return func(r *conn.Record) bool { return hasService(r, values) }, nil
	}
	return nil, errors.New("no such key\nhint: the keys are name, label, src, dst, host, port, src_port, proto, service, from and to")
}

// usualProtocol gives a protocol one name, whichever its sensor has for it.
func usualProtocol(name string) string {
	if name == "tcp" || name == "udp" {
		return name
	}
	if number, ok := (&conn.Record{Protocol: name}).ProtocolNumber(); ok {
		return conn.ProtocolName(number)
	}
	return name
}

func parseAll[T any](values []string, parse func(string) (T, error)) (parsed []T, err error) {
	parsed = make([]T, len(values))
	for i, value := range values {
		if parsed[i], err = parse(value); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	if host, err := netip.ParseAddr(text); err == nil {
		return host.Unmap().Prefix(host.Unmap().BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is not an address or a network\nhint: write 10.0.0.5, 10.0.0.0/24 or 2001:db8::/32", text)
	}
	// Records have IPv4 addresses in their plain form.
	if bits := network.Bits() - 96; network.Addr().Is4In6() && bits >= 0 {
		return network.Addr().Unmap().Prefix(bits)
	}
	return network.Masked(), nil
}

func parsePorts(text string) (portRange, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, err := strconv.ParseUint(from, 10, 16)
	last, errLast := strconv.ParseUint(to, 10, 16)
	if err != nil || errLast != nil || first > last {
		return portRange{}, fmt.Errorf("%q is not a port or a range\nhint: write 22 or 8000-8100", text)
	}
	return portRange{uint16(first), uint16(last)}, nil
}
