package hunt_test

import (
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/detect/hunt"
	"github.com/swapcon/swapcon/internal/lab/simulate"
	"github.com/swapcon/swapcon/source"
)

func simulated(t testing.TB, n simulate.Network) ([]*source.Batch, []simulate.Threat) {
	t.Helper()
	dir := t.TempDir()
	truth := must(n.WriteFolder(dir))
	return read(t, true, dir), truth
}

func TestEverySimulatedThreatIsFound(t *testing.T) {
	t.Parallel()
	batches, truth := simulated(t, simulate.Network{Seed: 3, Hosts: 30, Days: 3, Threats: simulate.ThreatNames()})
	found, infected := closed(run(hunt.New(hunt.Options{}), batches...), event.Low), map[netip.Addr]bool{}
	for _, threat := range truth {
		infected[threat.Host] = true
		// A first connection alone is worth a look, and no more.
		least := map[bool]event.Severity{true: event.Low, false: event.Medium}[threat.Behaviour == "admin-connection"]
		if !slices.ContainsFunc(closed(found, least), func(e event.Event) bool {
			return e.Incident.TopSources[0] == threat.Host && e.Incident.Finding.Behaviour == threat.Behaviour
		}) {
			t.Errorf("%s on %s has no incident above %d", threat.Name, threat.Host, least)
		}
	}
	if wrong := slices.DeleteFunc(closed(found, event.Medium), func(e event.Event) bool { return infected[e.Incident.TopSources[0]] }); len(wrong) > 2 {
		t.Errorf("false incidents: %q", messages(wrong))
	}
}

func TestEventsIgnoreBatchesAndRestarts(t *testing.T) {
	t.Parallel()
	batches, _ := simulated(t, simulate.Network{Seed: 1, Hosts: 20, Threats: simulate.ThreatNames()})
	fresh := func() *hunt.Hunter {
		h := hunt.New(hunt.Options{})
		h.Limit(6000) // so that what is forgotten counts too
		return h
	}
	want, h, rng := run(fresh(), batches...), fresh(), random.New(1)
	var got []event.Event
	for _, b := range batches {
		cut, head, tail := rng.IntN(len(b.Connections)+1), *b, *b
		head.Connections, head.Names, tail.Names = b.Connections[:cut], nil, nil
		settled := make([]bool, len(b.Connections))
		for _, n := range b.Names {
			if n.Before < cut {
				head.Names = append(head.Names, n)
			} else {
				tail.Names = append(tail.Names, n)
			}
		}
		// The tail keeps its rows' numbers, and loses the records that the head took.
		tail.Connections = slices.Concat(make([]conn.Record, cut), b.Connections[cut:])
		got = append(got, h.Add(hunt.Batch{Batch: &head})...)
		saved := must(h.MarshalBinary())
		if h = fresh(); h.UnmarshalBinary(saved) != nil {
			t.Fatal(h.UnmarshalBinary(saved))
		}
		got = append(got, h.Add(hunt.Batch{Batch: &tail, Settled: settled})...)
	}
	if got = append(got, h.Flush()...); len(want) < 20 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q\nwant %q", messages(got), messages(want))
	}
}

func TestBeaconIsReportedWithinHalfAnHour(t *testing.T) {
	b := batchOf(calls(600, 60, "10.0.0.5", "198.18.0.1:443"))
	b.Names = []conn.Name{{
		Time: start.UnixNano(), Carrier: conn.DNS, Source: netip.MustParseAddrPort("10.0.0.5:4000"), Destination: netip.MustParseAddrPort("10.0.0.1:53"),
		Host: "cdn.pages.example", Answers: []netip.Addr{netip.MustParseAddr("198.18.0.1")},
	}}
	events := run(hunt.New(hunt.Options{}), b)
	if first := events[0]; first.Action != event.IncidentOpened || first.Time.Sub(start) > 30*time.Minute {
		t.Errorf("the first event is %s at %v", first.Action, first.Time)
	}
	last := events[len(events)-1]
	if want := "10.0.0.5 called pages.example on port 443 every 60 s for 10 hours, 600 times"; last.Message != want || last.Incident.Finding.Domain != "pages.example" {
		t.Errorf("got %q, want %q", last.Message, want)
	}
}

func TestCallsAtRandomAreNoBeacon(t *testing.T) {
	var records []conn.Record
	rng := random.New(1)
	for host := range 200 {
		for at, n := 0.0, 0; n < 10+host*3; n++ {
			at += rng.ExpFloat64() * 200
			records = append(records, call(at, fmt.Sprint("10.0.0.", host), fmt.Sprintf("198.18.0.%d:443", host)))
		}
	}
	if found := closed(run(hunt.New(hunt.Options{}), batchOf(records)), event.Low); len(found) > 2 {
		t.Errorf("found %q", messages(found))
	}
}

