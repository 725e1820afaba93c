package incident

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/learn/familiar"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/internal/output/incidentlist"
)

func ranked(events []event.Event) []event.Event {
	var list List
	list.Add(events)
	return list.Ranked()
}

// queries are those of a few busy hosts to their resolver, one a second.
func queries(n int) []flow {
	return repeat(n, func(i int) flow {
		return flow{at: time.Duration(i) * time.Second, from: 1 + i%3, to: 9, port: 53, kind: 7}
	})
}

func TestNewKindIsOneMediumIncidentAcrossHosts(t *testing.T) {
	flows := append(queries(3000), flow{at: time.Hour / 2, from: 1, to: 8, port: 22})
	events := group(flows)
	expect(t, events,
		"new kind of traffic new-00000007 (sort 7), from 3 sources to 11.0.0.9 on 53/tcp: 3,000 alerts in 49m59s",
		"11.0.0.1 to 11.0.0.8 on 22/tcp: 1 alert")
	checkAccounts(t, flows, events)
	list := ranked(events)
	if risk := list[0].Incident.Risk; risk != float64(event.Medium) {
		t.Errorf("the risk is %v", risk)
	}
	for format, wants := range map[records.Format][]string{
		records.CSV: {",unfamiliar,lapsed,conversation,severity,rule,domain\n", ",3000,,new-00000007,medium,,\n", ",,,11.0.0.1 > 11.0.0.8:22/tcp,low,,\n"},
		records.JSONL: {
			`"scope":"kind","conversation":"new-00000007","description":"sort 7","alerts":3000,"familiar":false,"unfamiliar":3000`,
			`"flow_score":1,"familiar":false,"kind":"new-00000007"`, `"alerts":1,"familiar":true`, `"flow_score":1,"familiar":true`,
		},
	} {
		var b bytes.Buffer
		must(0, incidentlist.Write(&b, list, format, 0))
		for _, want := range wants {
			if !strings.Contains(b.String(), want) {
				t.Errorf("%s lacks %s:\n%s", format, want, &b)
			}
		}
	}
}

func TestNewKindsWithoutAddresses(t *testing.T) {
	expect(t, group(repeat(60, func(i int) flow { return flow{at: undated, kind: familiar.Kind(min(i%6, 2))} })),
		"new kind of traffic new-00000002 (sort 2): 40 alerts", "new kind of traffic new-00000001 (sort 1): 10 alerts", "service web: 10 alerts")
}

func TestUnfamiliarAttacksKeepTheirSeverity(t *testing.T) {
	for name, attack := range map[string]func(i int) flow{
		"scan":  func(i int) flow { return flow{at: time.Duration(i) * time.Second, from: 1, to: 2, port: 1 + i} },
		"sweep": func(i int) flow { return flow{at: time.Duration(i) * time.Second, from: 1, to: 2 + i, port: 445} },
		"flood": func(i int) flow { return flow{at: time.Duration(i) * 20 * time.Millisecond, from: 1, to: 2, port: 80} },
		"judged": func(i int) flow {
			return flow{at: time.Duration(i) * time.Second, from: 1, to: 2, port: 22, verdict: verdict.Attack}
		},
	} {
		flows := repeat(5000, attack)
		want := ranked(group(flows))[0].Incident
		for i := range flows {
			flows[i].kind = familiar.Kind(1 + i%4)
		}
		events := group(flows)
		checkAccounts(t, flows, events)
		if got := ranked(events)[0].Incident; got.Scope != event.OfSource || got.Risk < want.Risk-0.5 || got.Unfamiliar != got.Alerts {
			t.Errorf("%s: got %+v, want a risk of %v", name, got, want.Risk)
		}
	}
}

func TestKindsBeyondTheLimitShareAnIncident(t *testing.T) {
	flows := repeat(maxKinds+2000, func(i int) flow { return flow{at: undated, kind: familiar.Kind(1 + i)} })
	events := group(flows)
	checkAccounts(t, flows, events)
	list := ranked(events)
	if e := list[0]; len(list) != maxKinds+1 || e.Incident.Risk > float64(event.Medium) || e.Incident.Conversation != "" ||
		e.Message != "new kinds of traffic: 2,000 alerts, pooled because too many incidents are open" {
		t.Errorf("%d incidents, and first %s with a risk of %v", len(list), e.Message, e.Incident.Risk)
	}
}

func TestRiskTakesTheHigherScore(t *testing.T) {
	flows := repeat(100, func(i int) flow { return flow{from: 1, to: 2, port: 1 + i} })
	b, g := scored(flows, 0), New(Options{})
	b.FlowScores, b.Scores = b.Scores, make([]float64, len(flows))
	for i := range b.Scores {
		b.Scores[i] = 0.25
	}
	must(g.Add(b))
	got, want := g.Flush()[0].Incident, ranked(group(flows))[0].Incident
	if e := got.LastExample(); got.Risk != want.Risk || e.Score != 0.25 || e.FlowScore != 1 {
		t.Errorf("got the risk %v, want %v, and the example %+v", got.Risk, want.Risk, e)
	}
}

func TestLapsedVerdictIsSaid(t *testing.T) {
	flows := append([]flow{{from: 3, to: 2, port: 22}}, repeat(30, func(int) flow { return flow{from: 1, to: 2, port: 22, verdict: verdict.Lapsed} })...)
	events := group(flows)
	expect(t, events,
		"11.0.0.1 to 11.0.0.2 on 22/tcp: 30 alerts, 100% of its flows, a benign verdict has lapsed for 30",
		"2 sources to 11.0.0.2 on 22/tcp: 20 alerts, a benign verdict has lapsed for 19")
	if in := ranked(events)[0].Incident; in.Lapsed != 30 || in.LastExample().Verdict != "lapsed" {
		t.Errorf("got %+v", in)
	}
}

func TestVersion2StateResumes(t *testing.T) {
	before := append(queries(100), repeat(40, func(i int) flow {
		return flow{at: 2 * time.Minute, from: 4 + i/30, to: 2, port: 1 + i, kind: 8, verdict: verdict.Lapsed}
	})...)
	after := repeat(20, func(i int) flow { return flow{at: 3 * time.Minute, from: 4 + i%2, to: 2, port: 100 + i, kind: 8} })
	for _, flows := range [][]flow{before, after} {
		for i := range flows {
			flows[i].private = true
		}
	}
	unbroken, resumed := New(Options{}), New(Options{})
	add(unbroken, before...)
	must(0, resumed.UnmarshalBinary(must(os.ReadFile(testenv.Frozen("v2/incidents.state")))))
	if got, want := append(add(resumed, after...), resumed.Flush()...), append(add(unbroken, after...), unbroken.Flush()...); !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v\nwant\n%+v", got, want)
	}
}
