package main

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/live"
	"github.com/swapcon/swapcon/internal/output/incidentlist"
	"github.com/swapcon/swapcon/internal/output/scorefile"
	"github.com/swapcon/swapcon/internal/output/tablefile"
	"github.com/swapcon/swapcon/source"
)

func scoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score MODEL FILE...",
		Short: "Score records, labelled or not",
		Long: `Score records, and print one line for each, in input order: its file and row, its
time and identifiers, a score from 0 to 1, and whether that is an alert.

The score is the chance of an attack in traffic like that of training. For a
novelty model it is the distance from benign traffic. Where records have addresses,
it takes in the earlier flows of the conversation, and flow_score is the record's own.
A model that knows attack types adds attack_type: that of the alert, or unknown.

With --incidents, alerts are grouped as watch groups them, and there is one line
for each incident, the most serious first. A terminal gets a brief table, and a
file, a pipe or --format every column.`,
		Example: `  swapcon score flows.swapcon today.csv -o scores.csv
  swapcon score flows.swapcon today.csv --alerts-only --explain
  swapcon score flows.swapcon conn.log --incidents --suppress known.yaml
  zcat today.csv.gz | swapcon score flows.swapcon - --alerts-only --format jsonl`,
		Args: arguments("MODEL", "FILE"),
	}
	var (
		in        = source.Options{MixFiles: true}
		o         scorefile.Options
		output    string
		watch     live.Watch
		incidents bool
	)
	f := cmd.Flags()
	f.StringVarP(&output, "output", "o", "", "write to this `file`, whole or not at all (default: standard output)")
	f.Var(oneOf(&o.Format, records.CSV, records.CSV, records.JSONL, tablefile.Parquet), "format", "csv, jsonl, or parquet, which an output named *.parquet implies")
	f.BoolVar(&o.AlertsOnly, "alerts-only", false, "leave out the records that are no alert")
	f.BoolVar(&o.Explain, "explain", false, "add the features that drove each alert, with their values and what is usual")
	f.BoolVar(&incidents, "incidents", false, "group the alerts, and print one line for each incident")
	incidentFlags(f, &watch)
	sensorFlag(f, &watch)
	readFlags(f, &in)
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error {
		if !incidents && (f.Changed("window") || f.Changed("sensor")) {
			return errors.New("--window and --sensor need --incidents")
		}
		if implyParquet(cmd, output, &o.Format); incidents && o.Format == tablefile.Parquet {
			return errors.New("--incidents writes csv or jsonl, and not parquet")
		}
		return needFlag(f, "incidents", "home")
	})
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		if err := startWatch(cmd, &watch, args[0], ""); err != nil {
			return err
		}
		var result live.FileResult
		err := s.writeTo(output, args, func(w io.Writer) (err error) {
			switch {
			case !isTerminal(w):
				in.Progress = s.bars.reading("scoring")
			case o.Format == tablefile.Parquet:
				return errParquetOnTerminal
			case incidents && !f.Changed("format"):
				o.Format = incidentlist.Brief
			}
			if incidents {
				result, err = watch.ListIncidents(ctx, w, args[1:], in, o.Format)
			} else {
				result, err = watch.ScoreFiles(ctx, w, args[1:], in, o)
			}
			return err
		})
		if err != nil {
			return err
		}
		s.sayScored(&watch, result)
		if incidents {
			s.sayIncidents(result.Incidents)
		}
		s.sayDrift(result)
		return nil
	})
	return cmd
}

var errParquetOnTerminal = errors.New("a terminal cannot show Parquet\nhint: name a file with -o")

// implyParquet chooses that format for an output named *.parquet, unless --format is given.
func implyParquet(cmd *cobra.Command, output string, format *records.Format) {
	if !cmd.Flags().Changed("format") && strings.EqualFold(filepath.Ext(output), ".parquet") {
		*format = tablefile.Parquet
	}
}

// writeTo gives write the output file or, without one, standard output.
func (s *session) writeTo(output string, inputs []string, write func(io.Writer) error) error {
	return s.writeWith(atomicfile.Write, output, inputs, write)
}

// writeWith is writeTo with another way to make the file.
func (s *session) writeWith(create func(string, func(io.Writer) error) error, output string, inputs []string, write func(io.Writer) error) error {
	if output == "" || output == "-" {
		return write(s.out)
	}
	if err := atomicfile.Check(output, inputs...); err != nil {
		return err
	}
	return create(output, write)
}