func TestSpreadingDoesNotMakeAnInfectionNormal(t *testing.T) {
	var records [][]conn.Record
	for host := range 12 {
		from := fmt.Sprint("10.0.0.", host+1)
		infection := calls(400, 100, from, "198.18.0.1:4782")
		for i := range infection {
			infection[i].State, infection[i].Received = "S0", conn.Traffic{}
		}
		records = append(records, infection, calls(400, 100, from, "198.18.0.2:443"))
	}
	found := closed(run(hunt.New(hunt.Options{}), batchOf(records...)), event.Medium)
	if len(found) != 12 || slices.ContainsFunc(found, func(e event.Event) bool { return e.Incident.Targets != 1 || e.Incident.TopPorts[0] != "4782/tcp" }) {
		t.Errorf("found %q", messages(found))
	}
}

func TestMissedHandshakeIsNoEvidence(t *testing.T) {
	r := call(0, "10.0.0.5", "198.18.0.1:443")
	r.State, r.Service, r.Duration = "SH", "", 3*3600
	if found := closed(run(hunt.New(hunt.Options{}), batchOf(calls(30, 0.1, "10.0.0.6", "198.18.0.2:443"), []conn.Record{r})), 0); len(found) > 0 {
		t.Errorf("found %q", messages(found))
	}
}

func TestKnockingRanksBelowOurOwnHosts(t *testing.T) {
	home := hunt.Options{Home: []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24")}}
	for from, want := range map[string]event.Severity{"198.18.0.9": event.Medium, "203.0.113.9": event.Critical, "10.0.0.9": event.Critical} {
		found := closed(run(hunt.New(home), batchOf(calls(2000, 1, from, "203.0.113.2:22"))), 0)
		if len(found) != 1 || event.SeverityOf(found[0].Incident.Risk) != want {
			t.Errorf("from %s: %q", from, messages(found))
		}
	}
}

func TestVerdictsAndAlertsBearOnTheRisk(t *testing.T) {
	b := batchOf(calls(300, 60, "10.0.0.5", "198.18.0.1:443"))
	all := slices.Repeat([]bool{true}, 300)
	risk := func(b hunt.Batch) (risk float64) {
		h := hunt.New(hunt.Options{})
		for _, e := range append(h.Add(b), h.Flush()...) {
			risk = e.Incident.Risk
		}
		return risk
	}
	if plain, alerted, settled := risk(hunt.Batch{Batch: b}), risk(hunt.Batch{Batch: b, Alerts: all}), risk(hunt.Batch{Batch: b, Settled: all}); plain == 0 || alerted <= plain || settled != 0 {
		t.Errorf("the risk is %v, with alerts %v, and with a verdict %v", plain, alerted, settled)
	}
}

func TestFloodLeavesTheBeacon(t *testing.T) {
	t.Parallel()
	const limit, sources = 3000, 200_000
	var flood []conn.Record
	for i := range sources {
		r := call(float64(i)/10, netip.AddrFrom4([4]byte{[]byte{10, 198}[i%2], byte(18 + i>>16), byte(i >> 8), byte(i)}).String(), "10.0.0.80:80")
		r.State = "S0"
		flood = append(flood, r)
	}
	// The host has been seen before the flood, and its beacon starts within it.
	beacon := calls(340, 60, "10.0.0.5", "198.18.0.1:8531")[10:]
	h := hunt.New(hunt.Options{})
	size := h.Limit(limit)
	found := closed(run(h, batchOf(calls(10, 0.01, "10.0.0.5", "198.18.7.7:443"), beacon, flood)), event.Medium)
	if len(found) != 1 || found[0].Incident.Alerts != len(beacon) || size() > limit+10 {
		t.Errorf("found %q, at a size of %d", messages(found), size())
	}
}

func TestOldTrafficIsForgotten(t *testing.T) {
	const days, daily = 200, 100
	var records []conn.Record
	for i := range days * daily {
		records = append(records, call(float64(i)*86400/daily, netip.AddrFrom4([4]byte{10, 1, byte(i >> 8), byte(i)}).String(), "10.0.0.80:80"))
	}
	h := hunt.New(hunt.Options{})
	size := h.Limit(1e6)
	// A host and its one track have a size of 3.
	if run(h, batchOf(records)); size() > 3*10*daily {
		t.Errorf("the size is %d", size())
	}
}

func TestOneWrongTimeEndsNothing(t *testing.T) {
	records := calls(300, 60, "10.0.0.5", "198.18.0.1:8531")
	b := batchOf(records)
	b.Connections = slices.Insert(b.Connections, 150, call(1e8, "10.0.0.6", "198.18.0.2:443"))
	b.Positions = append(b.Positions, 0)
	if found := high(b); len(found) != 1 || found[0].Incident.Alerts != 300 {
		t.Errorf("found %q", messages(found))
	}
}

// Hosts are busy for five days. On the third, one calls a new server for ten hours, which is
// high only for being new, and closes a day later. No wrong time may change that.
func TestWrongTimesChangeNoIncident(t *testing.T) {
	const day, year = 86400, 365 * 86400
	beacon := calls(600, 60, "10.0.0.5", "198.18.0.1:443")
	for i := range beacon {
		beacon[i].Time += 2 * day * 1e9
	}
	records := batchOf(calls(5*720, 120, "10.0.0.6", "10.0.0.1:53"), beacon).Connections
	closedLive := func(records []conn.Record) (found []string) {
		events := hunt.New(hunt.Options{}).Add(hunt.Batch{Batch: &source.Batch{Connections: records, Positions: make([]int64, len(records))}})
		for _, e := range closed(events, 0) {
			if e.Incident.TopSources[0] == beacon[0].Source.Addr() {
				found = append(found, fmt.Sprint(e.Incident.Risk, strings.Contains(e.Message, "every 60 s for 10 hours"), strings.Contains(e.Message, "is new")))
			}
		}
		return found
	}
	want := closedLive(records)
	if len(want) != 1 || !strings.HasSuffix(want[0], "true true") {
		t.Fatalf("right times give %q", want)
	}
	for _, c := range []struct {
		name     string
		place, n int
		at       float64
		from, to string
	}{
		{"first, years ahead", 0, 1, 70 * year, "10.0.0.7", "198.18.0.2:443"},
		{"first, days ahead", 0, 1, 10 * day, "10.0.0.7", "198.18.0.2:443"},
		{"first, years behind", 0, 1, -50 * year, "10.0.0.7", "198.18.0.2:443"},
		{"first, and many", 0, 200, 70 * year, "10.0.0.7", "198.18.0.2:443"},
		{"many in the beacon's time", 1700, 200, 70 * year, "10.0.0.7", "198.18.0.2:443"},
		{"the beacon's own, years ahead", 1700, 1, 70 * year, "10.0.0.5", "198.18.0.1:443"},
		{"the beacon's own, days ahead", 1700, 1, 10 * day, "10.0.0.5", "198.18.0.1:443"},
		{"the beacon's own, years behind", 1700, 1, -50 * year, "10.0.0.5", "198.18.0.1:443"},
	} {
		wrong := slices.Repeat([]conn.Record{call(c.at, c.from, c.to)}, c.n)
		if got := closedLive(slices.Concat(records[:c.place], wrong, records[c.place:])); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", c.name, got, want)
		}
	}
}

