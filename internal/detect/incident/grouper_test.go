package incident

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/learn/familiar"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/internal/output/ecs"
	"github.com/swapcon/swapcon/internal/output/incidentlist"
	"github.com/swapcon/swapcon/rules"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var schema = table.Schema{{Name: "size"}, {Name: "service", Type: table.Category, Levels: []string{"web", "=cmd\x1b[2J\u202e"}}}

const (
	noon    = int64(1_700_000_000 * time.Second)
	undated = time.Duration(math.MinInt64)
	day     = 24 * time.Hour
)

// A flow goes from one numbered host to another, some time after noon. Host 0 is unknown.
type flow struct {
	at              time.Duration
	from, to, port  int
	benign, private bool
	service         int
	kind            familiar.Kind
	verdict         verdict.Standing
	attackType      string
}

// hostAddress is outside, unless Options.Home has it.
func hostAddress(n int) netip.Addr {
	if n == 0 {
		return netip.Addr{}
	}
	return netip.AddrFrom4([4]byte{11, byte(n >> 16), byte(n >> 8), byte(n)})
}

func private(end netip.AddrPort) netip.AddrPort {
	b := end.Addr().As4()
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, b[1], b[2], b[3]}), end.Port())
}

// scored makes a batch of flows that follow a number of others.
func scored(flows []flow, before int) Batch {
	s := Batch{Model: "m1", Batch: &source.Batch{Table: *table.New(schema, len(flows)), File: "log"}}
	s.Explain = func(rows []int) (texts []string, _ error) {
		for _, row := range rows {
			texts = append(texts, fmt.Sprint("size=", s.Columns[0][row]))
		}
		return texts, nil
	}
	s.Describe = func(row int) (string, error) { return fmt.Sprintf("sort %d", s.Kinds[row]), nil }
	for i, f := range flows {
		s.Kinds, s.Verdicts = append(s.Kinds, f.kind), append(s.Verdicts, f.verdict)
		s.Types.Levels, s.Types.Codes = append(s.Types.Levels, f.attackType), append(s.Types.Codes, int32(i))
		c, score := conn.Record{Time: noon + int64(f.at)}, 1.0
		if f.from != 0 {
			c.Source, c.Destination = netip.AddrPortFrom(hostAddress(f.from), 40000), netip.AddrPortFrom(hostAddress(f.to), uint16(f.port))
			c.Protocol = "tcp"
		}
		if f.private {
			c.Source, c.Destination = private(c.Source), private(c.Destination)
		}
		if f.at == undated {
			c.Time = table.NoTime
		}
		if f.benign {
			score = 0
		}
		s.Columns[0][i], s.Columns[1][i] = float32(6000*score), float32(f.service)
		s.Times, s.Connections, s.Scores = append(s.Times, c.Time), append(s.Connections, c), append(s.Scores, score)
		s.Positions, s.Alerts = append(s.Positions, int64(before+i+1)), append(s.Alerts, !f.benign)
	}
	return s
}

func add(g *Grouper, flows ...flow) []event.Event { return must(g.Add(scored(flows, 0))) }

func group(flows []flow) []event.Event {
	g := New(Options{})
	return append(add(g, flows...), g.Flush()...)
}

func repeat(n int, f func(i int) flow) (flows []flow) {
	for i := range n {
		flows = append(flows, f(i))
	}
	return flows
}

