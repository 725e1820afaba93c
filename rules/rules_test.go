package rules_test

import (
	"fmt"
	"log"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/rules"
)

var record = conn.Record{
	Time: time.Date(2024, 5, 2, 9, 30, 20, 0, time.UTC).UnixNano(), Protocol: "tcp", Service: "http,ssl",
	Source: netip.MustParseAddrPort("10.0.9.14:40000"), Destination: netip.MustParseAddrPort("192.0.2.1:443"),
}

func Example() {
	set, err := rules.Read(strings.NewReader(`
- {name: audit, label: attack, src: 10.0.9.14}
- {name: office, label: benign, src: 10.0.0.0/16}`))
	if err != nil {
		log.Fatal(err)
	}
	rule := set[set.Match(&conn.Record{Source: netip.MustParseAddrPort("10.0.9.14:40000")})]
	fmt.Println(rule.Name, rule.Label)
	// Output: audit attack
}

func TestMatch(t *testing.T) {
	for keys, want := range map[string]bool{
		"label: benign": true, "src: 10.0.9.1/24": true, "dst: 10.0.0.0/8": false, "host: [2001:db8::/32, 192.0.2.1]": true,
		"src: '::ffff:10.0.9.0/120'": true, "src: '::ffff:10.0.8.0/120'": false,
		"port: 443": true, "port: [22, 400-500]": true, "port: 40000": false, "src_port: 40000": true,
		"Proto: TCP": true, "proto: 17": false, "service: tls": true, "service: dns": false, "port: 443, proto: udp": false,
		"from: 2024-05-02, to: 2024-05-02": true, "to: 2024-05-02 09:30": true, "to: 2024-05-02 09:30:19": false,
		"from: 2024-05-02T11:00+02:00": true, "from: 2024-05-02T11:00:00Z": false, "from: 1714642220": true, "from: 1714642221": false,
	} {
		set, err := rules.Read(strings.NewReader("rules:\n- {" + keys + "}"))
		if err != nil || (set.Match(&record) == 0) != want {
			t.Errorf("%s: want %v, error %v", keys, want, err)
		}
	}
}

func TestJoinedFiles(t *testing.T) {
	set, err := rules.Read(strings.NewReader("\ufeff- port: 22\r\n---\r\nrules:\r\n- port: 443\r\n"))
	if err != nil || set.Match(&record) != 1 {
		t.Errorf("got %d rules, error %v", len(set), err)
	}
}

func TestSuppressRefusesCatchAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	for keys, refused := range map[string]bool{
		"": true, "label: benign": true, "src: 0.0.0.0/0": true, "host: '::/0'": true, "dst: [128.0.0.0/1, 10.0.0.0/8, 9.9.9.9/1]": true,
		"port: 0-65535": true, "src_port: [1024-65535, 80, 1-1023]": true, "proto: [6, udp]": true, "from: 2024-05-02": true,
		"to: 2200-01-01": true, "src: 0.0.0.0/0, dst: 0.0.0.0/0, port: 1-65535": true,
		"src: 0.0.0.0/0, port: 123": false, "dst: 10.0.0.1, port: 0-65535": false, "src: [0.0.0.0/1, 0.0.0.0/1, '::/1']": false,
		"port: [1-21, 23-65535]": false, "proto: icmp": false, "service: ntp": false, "from: 2024-05-02, to: 2024-05-03": false,
	} {
		if err := os.WriteFile(path, []byte("- port: 9\n- {name: second, "+keys+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := rules.Load(path); err != nil {
			t.Errorf("%s: as a label rule: %v", keys, err)
		}
		if _, err := rules.LoadSuppress(path); (err != nil) != refused || refused && !strings.Contains(err.Error(), `"second" matches all`) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

var faults = map[string]string{
	"": "no list", "label: benign": "line 1: there is no list", "- label: bad": "not a label", "- benign": "a rule has keys",
	"- port: 22\n  source: 10.0.0.1": "line 2, source: no such key", "- src: 10.0.0": "not an address", "- src:": "empty", "- src: ','": "empty",
	"- port: 70000": "not a port", "- from: 01/02/2024": "one reading", "- {from: 2024-05-02, to: 2024-05-01}": "ends before",
	"- port: 1\n  port: 2": "each once", "- [": "line 1",
}

func TestFaults(t *testing.T) {
	for text, want := range faults {
		if _, err := rules.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if set, err := rules.Read(strings.NewReader(text)); err == nil && (len(set) == 0 || set.Match(&record) >= len(set)) {
			t.Errorf("got %d rules and no error", len(set))
		}
	})
}
