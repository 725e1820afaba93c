package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/resample"
	"github.com/swapcon/swapcon/source"
)

func trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train FILE... -o MODEL",
		Short: "Learn a detector from labelled records",
		Long: `Learn a detector from labelled records, and write it to a model file.

Some conversations and blocks of time are held back from a first fit. They set the
threshold, with a margin, so that at most --max-fpr of benign records raise an alert.
They also give the figures at the end, and the range that this rate may lie in.

Labels come from a column, or from --rules, a YAML list such as
  - {label: attack, src: 203.0.113.7}
  - {label: benign, src: 10.0.0.0/16}

Or they come from --verdicts, such as a filled-in sheet of hunt --sheet. A verdict
beats a column or a rule. If most conversations are left unlabelled, those that are
unlike the attacks count as benign, since a few verdicts cannot set a threshold.

Where labels name two or more attack types, the model names that of each alert.

When all labels are benign, the model is novelty, which alerts on what differs from
that traffic. With --model novelty, records need no labels at all.`,
		Example: `  swapcon train flows.csv -o flows.swapcon
  swapcon train logs --verdicts sheet.csv -o first.swapcon
  swapcon train conn.log --rules rules.yaml -o conn.swapcon
  swapcon train Kyoto/2006 -o 2006.swapcon --max-fpr 0.001
  swapcon train table.csv --label verdict --positive bad --ignore ticket -o table.swapcon
  swapcon train quiet-week/conn.log --model novelty -o normal.swapcon
  swapcon train rare.csv --model forest --resample smote --min-leaf 5 -o rare.swapcon
  swapcon train few.csv --encoder site.encoder -o few.swapcon
  swapcon train flows.csv --model swapcon --embedding le --fixed-layers 0 -o le.swapcon`,
		Args: arguments("FILE"),
	}
	var (
		in     source.Options
		o      swapcon.Options
		output string
	)
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&output, "output", "o", "", "the model `file` to write")
	_ = cmd.MarkFlagRequired("output")
	f.Var(oneOf(&o.Resample.Method, resample.None, resample.Methods...), "resample", "`method` that balances the training rows: none, under, cluster, over, smote or adasyn")
	f.Var(positive(&o.Resample.Ratio, 1), "ratio", "rare rows for each common one, after resampling")
	f.Var(positive(&o.MaxFPR, swapcon.DefaultMaxFPR), "max-fpr", "share of benign records that may raise an alert")
	f.Var(atLeast(&o.MaxRows, swapcon.DefaultMaxRows, 1), "max-rows", "most rows to keep; more are sampled, sparing the rare class")
	f.StringArrayVar(&o.Verdicts, "verdicts", nil, "label the flows of the conversations in this `file`, such as a sheet of hunt; repeat for more")
	datasetFlags(f, &in)
	seedFlag(f, &o.Seed)
	asJSON := jsonFlag(f)
	models := addModelFlags(f, "ensemble")
	encoder := models.encoderFlag()

	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if o.Model, err = models.trainer(); err != nil {
			return err
		}
		if !f.Changed("model") && !f.Changed("without") && *encoder == "" {
			o.Model = nil // the labels decide
		}
		if o.Encoder, err = loadEncoder(f, *encoder); err != nil {
			return err
		}
		return o.Validate()
	}
	cmd.RunE = action(func(ctx context.Context, s *session, paths []string) error {
		if err := atomicfile.Check(output, paths...); err != nil {
			return err
		}
		o.Threads, o.Progress = in.Threads, s.bars.step
		data, err := s.readDataset(ctx, paths, in, o)
		if err != nil {
			return err
		}
		detector, err := swapcon.Train(ctx, data, o)
		switch {
		case errors.Is(err, swapcon.ErrNoLabels):
			return fmt.Errorf("%w\nhint: --rules FILE labels your own traffic by address, port, service and time"+
				"\nhint: --verdicts FILE labels it by your answers on a sheet of hunt --sheet"+
				"\nhint: --model novelty needs no labels: it takes these rows as benign, and alerts on what differs from them", err)
		case err != nil && data.Summary.Positives == 0:
			return hintOn(err, model.ErrOneClass, "--model novelty learns from benign rows alone")
		case err != nil:
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := detector.Save(output); err != nil {
			return err
		}
		s.notes(detector.Training().Notes)
		s.say("wrote %s", output)
		return s.show(*asJSON, describeModel(detector), func(w io.Writer) { printModel(w, detector) })
	})
	return cmd
}

// readDataset reads files for training, and says what it made of them.
func (s *session) readDataset(ctx context.Context, paths []string, in source.Options, o swapcon.Options) (*swapcon.Dataset, error) {
	in.Progress = s.bars.reading("reading")
	data, err := swapcon.ReadFiles(ctx, paths, in, o)
	if err != nil {
		return nil, err
	}
	s.sayInput(data.Summary)
	if data.Rows.Len() < data.Summary.Rows {
		s.say("hint: --max-rows sets the size of the sample")
	}
	return data, nil
}
