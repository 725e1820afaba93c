// Package field is the one table of column names: it says what a column of flow records
// holds, however its sensor, exporter or log shipper spells and nests it.
package field

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/swapcon/swapcon/table"
)

// A Field is what a column holds.
type Field uint8

// The fields. "Sent" is from the source, which in a one-way record is all that it counts.
const (
	None Field = iota
	Start
	End
	// Time is any other time, such as when the record was received.
	Time
	Duration
	Source
	Destination
	// Address is any other, such as a next hop or a MAC address.
	Address
	SourcePort
	Port
	// TranslatedPort is a source port after NAT.
	TranslatedPort
	Protocol
	Service
	SentPackets
	SentBytes
	ReceivedPackets
	ReceivedBytes
	// Packets and Bytes count both directions.
	Packets
	Bytes
	Flags
	ReceivedFlags
	ICMPType
	ICMPCode
	Sampling
	Exporter
	InputInterface
	OutputInterface
	// Action says whether a firewall let the packets through.
	Action
	RowNumber
	RecordID
	// Metadata is what a shipper or a collector adds about itself.
	Metadata
	// Local says which side is the local network.
	Local
	// Verdict is another detector's.
	Verdict
	AttackName
	// AttackDetail is an attack's number or description.
	AttackDetail
	Difficulty
	// Provenance names the data set or the file.
	Provenance
	// Name is that of a host or a person.
	Name
	count
)

// envelope matches what shippers and search tools put before a record's own key. Only
// these are taken off, as the last part alone would make source.bytes the same as bytes.
var envelope = regexp.MustCompile(`(?i)^(?:(?:_source|fields|result|json|data|record|doc|message|parsed|body|attributes|payload|log|event|netflow|eve)\.|` +
	`(?:zeek|bro|corelight|suricata)[._](?:(?:connection|conn|dns|ssl|http)\.)?|(?:connection|conn)\.)`)

// Unwrapped returns a name, and then what is left as each of a shipper's prefixes is taken off.
func Unwrapped(name string) []string {
	names := []string{strings.TrimSuffix(name, ".keyword")} // Elasticsearch's copy of a text field
	for {
		last := names[len(names)-1]
		prefix := envelope.FindString(last)
		if prefix == "" || prefix == last {
			return names
		}
		names = append(names, last[len(prefix):])
	}
}

// Prepare compiles the spellings, which otherwise delays the first look-up by milliseconds.
func Prepare() { patterns() }

// Of returns the field that a name stands for in any table.
func Of(name string) Field { return lookUp(name, false) }

// OfFlow is Of for a table that is known to be of flows, where short names such as sp and end count too.
func OfFlow(name string) Field { return lookUp(name, true) }

func lookUp(name string, ofFlow bool) Field {
	for _, name := range Unwrapped(name) {
		key := table.Key(name)
		for f, p := range patterns() {
			if p.anywhere != nil && p.anywhere.MatchString(key) || ofFlow && p.inFlows != nil && p.inFlows.MatchString(key) {
				return Field(f)
			}
		}
		if shipperMetadata.MatchString(name) {
			return Metadata
		}
	}
	return None
}

// OfAddress says which end a column is that holds addresses, by the words of its name.
func OfAddress(name string) Field {
	switch name = strings.ToLower(name); {
	case sourceWord.MatchString(name):
		return Source
	case destinationWord.MatchString(name):
		return Destination
	}
	return Address
}

// Columns has the field of each column of a table.
type Columns []Field

// Find names the columns of a table. Short names count if it has a source and a destination address.
func Find(names []string) Columns {
	c := make(Columns, len(names))
	for j, name := range names {
		c[j] = OfFlow(name)
	}
	if c.Place(Source) < 0 || c.Place(Destination) < 0 {
		for j, name := range names {
			c[j] = Of(name)
		}
	}
	return c
}

// Place returns the first column that holds a field, or -1.
func (c Columns) Place(f Field) int { return slices.Index(c, f) }

// Unit returns the unit that the name of a time or a duration states, or 0. ECS's event.duration
// and CICFlowMeter's Flow Duration imply theirs.
func Unit(name string) time.Duration {
	for _, name := range Unwrapped(name) {
		switch key := table.Key(name); {
		case key == "eventduration", strings.HasSuffix(key, "ns"), strings.HasSuffix(key, "nanoseconds"):
			return time.Nanosecond
		case key == "flowduration", strings.HasSuffix(key, "us"), strings.HasSuffix(key, "microseconds"):
			return time.Microsecond
		case strings.HasSuffix(key, "ms"), strings.HasSuffix(key, "msec"), strings.HasSuffix(key, "milliseconds"):
			return time.Millisecond
		case strings.HasSuffix(key, "seconds"), strings.HasSuffix(key, "sec"):
			return time.Second
		}
	}
	return 0
}
