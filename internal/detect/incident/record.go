package incident

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/internal/learn/familiar"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A record is what grouping needs of a scored row.
type record struct {
	Alert  bool
	Source netip.Addr
	// Service is set for an alert without a target.
	Service string
	Hit     observation
	Model   string
	// Type, Kind and Verdict are set for an alert only.
	Type    string           `cbor:",omitempty"`
	Kind    familiar.Kind    `cbor:",omitempty"`
	Verdict verdict.Standing `cbor:",omitempty"`
	// Inside says that an alert's source is of the watched network, and Probe that it is an
	// outside one that an inside target ignored or refused.
	Inside bool `cbor:",omitempty"`
	Probe  bool `cbor:",omitempty"`

	// Conversation is set for an alert that has one. The next record of the batch overwrites it.
	Conversation *conn.Conversation `cbor:",omitempty"`

	evidence evidence
	row      int
}

// inDoubt reports whether an alert is unfamiliar, and nobody has called it an attack.
func (r *record) inDoubt() bool { return r.Kind != 0 && r.Verdict != verdict.Attack }

func (r *record) lapsed() bool { return r.Verdict == verdict.Lapsed }

// An observation is what an incident sums up of an alert.
type observation struct {
	_      struct{} `cbor:",toarray"`
	Time   int64
	Target netip.Addr
	Port   port
	Score  float32
}

// A port has the number 0 if its protocol has none.
type port struct {
	_        struct{} `cbor:",toarray"`
	Number   uint16
	Protocol string
}

func (p port) String() string {
	if p.Number == 0 {
		return text.Safe(p.Protocol)
	}
	return strings.TrimSuffix(fmt.Sprintf("%d/%s", p.Number, text.Safe(p.Protocol)), "/")
}

// evidence gives the details of a row that are too costly to compute for all.
type evidence interface {
	// id is that of an incident that the row opens.
	id(row int) string
	example(row int, scope event.Scope) event.Example
	// description is that of an unfamiliar row's kind.
	description(row int) string
}

// A heldRecord is a record with its evidence, kept after its batch is gone.
type heldRecord struct {
	Record      record
	ID          string
	Example     event.Example
	Description string `cbor:",omitempty"`
}

func (h *heldRecord) id(int) string                          { return h.ID }
func (h *heldRecord) example(int, event.Scope) event.Example { return h.Example }
func (h *heldRecord) description(int) string                 { return h.Description }

func (r *record) hold() *heldRecord {
	held := &heldRecord{Record: *r}
	if r.Conversation != nil {
		held.Record.Conversation = new(*r.Conversation)
	}
	if held.Record.evidence = nil; r.Alert {
		held.ID, held.Example = r.evidence.id(r.row), r.evidence.example(r.row, event.OfSource)
	}
	if r.inDoubt() {
		held.Description = r.evidence.description(r.row)
	}
	return held
}

// A Batch is scored records, read with source.Options.IDs.
type Batch struct {
	*source.Batch
	Scores []float64
	// FlowScores, Kinds and Verdicts are as scoring gives them, and each may be nil.
	FlowScores []float64
	Kinds      []familiar.Kind
	Verdicts   []verdict.Standing
	// Types has the attack type of each alert, or is zero.
	Types table.Coded
	// Alerts marks the rows that are above the threshold and not suppressed.
	Alerts []bool
	// Model is the id of the model that gave the scores.
	Model string
	// Explain gives the reasons for the scores of some rows. It is called at most once, for the examples, and may be nil.
	Explain func(rows []int) ([]string, error)
	// Describe says what kind an unfamiliar row is of. It is called once an incident.
	Describe func(row int) (string, error)
}

// A batch yields the records of a Batch.
type batch struct {
	Batch
	*Options
	// conversation is that of the latest record.
	conversation conn.Conversation
	// before counts the records that came before it, in whatever files or messages.
	before int64
	// service is the feature of that name, or -1.
	service int
	// unexplained are the rows of its examples. Explaining them together is several times as fast.
	unexplained []int
	err         error
}

func newBatch(o *Options, s Batch) *batch {
	service := slices.IndexFunc(s.Schema, func(f table.Field) bool { return f.Type == table.Category && strings.EqualFold(f.Name, "service") })
	if s.FlowScores == nil {
		s.FlowScores = s.Scores
	}
	return &batch{Batch: s, Options: o, service: service}
}

func (b *batch) read(r *record, i int) {
	alert := b.Alerts[i]
	*r = record{Alert: alert, Model: b.Model, evidence: b, row: i}
	r.Hit.Time, r.Hit.Score = b.Time(i), float32(b.Scores[i])
	if alert {
		// Harmless flows of the conversation must not lower a bad flow's severity.
		r.Hit.Score, r.Kind, r.Verdict = float32(max(b.Scores[i], b.FlowScores[i])), b.kind(i), b.standing(i)
		r.Type = b.Types.At(i)
	}
	if b.Connections != nil {
		c := &b.Connections[i]
		if r.Source = address(c.Source); alert {
			r.Hit.Target, r.Hit.Port.Protocol = address(c.Destination), transport(c)
			r.Hit.Port.Number = portNumber(c.Destination, c.Protocol)
		}
		if alert && r.Source.IsValid() && r.Hit.Target.IsValid() {
			if len(c.Protocol)+len(c.Sensor) <= maxSentence {
				b.conversation, r.Conversation = c.Conversation(), &b.conversation
			}
			r.Inside = event.Inside(r.Source, c.SourceSide, b.Home)
			r.Probe = !r.Inside && c.Unanswered() && event.Inside(r.Hit.Target, c.DestinationSide, b.Home)
		}
	}
	if alert && b.service >= 0 && !r.Hit.Target.IsValid() {
		r.Service = clip(b.level(b.service, i), maxWord)
	}
}