// The file is the state after the first half of frozenRecords. It stands for those that users have, so nothing writes it.
func TestVersion1StateResumes(t *testing.T) {
	h, saved := hunt.New(hunt.Options{}), must(os.ReadFile("testdata/v1.state"))
	if err := h.UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}
	if lost := testenv.Lost(saved, must(h.MarshalBinary())); lost != "" {
		t.Errorf("%q is lost or changed", lost)
	}
	_, second := frozenRecords()
	if found := closed(run(h, second), event.Low); len(found) != 1 || !strings.Contains(found[0].Message, "200 times") || found[0].Incident.Sequence < 2 {
		t.Errorf("found %q", messages(found))
	}
	for seed := range uint64(3000) {
		choices, rng := make([]byte, 12), random.New(seed)
		for i := range choices {
			choices[i] = byte(rng.Uint32())
		}
		// Whatever loads must be safe to go on from.
		if h := hunt.New(hunt.Options{}); h.UnmarshalBinary(testenv.Damage(saved, choices)) == nil {
			run(h, second)
		}
	}
}

func frozenRecords() (first, second *source.Batch) {
	records := calls(200, 60, "10.0.0.5", "198.18.0.1:8531")
	first = batchOf(records[:100])
	first.Names = []conn.Name{
		{Time: start.UnixNano(), Carrier: conn.TLS, Source: records[0].Source, Destination: netip.MustParseAddrPort("198.18.0.3:443"), Host: "a.example"},
		{Time: start.UnixNano(), Carrier: conn.DNS, Source: records[0].Source, Destination: netip.MustParseAddrPort("10.0.0.1:53"), Host: "b.example", Answers: []netip.Addr{netip.MustParseAddr("198.18.0.2")}},
	}
	return first, batchOf(records[100:])
}

func BenchmarkAdd(b *testing.B) {
	batches, _ := simulated(b, simulate.Network{Hosts: 300})
	records := 0
	for _, batch := range batches {
		records, batch.Names = records+batch.Len(), nil
	}
	for b.Loop() {
		run(hunt.New(hunt.Options{}), batches...)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
}
