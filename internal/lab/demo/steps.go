package demo

import (
	"context"
	"fmt"

	"github.com/swapcon/swapcon/internal/base/text"
)

var steps = []struct {
	title string
	do    func(*demo, context.Context) error
}{
	{"An office has a day of Zeek's logs, no labels and no model. Four of its hosts are infected.", (*demo).hunt},
	{"Verdicts on the findings and on some ordinary traffic train a first model.", (*demo).firstModel},
	{"Labels can also come from rules. Another office trained with three of them in 2020.", (*demo).train},
	{"Six years on, the traffic has changed. Telling so takes no labels.", (*demo).drift},
	{"Labelled test logs, which no model learns from, show what that costs.", (*demo).loss},
	{"An analyst labels the records that teach most, and the detector adapts.", (*demo).firstRound},
	{"A second round asks about what it still doubts.", (*demo).secondRound},
	{"Its alerts are grouped into incidents, the most serious first.", (*demo).incidents},
}

func (d *demo) train(ctx context.Context) error {
	var model struct{ Positives, Negatives int }
	if err := d.run(ctx, d.seeded("train 2020.log --rules rules.yaml -o office.swapcon"), &model); err != nil {
		return err
	}
	d.say("learnt from %s benign connections and %s", text.Int(model.Negatives), text.Count(model.Positives, "attack"))
	return nil
}

func (d *demo) drift(ctx context.Context) error {
	var found struct {
		Results []struct {
			Name     string
			Drifted  bool
			Features []struct{ Name string }
		}
	}
	if err := d.run(ctx, "drift office.swapcon 2020-test.log 2026.log --report drift.html", &found); err != nil {
		return err
	}
	for _, r := range found.Results {
		verdict := "steady"
		if r.Drifted {
			verdict = "drifted, most of all in " + r.Features[0].Name
		}
		d.say("%-14s %s", r.Name, verdict)
	}
	return nil
}

func (d *demo) loss(ctx context.Context) error { return d.eval(ctx, "office.swapcon", "") }

func (d *demo) eval(ctx context.Context, model, flags string) error {
	var measured struct {
		Results []struct {
			Name        string
			Recall, FPR float64
		}
	}
	if err := d.run(ctx, "eval "+model+" 2020-test.log 2026-test.log"+flags, &measured); err != nil {
		return err
	}
	for _, r := range measured.Results {
		d.say("%-14s alerts on %3.0f%% of attacks and %4.1f%% of benign connections", r.Name, 100*r.Recall, 100*r.FPR)
	}
	return nil
}

func (d *demo) firstRound(ctx context.Context) error {
	return d.round(ctx, "office.swapcon", "round1.csv", "round1.swapcon")
}

func (d *demo) secondRound(ctx context.Context) error {
	if err := d.round(ctx, "round1.swapcon", "round2.csv", "adapted.swapcon"); err != nil {
		return err
	}
	return d.eval(ctx, "adapted.swapcon", " --report report.html")
}

func (d *demo) round(ctx context.Context, model, labels, next string) error {
	if err := removeSheet(labels); err != nil {
		return err
	}
	if err := d.run(ctx, d.seeded(fmt.Sprintf("select %s 2026.log -n 100 -o %s", model, labels)), nil); err != nil {
		return err
	}
	if err := d.fillIn(labels, "row", d.labelOf); err != nil {
		return err
	}
	return d.run(ctx, d.seeded(fmt.Sprintf("adapt %s %s --traffic 2026.log -o %s", model, labels, next)), nil)
}

func (d *demo) incidents(ctx context.Context) error {
	if err := d.run(ctx, "score adapted.swapcon 2026.log --incidents -o incidents.csv", nil); err != nil {
		return err
	}
	return d.sayIncidents("incidents.csv", 3)
}

func (d *demo) sayIncidents(path string, shown int) error {
	list, err := readCSV(path)
	if err != nil {
		return err
	}
	for i := range min(shown, len(list.rows)) {
		d.say("risk %-4s  %s", *list.cell(i, "risk"), *list.cell(i, "summary"))
	}
	if len(list.rows) > shown {
		d.say("and %s more", text.Int(len(list.rows)-shown))
	}
	return nil
}
