package incident

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/learn/verdict"
)

// home has the hosts up to 255.
var home = []netip.Prefix{netip.MustParsePrefix("11.0.0.0/24")}

func TestInsideHostIsNotFolded(t *testing.T) {
	g := New(Options{Home: home})
	events := add(g, flow{from: 5, to: 1, port: 22}, flow{from: 300, to: 1, port: 22}, flow{from: 301, to: 1, port: 22}, flow{from: 6, to: 1, port: 22}, flow{from: 6, to: 1, port: 22})
	expect(t, append(events, g.Flush()...),
		"11.0.0.6 to 11.0.0.1 on 22/tcp: 2 alerts, 100% of its flows", "2 sources to 11.0.0.1 on 22/tcp: 2 alerts", "11.0.0.5 to 11.0.0.1 on 22/tcp: 1 alert")

	g = New(Options{Home: []netip.Prefix{netip.MustParsePrefix("11.0.0.0/8")}})
	if add(g, repeat(5000, func(i int) flow { return flow{from: 2 + i, to: 1, port: 80} })...); g.Counts().Open != busy+1 {
		t.Errorf("a flood from spoofed inside hosts holds %d incidents", g.Counts().Open)
	}
}

func TestWorstAlertIsAnExample(t *testing.T) {
	const worst = 36
	flows := repeat(150, func(i int) flow { return flow{at: time.Duration(i) * time.Second, from: 1, to: 2, port: 22} })
	for _, size := range []int{1, 7, len(flows)} {
		g := New(Options{})
		for before := 0; before < len(flows); before += size {
			b := scored(flows[before:min(before+size, len(flows))], before)
			for i := range b.Scores {
				if before+i != worst {
					b.Scores[i] = 0.6
				}
			}
			must(g.Add(b))
			saved := must(g.MarshalBinary())
			if g = New(Options{}); g.UnmarshalBinary(saved) != nil {
				t.Fatal("the state does not load")
			}
		}
		in := g.Flush()[0].Incident
		if !slices.ContainsFunc(in.Examples, func(e event.Example) bool { return e.Row == worst+1 && e.Score == in.MaxScore && e.Explanation != "" }) || in.Examples[0].Row != 1 {
			t.Errorf("in batches of %d, the examples are %+v", size, in.Examples)
		}
	}
}

func TestRiskFollowsTheBands(t *testing.T) {
	for _, c := range []struct {
		name, state  string
		from, alerts int
		verdict      verdict.Standing
		want         event.Severity
	}{
		{"the Internet's scan", "S0", 300, 10_000, verdict.None, event.Medium},
		{"the Internet's answered calls", "SF", 300, 1000, verdict.None, event.High},
		{"our host's scan", "S0", 5, 1000, verdict.None, event.High},
		{"one alert", "SF", 5, 1, verdict.None, event.Low},
		{"one flow of a known attack", "SF", 5, 1, verdict.Attack, event.High},
	} {
		g, b := New(Options{Home: home}), scored(repeat(c.alerts, func(i int) flow { return flow{from: c.from, to: 1, port: i + 1, verdict: c.verdict} }), 0)
		for i := range b.Connections {
			b.Connections[i].State = c.state
		}
		must(g.Add(b))
		if risk := g.Flush()[0].Incident.Risk; event.SeverityOf(risk) != c.want {
			t.Errorf("%s has the risk %v, and should be %v", c.name, risk, c.want)
		}
	}
}

func TestFullListStillTakesAnIncidentThatGrows(t *testing.T) {
	// Each is a lone alert, which closes before the next opens.
	lone := repeat(MaxListed+3*slack, func(i int) flow { return flow{at: time.Duration(i) * 2 * time.Second, from: 2 + i, to: 1, port: 80} })
	late := repeat(3, func(int) flow { return flow{at: lone[len(lone)-1].at + 2*time.Second, from: 1, to: 2, port: 22} })
	var list List
	g := New(Options{Window: time.Second, List: &list})
	for flows := range slices.Chunk(append(lone, late...), 500) {
		list.Add(add(g, flows...))
	}
	list.Add(g.Flush())
	ranked := list.Ranked()
	if len(ranked) != MaxListed || g.Counts().Incidents != len(lone)+1 {
		t.Fatalf("%d of %d incidents are listed", len(ranked), g.Counts().Incidents)
	}
	if first := ranked[0].Incident; first.Alerts != len(late) || first.LastExample().Explanation == "" {
		t.Errorf("the first is %q, with the examples %v", ranked[0].Message, first.Examples)
	}
	if last := ranked[MaxListed-1].Incident; last.TopSources[0] != hostAddress(MaxListed) {
		t.Errorf("the last is %q", ranked[MaxListed-1].Message)
	}
}

func TestListKeepsTheMostSeriousInAnyOrder(t *testing.T) {
	want := make([]event.Event, MaxListed+5*slack)
	for i := range want {
		want[i] = event.Event{ID: fmt.Sprintf("%06d", i), Action: event.IncidentClosed, Incident: &event.Incident{Risk: float64(100 - i/1000), Start: int64(i / 10)}}
	}
	shuffled := slices.Clone(want)
	random.Shuffle(random.New(1), shuffled)
	var list List
	for events := range slices.Chunk(shuffled, 300) {
		list.Add(events)
	}
	if !slices.EqualFunc(list.Ranked(), want[:MaxListed], func(a, b event.Event) bool { return a.ID == b.ID }) {
		t.Error("the list differs from the sorted events")
	}
}
