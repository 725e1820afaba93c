package main

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/detect/incident"
	"github.com/swapcon/swapcon/internal/live"
	"github.com/swapcon/swapcon/internal/output/huntreport"
	"github.com/swapcon/swapcon/internal/output/incidentlist"
	"github.com/swapcon/swapcon/internal/output/report"
	"github.com/swapcon/swapcon/source"
)

// huntFlags are those of hunt.
type huntFlags struct {
	in            source.Options
	watch         live.Watch
	model, output string
	format        records.Format
	all           bool
	sheet         string
}

func huntCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hunt FILE...",
		Short: "Find infected hosts in logs or captures, with no labels and no model",
		Long: `Look for what infected hosts do: beacons, long sessions, uploads, password guessing,
scans, fan-out, new administrative connections, DNS tunnels and generated domains.
Each is judged against the rest of the network's traffic, so give a day or more.

The most serious incident comes first. A terminal gets a screenful, and a file, a pipe
or --format all of them, with every column. High means "look today".

To keep an incident away, add a column called label to the CSV, write benign in its
row, and give the file to --verdicts.`,
		Example: `  swapcon hunt /opt/zeek/logs/2026-03-02
  swapcon hunt eve.json --home 198.51.100.0/24 --report hunt.html
  swapcon hunt office.pcap --format jsonl
  swapcon hunt logs --model conn.swapcon --verdicts judged.csv -o incidents.csv`,
		Args: arguments("FILE"),
	}
	var o huntFlags
	o.watch.Hunt = true
	f := cmd.Flags()
	f.StringVarP(&o.output, "output", "o", "", "write to this `file`, whole or not at all (default: standard output)")
	f.Var(oneOf(&o.format, records.CSV, records.CSV, records.JSONL), "format", "csv or jsonl")
	f.BoolVar(&o.all, "all", false, "on a terminal, list every incident")
	page := reportFlag(f)
	f.StringVar(&o.model, "model", "", "also score the records with this `model`, and rank its incidents with the others")
	incidentFlags(f, &o.watch)
	o.sheetFlag(f)
	sensorFlag(f, &o.watch)
	readFlags(f, &o.in)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if err := o.checkSheet(f, args); err != nil {
			return err
		}
		if f.Changed("model") && o.model == "" {
			return errors.New("--model is empty")
		}
		if page.path != "" && filepath.Clean(page.path) == filepath.Clean(o.output) {
			return errors.New("--report and --output name one file")
		}
		return needFlag(f, "model", "window")
	}
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		if err := startWatch(cmd, &o.watch, o.model, ""); err != nil {
			return err
		}
		inputs := append([]string{o.model}, args...)
		if err := page.check(inputs...); err != nil {
			return err
		}
		incidents, result, err := o.list(ctx, s, args, inputs, f.Changed("format"))
		if err != nil {
			return err
		}
		return page.write(s, func() *report.Page { return huntreport.Page(incidents, args, result.Records) })
	})
	return cmd
}

// list hunts in the paths, and writes the incidents and a summary. The output may replace no input.
func (o *huntFlags) list(ctx context.Context, s *session, paths, inputs []string, formatGiven bool) (incidents []event.Event, result live.FileResult, err error) {
	var (
		listed []event.Event
		brief  bool
	)
	err = s.writeTo(o.output, inputs, func(w io.Writer) (err error) {
		o.in.Progress, o.in.MixFiles = s.bars.reading("hunting"), true
		if incidents, result, err = o.watch.RankIncidents(ctx, paths, o.in); err != nil {
			return err
		}
		s.bars.clear()
		if listed, brief = incidents, isTerminal(w) && !formatGiven; !brief {
			return incidentlist.Write(w, listed, o.format, o.in.Threads)
		}
		if !o.all {
			listed = event.AtLeast(incidents, event.Medium)
		}
		if len(listed) > 0 {
			listed = listed[:incidentlist.Print(w, listed, !o.all)]
		}
		return nil
	})
	if err != nil {
		return nil, result, err
	}
	if rest := incidents[len(listed):]; len(rest) > 0 {
		s.say("not shown: %s; --all lists them", incidentlist.Summary(rest))
	}
	if s.sayHunted(&o.watch, incidents, result); brief && len(listed) > 0 {
		s.say("hint: swapcon console shows them with their evidence, and takes your verdicts")
	}
	return incidents, result, o.writeSheet(ctx, s, paths, incidents)
}

func (s *session) sayHunted(w *live.Watch, incidents []event.Event, result live.FileResult) {
	if d := w.Model.Detector(); d == nil {
		s.saySkipped(result.Tally.Input)
		s.notes(result.Tally.Input.Notes)
	} else {
		s.sayScored(w, result)
		s.sayDrift(result)
	}
	if w.VerdictFiles != nil || w.Suppress != nil {
		s.say("verdicts and rules settled %s", text.Count(result.Settled, "record"))
	}
	s.say("hunted in %s: %s", text.Count(result.Records, "record"), incidentlist.Summary(incidents))
	if len(incidents) == incident.MaxListed {
		s.say("note: only the %s most serious are listed: give fewer files", text.Int(incident.MaxListed))
	}
}
