package demo

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/lab/simulate"
	"github.com/swapcon/swapcon/table"
)

const huntLogs = "office-logs"

func (d *demo) hunt(ctx context.Context) (err error) {
	network := simulate.Network{Seed: d.seed, Hosts: 20, Threats: []string{"steady-beacon", "password-guessing", "upload", "dns-tunnel"}}
	if d.threats, err = network.WriteFolder(huntLogs); err != nil {
		return err
	}
	if err := removeSheet("sheet.csv"); err != nil {
		return err
	}
	if err := d.run(ctx, "hunt "+huntLogs+" --sheet sheet.csv -o findings.csv", nil); err != nil {
		return err
	}
	return d.sayIncidents("findings.csv", 5)
}

func (d *demo) firstModel(ctx context.Context) error {
	if err := d.fillIn("sheet.csv", "conversation", d.judge); err != nil {
		return err
	}
	var model struct{ Positives, Negatives, Unlabelled int }
	if err := d.run(ctx, d.seeded("train "+huntLogs+" --verdicts sheet.csv -o first.swapcon"), &model); err != nil {
		return err
	}
	d.say("learnt from %s benign connections, %s and %s without a label",
		text.Int(model.Negatives), text.Count(model.Positives, "attack"), text.Int(model.Unlabelled))
	return nil
}

// judge leaves out what comes from the Internet, and the look-ups that a tunnel is only part of.
func (d *demo) judge(conversation string) (table.Label, error) {
	c, err := conn.ParseConversation(conversation)
	if err != nil || !c.Source.IsPrivate() {
		return table.Unlabelled, err
	}
	for i := range d.threats {
		switch t := &d.threats[i]; {
		case t.Host == c.Source && slices.Contains(t.Targets, c.Destination.Addr().String()):
			return table.Attack, nil
		case t.Relay == c.Source, t.Host == c.Source && t.Relay == c.Destination.Addr():
			return table.Unlabelled, nil
		}
	}
	return table.Benign, nil
}
