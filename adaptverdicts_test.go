package swapcon_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/testenv"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// fillSheet selects from a labelled file, and returns the sheet's rows with their true labels.
func fillSheet(t *testing.T, d *swapcon.Detector, paths []string, o swapcon.SelectOptions) [][]string {
	t.Helper()
	var file bytes.Buffer
	truth, s := read(t, paths...).Rows, must(d.Select(t.Context(), paths, source.Options{}, o))
	if err := s.WriteCSV(&file); err != nil {
		t.Fatal(err)
	}
	rows := must(csv.NewReader(&file).ReadAll())
	for i, row := range rows[1:] {
		_, number := s.Origin(i)
		row[len(row)-1] = truth.Labels[number-1].String()
	}
	return rows
}

func saveSheet(t *testing.T, rows [][]string) []string {
	t.Helper()
	var file strings.Builder
	if err := csv.NewWriter(&file).WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	return textFile(t, file.String())
}

// backupTraffic has a backup that sizeDetector takes for an attack, a smaller real attack, and single flows.
func backupTraffic(t *testing.T) []string {
	t.Helper()
	rows := "src_ip,dst_ip,dst_port,proto,size,kind,label\n"
	for i := range 600 {
		rows += fmt.Sprintf("10.0.0.1,10.0.0.2,873,tcp,%d,%s,benign\n", 20_000+i*50, []string{"rsync", "ssh", "nfs"}[i%3])
		rows += fmt.Sprintf("10.1.%d.%d,10.0.0.3,80,tcp,%d.5,web,benign\n", i/200, i%200, 10+i%20)
		if i%10 == 0 {
			rows += fmt.Sprintf("10.0.0.9,192.0.2.7,443,tcp,%d,web,attack\n", 5001+i/3)
		}
	}
	return textFile(t, rows)
}

func TestSelectAsksOnceAboutEachConversation(t *testing.T) {
	rows := fillSheet(t, sizeDetector(t), backupTraffic(t), swapcon.SelectOptions{N: 10})
	from := slices.Index(rows[0], "conversation")
	var got []string
	for _, row := range rows[1:] {
		got = append(got, strings.Join(row[from:from+3], " "))
	}
	want := []string{"10.0.0.1 > 10.0.0.2:873/tcp 600 600", "10.0.0.9 > 192.0.2.7:443/tcp 60 60"}
	if !slices.Equal(got[:2], want) || len(slices.Compact(slices.Sorted(slices.Values(got)))) != 10 {
		t.Errorf("got %q, want ten that start with %q", got, want)
	}
}

func TestVerdictLabelsItsWholeConversation(t *testing.T) {
	d, traffic := sizeDetector(t), backupTraffic(t)
	rows := fillSheet(t, d, traffic, swapcon.SelectOptions{N: 4})
	adapt := func(d *swapcon.Detector, rows [][]string, traffic []string) (*swapcon.Detector, []byte) {
		file := fileOf(must(d.AdaptFiles(t.Context(), saveSheet(t, rows), traffic, source.Options{}, swapcon.AdaptOptions{})).Detector)
		return must(swapcon.Read(bytes.NewReader(file))), file
	}
	next, file := adapt(d, rows, traffic)
	if r := must(next.Evaluate(t.Context(), traffic, source.Options{})).Result; r.FPR > 0.01 || r.Recall < 0.9 || next.Training().FreshLabels != 4 {
		t.Errorf("%d labels give FPR %v and recall %v", next.Training().FreshLabels, r.FPR, r.Recall)
	}
	// The example has one of the three categories.
	if levels := next.Features()[1].Levels; len(levels) != 4 {
		t.Errorf("the model knows the categories %q", levels)
	}
	// One record is nearly 0.001 of the benign ones.
	if r := next.Training().FPRRange; !(r.High > r.Low && r.Low <= 0.011) {
		t.Errorf("the range is %v", r)
	}
	for _, secret := range [][]byte{[]byte("10.0.0."), {10, 0, 0, 1}, {192, 0, 2, 7}} {
		if bytes.Contains(file, secret) {
			t.Errorf("the model file holds %v", secret)
		}
	}
	for _, row := range fillSheet(t, next, traffic, swapcon.SelectOptions{N: 10}) {
		if asked := row[slices.Index(rows[0], "conversation")]; strings.HasPrefix(asked, "10.0.0.") {
			t.Errorf("%s is chosen again", asked)
		}
	}
	rows[1][len(rows[1])-1] = "attack"
	for name, traffic := range map[string][]string{"with": traffic, "without": nil} {
		corrected, _ := adapt(next, rows, traffic)
		if was, is := scoreOf(t, next, "30000,ssh"), scoreOf(t, corrected, "30000,ssh"); is < 0.5 || was > 0.5 {
			t.Errorf("%s traffic, a corrected verdict moves the score from %v to %v", name, was, is)
		}
	}
}