// expect compares the messages of the closing events, the most serious first.
func expect(t *testing.T, events []event.Event, want ...string) {
	t.Helper()
	var list List
	list.Add(events)
	var got []string
	for _, e := range list.Ranked() {
		got = append(got, e.Message)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestScanIsOneIncident(t *testing.T) {
	g := New(Options{})
	scan := repeat(10_000, func(i int) flow { return flow{at: time.Duration(i) * time.Millisecond, from: 1, to: 2, port: i + 1} })
	events := add(g, scan[0])
	if len(events) != 1 || events[0].Action != event.IncidentOpened || !strings.Contains(events[0].Incident.LastExample().Explanation, "size=6000") {
		t.Fatalf("the first alert gave %+v", events)
	}
	events = slices.Concat(events, add(g, scan[1:]...), g.Flush())
	var ids []string
	for _, e := range events {
		ids = append(ids, strings.TrimPrefix(e.ID, events[0].Incident.ID))
	}
	if want := []string{"-1", "-10", "-100", "-1000", "-10000", "-10000-closed"}; !slices.Equal(ids, want) {
		t.Errorf("got the updates %v", ids)
	}
	expect(t, events, "11.0.0.1 to 11.0.0.2 on 10,000 ports: 10,000 alerts in 9s, 100% of its flows")
	if other := add(New(Options{Sensor: "other"}), scan[0]); other[0].ID == events[0].ID {
		t.Error("two sensors share an id")
	}
}

func TestIncidentNamesItsCommonTypesAcrossARestart(t *testing.T) {
	flows := repeat(100, func(i int) flow {
		return flow{from: 1, to: 2, port: 80, attackType: []string{"scan", "flood\x1b", "scan"}[i%3]}
	})
	flows[0].attackType = "stray"
	before, after := New(Options{}), New(Options{})
	add(before, flows[:70]...)
	if err := after.UnmarshalBinary(must(before.MarshalBinary())); err != nil {
		t.Fatal(err)
	}
	add(after, flow{from: 1, to: 2, port: 80, attackType: "unknown"})
	if message := after.Flush()[0].Message; !strings.HasSuffix(message, `, of type scan and flood\x1b`) {
		t.Error(message)
	}
}

func TestSweepIsOneIncident(t *testing.T) {
	expect(t, group(repeat(500, func(i int) flow { return flow{from: 1, to: 2 + i, port: 22, benign: i%5 == 1} })),
		"11.0.0.1 to 400 targets on 22/tcp: 400 alerts, 80% of its flows")
}

func TestMinorSourcesAreFoldedUntilTheyGrow(t *testing.T) {
	flows := repeat(300, func(i int) flow { return flow{from: 100 + i, to: 1, port: 23} })
	flows = append(flows, repeat(50, func(i int) flow { return flow{from: 100, to: 1, port: 1000 + i} })...)
	events := group(append(flows, flow{from: 999, to: 2, port: 80}))
	expect(t, events, "11.0.0.100 to 11.0.0.1 on 51 ports: 51 alerts, 100% of its flows",
		"300 sources to 11.0.0.1 on 19 ports: 318 alerts", "11.0.3.231 to 11.0.0.2 on 80/tcp: 1 alert")
	if i := slices.IndexFunc(events, func(e event.Event) bool { return e.Incident.Folded > 0 }); events[i].Action != event.IncidentOpened || events[i].Incident.Alerts != major || events[i].Incident.Folded != major-1 {
		t.Errorf("the promotion gave %+v", events[i])
	}
}

func TestTime(t *testing.T) {
	minutes := func(from time.Duration, n int) []flow {
		return repeat(n, func(i int) flow { return flow{at: from + time.Duration(i)*time.Minute, from: 1, to: 2, port: 22} })
	}
	others := func(from time.Duration, n int) []flow {
		return repeat(n, func(i int) flow { return flow{at: from + time.Duration(i)*time.Second, from: 3, to: 4, benign: true} })
	}
	for name, c := range map[string]struct {
		flows [][]flow
		want  []string
	}{
		"a pause ends an incident":     {[][]flow{minutes(0, 3), minutes(2*time.Hour, 2)}, []string{"3 alerts in 2m0s", "2 alerts in 1m0s"}},
		"even at the last record":      {[][]flow{minutes(0, 3), minutes(2*time.Hour, 1)}, []string{"3 alerts in 2m0s", "1 alert"}},
		"a sparse log keeps its times": {[][]flow{minutes(0, 1), minutes(40*time.Minute, 1), others(0, 1)}, []string{"2 alerts in 40m0s"}},
		"a day ends one":               {[][]flow{minutes(0, 1500)}, []string{"1,440 alerts in 23h59m", "60 alerts in 59m0s"}},
		"a late record joins":          {[][]flow{minutes(0, 2), minutes(-day, 1), minutes(2*time.Minute, 1)}, []string{"4 alerts in 24h2m"}},
		"a backlog ends nothing":       {[][]flow{minutes(0, 2), others(-day, 1500), minutes(2*time.Minute, 2)}, []string{"4 alerts in 3m0s"}},
		"a wild stamp ahead":           {[][]flow{minutes(0, 2), minutes(9999*day, 1), minutes(2*time.Minute, 1)}, []string{"4 alerts in 2m0s"}},
		"a wild stamp behind":          {[][]flow{minutes(0, 2), minutes(-time.Duration(noon), 1), minutes(2*time.Minute, 1)}, []string{"4 alerts in 2m0s"}},
		"a wild first stamp":           {[][]flow{others(9999*day, 1), minutes(0, 3), minutes(2*time.Hour, 2)}, []string{"3 alerts in 2m0s", "2 alerts in 1m0s"}},
		"a log of an earlier year":     {[][]flow{minutes(0, 3), minutes(-400*day, 2)}, []string{"3 alerts in 2m0s", "2 alerts in 1m0s"}},
		"a clock that was set back":    {[][]flow{others(0, 1), others(-day, 1000), minutes(time.Hour-day, 3), minutes(4*time.Hour-day, 2)}, []string{"3 alerts in 2m0s", "2 alerts in 1m0s"}},
		"a record without its stamp":   {[][]flow{minutes(0, 2), minutes(undated, 1)}, []string{"3 alerts in 1m0s"}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, counts := range c.want {
				c.want[i] = "11.0.0.1 to 11.0.0.2 on 22/tcp: " + counts
				if counts != "1 alert" {
					c.want[i] += ", 100% of its flows"
				}
			}
			expect(t, group(slices.Concat(c.flows...)), c.want...)
		})
	}
}

func TestQuietFeed(t *testing.T) {
	g := New(Options{})
	add(g, flow{from: 1, to: 2, port: 22})
	expect(t, g.Idle(59*time.Minute))
	expect(t, g.Idle(2*time.Minute), "11.0.0.1 to 11.0.0.2 on 22/tcp: 1 alert")
	if events := add(g, flow{at: 61 * time.Minute, from: 1, to: 2}); len(events) != 1 {
		t.Errorf("the first alert after the quiet gave %v", events)
	}
	if events := append(add(g, flow{at: day, from: 3, to: 4}), g.Idle(time.Millisecond)...); len(events) != 1 || events[0].Action != event.IncidentOpened {
		t.Errorf("a lone leap gave %v", events)
	}
}

// The records are held up in the last second of the first incident's window.
func TestShortPauseChangesNothing(t *testing.T) {
	before := []flow{{from: 1, to: 2}}
	for at := 15 * time.Minute; at <= time.Hour; at += 15 * time.Minute {
		before = append(before, flow{at: at - time.Second, from: 3, to: 4, benign: true})
	}
	after := []flow{{at: time.Hour, from: 5, to: 6}, {at: time.Hour, from: 1, to: 2}}
	events := func(pause time.Duration) []event.Event {
		g := New(Options{})
		return slices.Concat(add(g, before...), g.Idle(pause), must(g.Add(scored(after, len(before)))), g.Flush())
	}
	if got, want := events(5*time.Second), events(0); !reflect.DeepEqual(got, want) {
		t.Errorf("with a pause\n%v\nand without\n%v", got, want)
	}
}

func TestRecordsWithoutTimesOrAddresses(t *testing.T) {
	flows := repeat(2*undatedWindow, func(i int) flow { return flow{at: undated, benign: i >= 30} })
	g := New(Options{})
	expect(t, add(g, flows...), "service web: 30 alerts")
}

// mixed has scans, probes, pauses, late records and wild ones.
func mixed() []flow {
	rng := rand.New(rand.NewPCG(1, 2))
	var now time.Duration
	return repeat(6000, func(int) flow {
		now += time.Duration(rng.IntN(20)) * time.Second
		f := flow{at: now, from: 1 + rng.IntN(1+rng.IntN(400)), to: 1000 + rng.IntN(1+rng.IntN(60)), port: rng.IntN(2000), benign: rng.IntN(3) == 0}
		switch n := rng.IntN(1000); {
		case n == 0:
			now += 2 * time.Hour
		case n < 10:
			f.at += time.Duration(rng.IntN(200)-100) * day
		case n < 300:
			f.from = 1 + n%3
		}
		if rng.IntN(3) == 0 {
			f.kind = familiar.Kind(1 + rng.IntN(5))
		}
		if rng.IntN(20) == 0 {
			f.verdict = verdict.Lapsed
		}
		return f
	})
}

func TestBatchesAndRestartsChangeNothing(t *testing.T) {
	flows := mixed()
	want := group(flows)
	for _, size := range []int{1, 37, 1000} {
		var got []event.Event
		g := New(Options{})
		for lo := 0; lo < len(flows); lo += size {
			got = append(got, must(g.Add(scored(flows[lo:min(lo+size, len(flows))], lo)))...)
			if size > 1 || g.held != nil {
				saved := must(g.MarshalBinary())
				g = New(Options{})
				if err := g.UnmarshalBinary(saved); err != nil {
					t.Fatal(err)
				}
			}
		}
		if got = append(got, g.Flush()...); !reflect.DeepEqual(got, want) {
			t.Errorf("batches of %d give other events", size)
		}
	}
	checkAccounts(t, flows, want)
}

// checkAccounts requires that each alert is in a closed incident, and each id new.
func checkAccounts(t *testing.T, flows []flow, events []event.Event) {
	t.Helper()
	left, ids := len(slices.DeleteFunc(slices.Clone(flows), func(f flow) bool { return f.benign })), map[string]bool{}
	for _, e := range events {
		if ids[e.ID] = true; e.Action == event.IncidentClosed {
			left -= e.Incident.Alerts - e.Incident.Folded
		}
	}
	if left != 0 || len(ids) != len(events) {
		t.Errorf("%d alerts are unaccounted for, and %d events have %d ids", left, len(events), len(ids))
	}
}

func TestDamagedStateCausesNoPanic(t *testing.T) {
	flows, g := mixed(), New(Options{})
	add(g, flows[:150]...)
	saved, rng, refused := must(g.MarshalBinary()), rand.New(rand.NewPCG(3, 4)), 0
	for range 300 {
		data, g := slices.Clone(saved), New(Options{})
		data[rng.IntN(len(data))] = byte(rng.Uint32())
		if g.UnmarshalBinary(data) != nil {
			refused++
		}
		for _, e := range append(add(g, flows[150:160]...), g.Flush()...) {
			ecs.Encoder{}.Append(nil, e)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

var floods = map[string]func(i int) flow{
	"scan":    func(i int) flow { return flow{from: 1, to: 2, port: i} },
	"sources": func(i int) flow { return flow{from: 10 + i, to: 2, port: 80} },
	"targets": func(i int) flow { return flow{from: 1, to: 10 + i, port: 80} },
	"both":    func(i int) flow { return flow{from: 10 + i, to: 10 + i, port: 80} },
	"kinds":   func(i int) flow { return flow{from: 10 + i, to: 2, port: 80, kind: familiar.Kind(1 + i)} },
	"bursts":  func(i int) flow { return flow{from: 10 + i/25, to: 10 + i, port: 80} },
}

func TestFloodsAreBounded(t *testing.T) {
	const n = 100_000
	for name, flood := range floods {
		t.Run(name, func(t *testing.T) {
			flows, g := repeat(n, flood), New(Options{})
			for i := n / 2; i < n; i += 500 {
				flows[i] = flow{from: 5, to: 2, port: i / 500} // a slow scanner amid it
			}
			events := add(g, flows...)
			size := len(must(g.MarshalBinary()))
			if len(g.hosts.all) > maxHosts || len(g.open) > maxOpen+1 || len(events) > 3*maxOpen || size > 8<<20 {
				t.Errorf("%d hosts, %d open incidents, %d events and %d bytes", len(g.hosts.all), len(g.open), len(events), size)
			}
			t.Log(len(events), "events and", size, "bytes of state")
			events = append(events, g.Flush()...)
			checkAccounts(t, flows, events)
			found := slices.ContainsFunc(events, func(e event.Event) bool {
				return e.Incident.Scope == event.OfSource && e.Incident.TopSources[0] == hostAddress(5) && e.Incident.Alerts == 100
			})
			if !found && name != "bursts" {
				t.Error("the flood hides the scanner")
			}
			if e := events[slices.IndexFunc(events, func(e event.Event) bool { return e.Action == event.IncidentClosed })]; (name == "sources" || name == "targets") && math.Abs(float64(max(e.Incident.Sources, e.Incident.Targets))/n-1) > 0.1 {
				t.Errorf("got %s", e.Message)
			}
		})
	}
}

func BenchmarkFlood(b *testing.B) {
	for name, flood := range floods {
		b.Run(name, func(b *testing.B) {
			s, g := scored(repeat(1<<19, flood), 0), New(Options{})
			must(g.Add(s))
			for b.Loop() {
				must(g.Add(s))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*s.Len()), "ns/alert")
		})
	}
}

func TestSuppress(t *testing.T) {
	g, filter := New(Options{}), NewFilter(must(rules.Read(strings.NewReader("rules:\n- src: 11.0.0.1\n- port: 9\n- port: 22\n"))))
	b := scored([]flow{{from: 1, to: 2, port: 22}, {from: 1, to: 2, benign: true}, {from: 3, to: 2, port: 22}, {from: 3, to: 2, port: 80}}, 0)
	hiddenBy := must(filter.Apply(b.Batch, b.Alerts))
	expect(t, append(must(g.Add(b)), g.Flush()...), "11.0.0.3 to 11.0.0.2 on 80/tcp: 1 alert")
	if g.Counts().Alerts != 1 || !slices.Equal(filter.Hidden(), []int{1, 0, 1}) || hiddenBy[1] != nil || hiddenBy[2].Name != "rule on line 4" {
		t.Errorf("got %+v, %v and %v", g.Counts(), filter.Hidden(), hiddenBy)
	}
}

func TestModelAndFeaturesAreSaved(t *testing.T) {
	g, resumed, b := New(Options{}), New(Options{}), scored([]flow{{from: 1, to: 2}, {from: 3, to: 4}, {from: 5, to: 6}}, 0)
	b.Columns[0][1], b.Columns[0][2], b.Columns[1][2] = 0, table.Missing(), table.Missing()
	must(g.Add(b))
	if err := resumed.UnmarshalBinary(must(g.MarshalBinary())); err != nil {
		t.Fatal(err)
	}
	events := resumed.Flush()
	for i, want := range []string{
		`[{"name":"size","number":6000},{"name":"service","category":"web"}]`,
		`[{"name":"size","number":0},{"name":"service","category":"web"}]`,
		`null`,
	} {
		if got := must(json.Marshal(events[i].Incident.LastExample().Features)); string(got) != want || events[i].Model != "m1" {
			t.Errorf("got the model %q and the features %s", events[i].Model, got)
		}
	}
}

func TestECSFields(t *testing.T) {
	e := add(New(Options{Sensor: "dmz"}), flow{from: 1, to: 2, port: 22})[0]
	var document map[string]any
	if err := json.Unmarshal(ecs.Encoder{}.Append(nil, e), &document); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"@timestamp": "2023-11-14T22:13:20Z", "event.id": e.ID, "event.kind": "alert", "event.category": "[intrusion_detection network]",
		"event.type": "[info]", "event.sequence": "1", "observer.name": "dmz", "source.ip": "11.0.0.1", "source.port": "40000",
		"destination.ip": "11.0.0.2", "destination.port": "22", "network.transport": "tcp", "related.ip": "[11.0.0.1 11.0.0.2]",
		"swapcon.incident.id": e.Incident.ID, "swapcon.incident.alerts": "1",
	} {
		var value any = document
		for key := range strings.SplitSeq(path, ".") {
			value = value.(map[string]any)[key]
		}
		if fmt.Sprint(value) != want {
			t.Errorf("%s is %v, want %s", path, value, want)
		}
	}
}

func TestICMPv6HasItsOwnName(t *testing.T) {
	for address, want := range map[string]string{"[2001:db8::1]:128": "ipv6-icmp", "192.0.2.1:8": "icmp"} {
		b, end := scored([]flow{{}}, 0), netip.MustParseAddrPort(address)
		b.Connections[0].Source, b.Connections[0].Destination, b.Connections[0].Protocol = end, end, "icmp"
		line := string(ecs.Encoder{}.Append(nil, must(New(Options{}).Add(b))[0]))
		if !strings.Contains(line, `"network":{"transport":"`+want+`"}`) || !strings.Contains(line, " on "+want+":") || strings.Contains(line, `"port"`) {
			t.Errorf("got %s", line)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	s := scored([]flow{{service: 1}, {from: 1, to: 2}}, 0)
	s.Connections[1].Protocol = "=1+1\u009b\n" + strings.Repeat("x", 1<<20)
	g := New(Options{})
	must(g.Add(s))
	var list List
	list.Add(g.Flush())
	for format, lines := range map[records.Format]int{records.CSV: 3, records.JSONL: 2, incidentlist.Brief: 3} {
		var out bytes.Buffer
		if err := incidentlist.Write(&out, list.Ranked(), format, 0); err != nil {
			t.Fatal(err)
		}
		got := out.String()
		hidden := strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
		if hidden || len(got) > 4000 || strings.Count(got, "\n") != lines || format == records.CSV && (strings.Contains(got, `,"=`) || strings.Contains(got, ",=")) {
			t.Errorf("got %.4000q", got)
		}
	}
}
