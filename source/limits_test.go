package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swapcon/swapcon/table"
)

func TestKeysDoNotRepeatALongPath(t *testing.T) {
	_, s, err := read(`{"n":1,"label":0,"`+strings.Repeat("k", 2<<10)+`":{"a":1,"b":2}}`, Options{})
	if err != nil || len(s.Columns) != 3 {
		t.Errorf("got %d columns, %v", len(s.Columns), err)
	}
}

func TestFullWidthLettersAndBrackets(t *testing.T) {
	got, _, err := read("ｇａｐ,kind,label\n(1.5),tcp,0\n2,ＴＣＰ,1\n", Options{Features: table.Schema{{Name: "gap"}, {Name: "kind", Type: table.Category}}})
	if err != nil || got != "1:-1.5 tcp benign|2:2 tcp attack|" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUnitsWithoutBrackets(t *testing.T) {
	got, s, err := read("gap,kind,label\nms,-,-\n1,tcp,0\n2,udp,1\n", Options{})
	if err != nil || got != "1:1 tcp benign|2:2 udp attack|" || !strings.Contains(strings.Join(s.Notes, ""), "line 2") {
		t.Errorf("got %q, %q, %v", got, s.Notes, err)
	}
	if _, s, err := read("gap,kind,label\n-,tcp,-\n1,tcp,0\n2,udp,1\n", Options{}); err != nil || s.Rows != 3 {
		t.Errorf("got %d rows, %v", s.Rows, err)
	}
}

func TestSparseJSONComesInBoundedBatches(t *testing.T) {
	const keys, empty = 1000, 2000
	text := `{"bytes":1`
	for i := range keys {
		text += fmt.Sprintf(`,"k%d":1`, i)
	}
	got, err := NewDecoder("-", Options{Features: table.Schema{{Name: "bytes"}}}).Decode([]byte(text + "}\n" + strings.Repeat("{}\n", empty)))
	if last := got.Batches[len(got.Batches)-1]; err != nil || last.Positions[last.Len()-1] != empty+1 || got.Batches[0].Len()*keys > 1<<20 {
		t.Errorf("%d rows are in the first batch: %v", got.Batches[0].Len(), err)
	}
}

func TestLabelsThatSayBenignAreNoAttacks(t *testing.T) {
	for value, want := range map[string]string{
		"Normal traffic": "benign", "non-malicious": "benign", "NonMalicious": "benign", "False Positive": "benign", "not an attack": "benign", "dns_benign": "benign",
		"not normal": "attack", "false data injection": "attack", "abnormal login": "attack", "PortScan": "attack", "TBD": "unlabelled",
		"bening": "may mean benign", "norml": "may mean benign", "ok": "may mean benign", "benign attack": "may mean benign", "NormalUse": "may mean benign",
	} {
		got, _, err := read("a,label\n1,benign\n2,"+value+"\n", Options{})
		if err == nil && got != "1:1 benign|2:2 "+want+"|" || err != nil && (!errors.Is(err, ErrUnclearLabel) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %s", value, got, err, want)
		}
	}
}

func TestIdentifiersAreNoLevels(t *testing.T) {
	text := lines("owner,link,asset,username,site,app,label", 400, func(i int) string {
		asset, site := fmt.Sprintf("pc%d.corp.example", i%5), "oslo"
		if i%5 == 0 {
			asset = "10.9.4.1"
		}
		if i == 399 {
			site = "via [2001:db8::7]"
		}
		return fmt.Sprintf("u%d@corp.example,http://10.9.6.%d/x,%s,%s,%s,TLS.Google,%d", i%5, i%5, asset, []string{"ann", "bob"}[i%2], site, i%2)
	})
	got, s, err := read(text, Options{})
	if err != nil || !slices.Equal(featureNames(s), []string{"app", "site"}) || !strings.HasSuffix(got, ":(identifier) tls.google attack|") {
		t.Errorf("the features are %q, ending in %q: %v", featureNames(s), got[max(len(got)-50, 0):], err)
	}
	// A model of the first release may have learnt such levels, and keeps its scores.
	got, _, _ = read(text, Options{Features: table.Schema{{Name: "asset", Type: table.Category, Levels: []string{"10.9.4.1"}}}})
	if !strings.HasPrefix(got, "1:10.9.4.1 ") {
		t.Errorf("got %.40q", got)
	}
}

func TestWrappingCounterIsAFeature(t *testing.T) {
	_, s, err := read(lines("n,joined,cycle,label", 600, func(i int) string { return fmt.Sprintf("%d,%d,%d,%d", i, i%400, i%64, i%3%2) }), Options{})
	if got := featureNames(s); err != nil || !slices.Equal(got, []string{"cycle"}) {
		t.Errorf("the features are %q: %v", got, err)
	}
}

func TestPredictedAttackTypeIsNoLabel(t *testing.T) {
	_, s, err := read("file,row,score,alert,flow_score,familiar,attack_type\na,1,0.1,0,0.1,1,\na,2,0.9,1,0.9,0,scan\n", Options{})
	if err != nil || s.Unlabelled != 2 || slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Role == "label" }) {
		t.Errorf("got %+v, %v", s.Columns, err)
	}
}

func TestFullWidthWordsInAConnection(t *testing.T) {
	const log = "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,service,conn_state\n1700000000.5,10.0.0.1,50000,10.0.0.2,80,%s\n"
	want, _, _ := read(fmt.Sprintf(log, "tcp,http,S0"), Options{})
	if got, _, err := read(fmt.Sprintf(log, "ｔｃｐ,ｈｔｔｐ,Ｓ０"), Options{}); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