func TestExtremeFlowsAndChancesStillAdapt(t *testing.T) {
	d, traffic := sizeDetector(t), backupTraffic(t)
	for column, cell := range map[string]string{"flows": "1e300", "chance": "1e-300"} {
		rows := fillSheet(t, d, traffic, swapcon.SelectOptions{N: 4})
		rows[1][slices.Index(rows[0], column)] = cell
		a := must(d.AdaptFiles(t.Context(), saveSheet(t, rows), traffic, source.Options{}, swapcon.AdaptOptions{}))
		next := must(swapcon.Read(bytes.NewReader(fileOf(a.Detector))))
		r, interval := must(next.Evaluate(t.Context(), traffic, source.Options{})).Result, a.Renewal.FPRRange
		if !(r.ROCAUC > 0.95 && r.FPR <= 0.01 && interval.Low <= interval.High) {
			t.Errorf("%s %s: AUC %v, FPR %v within %v", column, cell, r.ROCAUC, r.FPR, interval)
		}
	}
}

func TestSheetsOwnColumnsAreNoFeatures(t *testing.T) {
	rows := fillSheet(t, sizeDetector(t), backupTraffic(t), swapcon.SelectOptions{N: 20})
	if names := read(t, saveSheet(t, rows)...).Rows.Schema.Names(); !slices.Equal(names, []string{"dst_port", "size", "kind"}) {
		t.Errorf("the features are %q", names)
	}
}

func TestVerdictsOnRealData(t *testing.T) {
	kyoto := func(name string) []string { return []string{testenv.Data(t, "kyoto/"+name+".gz")} }
	old, traffic := must(swapcon.TrainFiles(t.Context(), kyoto("2006-11-train.csv"), swapcon.Options{})), kyoto("2015-01-a.txt")
	measure := func(d *swapcon.Detector, paths []string) (auc, fpr float64) {
		r := must(d.Evaluate(t.Context(), paths, source.Options{})).Result
		return float64(r.ROCAUC), float64(r.FPR)
	}
	d, sheets := old, []string{}
	for range 2 {
		sheet := saveSheet(t, fillSheet(t, d, traffic, swapcon.SelectOptions{N: 25, Exclude: sheets}))
		d, sheets = must(d.AdaptFiles(t.Context(), sheet, traffic, source.Options{}, swapcon.AdaptOptions{})).Detector, append(sheets, sheet...)
	}
	if auc, fpr := measure(must(d.WithVerdicts(t.Context(), sheets...)), kyoto("2015-01-b.txt")); auc < 0.97 || fpr > 0.03 {
		t.Errorf("on 2015, AUC %v and FPR %v", auc, fpr)
	}
	if auc, _ := measure(d, kyoto("2006-11-iid.csv")); auc < 0.985 {
		t.Errorf("on 2006, AUC %v", auc)
	}

	// Without addresses, and through tables.
	late := read(t, kyoto("2006-11-late.csv")...).Rows
	first, second := late.Slice(0, late.Len()/2), late.Slice(late.Len()/2, late.Len())
	s := must(old.Select(t.Context(), kyoto("2006-11-late.csv"), source.Options{}, swapcon.SelectOptions{}))
	for i := range s.Rows.Len() {
		_, row := s.Origin(i)
		s.Rows.Labels = append(s.Rows.Labels, late.Labels[row-1])
	}
	d = must(old.Adapt(t.Context(), s.Rows, first, swapcon.AdaptOptions{})).Detector
	benign := second.Take(second.Rows(table.Benign))
	if alerts := len(slices.DeleteFunc(must(d.Score(benign)), func(s float64) bool { return !d.Alert(s) })); alerts > benign.Len()/20 {
		t.Errorf("late in 2006, %d of %d benign rows are alerts", alerts, benign.Len())
	}
}