func (b *batch) kind(i int) familiar.Kind {
	if b.Kinds == nil {
		return 0
	}
	return b.Kinds[i]
}

func (b *batch) standing(i int) verdict.Standing {
	if b.Verdicts == nil {
		return verdict.None
	}
	return b.Verdicts[i]
}

func (b *batch) description(i int) string {
	description, err := b.Describe(i)
	b.err = cmp.Or(b.err, err)
	return clip(description, maxSentence)
}

// address drops any zone, which is free text and no part of an ECS address.
func address(end netip.AddrPort) netip.Addr { return end.Addr().WithZone("") }

// transport names the protocol as ECS does, which tells ICMPv6 from ICMP.
func transport(c *conn.Record) string {
	if c.Protocol == "icmp" && c.Source.Addr().Is6() {
		return "ipv6-icmp"
	}
	return clip(c.Protocol, maxWord)
}

// portNumber is 0 for ICMP, whose types are no ports.
func portNumber(end netip.AddrPort, protocol string) uint16 {
	if protocol == "icmp" {
		return 0
	}
	return end.Port()
}

func (b *batch) level(j, i int) string {
	if code := b.Columns[j][i]; code >= 0 && int(code) < len(b.Schema[j].Levels) {
		return b.Schema[j].Levels[int(code)]
	}
	return ""
}

// id hashes the sensor with the row's time and ends. A row that lacks either is
// identified by its number and its cells.
func (b *batch) id(i int) string {
	key := strconv.AppendInt(append(strconv.AppendQuote(make([]byte, 0, 128), b.Sensor), ' '), b.Time(i), 10)
	if b.Connections != nil {
		c := &b.Connections[i]
		key = strconv.AppendQuote(append(key, " "+c.Source.String()+" "+c.Destination.String()+" "...), c.Protocol)
	}
	if b.Connections == nil || b.Time(i) == table.NoTime {
		key = fmt.Append(key, " ", b.before+int64(i)+1)
		for j, field := range b.Schema {
			if field.Type == table.Category {
				key = fmt.Appendf(key, " %q", b.level(j, i))
			} else {
				key = fmt.Append(key, " ", b.Columns[j][i])
			}
		}
	}
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:10])
}

func (b *batch) example(i int, scope event.Scope) event.Example {
	e := event.Example{File: text.Safe(b.FileOf(i)), Row: b.Positions[i], Time: event.Timestamp(b.Time(i)), Score: float32(b.Scores[i])}
	e.FlowScore, e.Verdict, e.Familiar = float32(b.FlowScores[i]), b.standing(i).String(), new(b.kind(i) == 0)
	if e.AttackType = text.Safe(b.Types.At(i)); !*e.Familiar {
		e.Kind = b.kind(i).String()
	}
	for _, id := range b.IDs {
		switch id.Name {
		case "uid", "flow_id":
			e.UID = text.Safe(clip(string(id.At(i)), maxWord))
		case "community_id":
			e.CommunityID = text.Safe(clip(string(id.At(i)), maxWord))
		}
	}
	if b.Connections != nil {
		c := &b.Connections[i]
		e.Source = event.Endpoint{IP: address(c.Source), Port: portNumber(c.Source, c.Protocol)}
		e.Destination = event.Endpoint{IP: address(c.Destination), Port: portNumber(c.Destination, c.Protocol)}
		e.Transport = text.Safe(transport(c))
		e.SetSize(c.Duration, c.Sent.Bytes, c.Received.Bytes)
		if e.CommunityID == "" && sensor.OfKind(b.Kind) != nil { // a table may lack ports
			e.CommunityID = string(c.AppendCommunityID(nil))
		}
	}
	if !b.NoFeatures {
		e.Features = b.features(i)
	}
	// The model's reasons mean little for traffic that it has not seen, and are costly to find.
	if scope == event.OfKind {
		e.Explanation = text.Safe(b.description(i))
		return e
	}
	if b.Explain != nil {
		b.unexplained = append(b.unexplained, i)
		e.Unexplained = len(b.unexplained)
	}
	return e
}

func (b *batch) features(i int) []event.Feature {
	features := make([]event.Feature, 0, len(b.Schema))
	numbers := make([]float32, len(b.Schema))
	for j, field := range b.Schema {
		if numbers[j] = b.Columns[j][i]; field.Type == table.Number && !table.IsMissing(numbers[j]) {
			features = append(features, event.Feature{Name: field.Name, Number: &numbers[j]})
		} else if level := b.level(j, i); level != "" {
			features = append(features, event.Feature{Name: field.Name, Category: clip(level, maxSentence)})
		}
	}
	return features
}

// explain completes the batch's examples, wherever they have been copied to.
func (g *Grouper) explain(b *batch, events []event.Event) error {
	if b.unexplained == nil {
		return nil
	}
	explanations, err := b.Explain(b.unexplained)
	complete := func(e *event.Example) {
		if e == nil || e.Unexplained == 0 {
			return
		}
		if err == nil {
			e.Explanation = text.Safe(clip(explanations[e.Unexplained-1], maxSentence))
		}
		e.Unexplained = 0
	}
	completeAll := func(examples []event.Example) {
		for k := range examples {
			complete(&examples[k])
		}
	}
	for _, e := range events {
		completeAll(e.Incident.Examples)
	}
	for _, in := range g.open {
		completeAll(in.Examples)
		complete(in.Worst)
	}
	if g.held != nil {
		complete(&g.held.Example)
	}
	return err
}

// The most bytes that are kept of text from traffic.
const maxWord, maxSentence = 64, 512

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
