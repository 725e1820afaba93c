package source

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

func TestDurationsThatStateTheirUnits(t *testing.T) {
	const zeek = "ts,id.orig_h,id.resp_h,id.resp_p,proto,conn_state,duration\n1700000000,10.0.0.1,10.0.0.2,80,tcp,SF,%q\n"
	for text, seconds := range map[string]string{
		"0 days 00:00:01.500000": "1.5", "1 day, 2:00:00": "93600", "0:01:01.25": "61.25", "36:00:00": "129600",
		"PT1.5S": "1.5", "P1DT1M": "86460", "P0DT0H0M0.021496S": "0.021496", "12ms": "0.012", "1m30s": "90", "250 \u00b5s": "0.00025",
	} {
		for _, form := range []string{zeek, "duration,b,label\n%q,1,0\n"} {
			want, _, _ := read(fmt.Sprintf(form, seconds), Options{})
			if got, _, err := read(fmt.Sprintf(form, text), Options{}); got != want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
			}
		}
	}
	if got, _, err := read("wait,at,label\n12ms,10:00:00,0\n2s,10:00:01,1\n", Options{}); got != "1:0.012 benign|2:2 attack|" || err != nil {
		t.Errorf("without a telling name: got %q, %v", got, err)
	}
	// The first has no known unit to convert to, a month has no length, and the last has two readings.
	for _, text := range []string{"wait,label\n12,0\n15,0\n9ms,1\n", fmt.Sprintf(zeek, "P1M"), fmt.Sprintf(zeek, "1,234 ms")} {
		if got, _, err := read(text, Options{}); err == nil {
			t.Errorf("%q is read as %q", text, got)
		}
	}
}

// cicRows returns a table of CICFlowMeter's with a row for each "time,duration".
func cicRows(rows ...string) string {
	features := known("cic").Features
	return lines("Src IP,Dst IP,Timestamp,"+strings.Join(features, ",")+",Label", len(rows), func(i int) string {
		return "10.0.0.1,10.0.0.2," + rows[i] + strings.Repeat(",2", len(features)-1) + ",Benign"
	})
}

func TestTwelveHourClock(t *testing.T) {
	for _, c := range []struct{ first, second, want, note string }{
		{"15/02/2018 11:00:00", "15/02/2018 02:30:00", "T14:30|", "read as the afternoon"},
		{"15/02/2018 11:00:00 AM", "15/02/2018 02:30:00 AM", "T02:30|", ""},
		{"15/02/2018 11:00:00 a.m.", "15/02/2018 02:30:00 p.m.", "T14:30|", ""},
		{"15/02/2018 23:00:00", "16/02/2018 02:30:00", "T02:30|", ""},
		{"15/02/2024 11:00:00", "15/02/2024 02:30:00", "T02:30|", "12-hour clock"},
	} {
		got, s, err := read(cicRows(c.first+",5", c.second+",7"), Options{})
		if !strings.HasSuffix(got, c.want) || err != nil || !hasNote(s, "AM or PM") != (c.note == "") || c.note != "" && !hasNote(s, c.note) {
			t.Errorf("%s: got %q, %q, %v", c.second, got[max(len(got)-20, 0):], s.Notes, err)
		}
	}
}

func TestCICInSeconds(t *testing.T) {
	java, python := cicRows("2024-02-01 10:00:00,1500000"), cicRows("2024-02-01 10:00:00,1.5")
	for text, kind := range map[string]string{java: "cic", python: "cic-python"} {
		r, err := NewReader(context.Background(), strings.NewReader(text), "in", Options{Connections: true})
		if err != nil {
			t.Fatal(err)
		}
		var seconds float64
		if s, err := drain(r, func(b *Batch) { seconds = b.Connections[0].Duration }); s.Kind != kind || seconds != 1.5 || err != nil {
			t.Errorf("%s: got %s, %v s, %v", kind, s.Kind, seconds, err)
		}
	}
	for text, model := range map[string]string{java: "cic-python", python: "cic"} {
		if _, _, err := read(text, Options{Kind: model}); err == nil || !strings.Contains(err.Error(), "in seconds") {
			t.Errorf("a model of %s gives %v", model, err)
		}
	}
}

func TestCountsOfAFlowTable(t *testing.T) {
	for _, names := range []string{
		"FLOW_DURATION_MILLISECONDS,IN_BYTES,IN_PKTS,OUT_BYTES,OUT_PKTS",
		"bidirectional_duration_ms,src2dst_bytes,src2dst_packets,dst2src_bytes,dst2src_packets",
	} {
		text := "time,src_ip,dst_ip," + names + "\n1700000000,10.0.0.1,10.0.0.2,1500,900,9,400,4\n"
		r, err := NewReader(context.Background(), strings.NewReader(text), "in", Options{Connections: true})
		if err != nil {
			t.Fatal(err)
		}
		var got [5]float64
		_, err = drain(r, func(b *Batch) {
			c := b.Connections[0]
			got = [...]float64{c.Duration, c.Sent.IPBytes, c.Sent.Packets, c.Received.IPBytes, c.Received.Packets}
		})
		if err != nil || got != [...]float64{1.5, 900, 9, 400, 4} {
			t.Errorf("%s: got %v, %v", names, got, err)
		}
	}
}
