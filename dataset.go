package swapcon

import (
	"cmp"
	"context"
	"fmt"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A Dataset is the rows of some files, in memory, with what was understood of them.
type Dataset struct {
	Rows    *table.Table
	Summary source.Summary
	// Judged says that the labels are verdicts on some conversations of ordinary traffic.
	// [Train] may then presume that unlabelled rows unlike the attacks are benign.
	Judged bool
}

// ReadFiles reads files, folders or "-" for training. Of o it uses MaxRows, Seed, Verdicts, Encoder
// and, unless in sets its own, Threads.
func ReadFiles(ctx context.Context, paths []string, in source.Options, o Options) (*Dataset, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if err := o.Encoder.input(&in); err != nil {
		return nil, err
	}
	in.Threads, in.MixFiles = cmp.Or(in.Threads, o.Threads), true
	sampler := table.NewSampler(cmp.Or(o.MaxRows, DefaultMaxRows), o.Seed)
	verdicts := verdictLabeller{paths: o.Verdicts}
	if mayNameDomains(ctx, o.Verdicts) {
		in.Names, verdicts.names = true, new(verdict.Names)
	}
	reader, err := source.Open(ctx, paths, in)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	next := func() (*source.Batch, error) {
		batch, err := reader.Read()
		if err == nil && len(o.Verdicts) > 0 {
			err = verdicts.label(ctx, batch, reader)
		}
		return batch, err
	}
	if err := drainBatches(next, func(batch *source.Batch) error {
		if batch.Len() == 0 { // it has only names
			return nil
		}
		return sampler.Append(&batch.Table)
	}); err != nil {
		return nil, err
	}
	data := &Dataset{Rows: sampler.Table(), Summary: reader.Summary(), Judged: len(o.Verdicts) > 0}
	if err := verdicts.amend(&data.Summary); err != nil {
		return nil, err
	}
	if kept := data.Rows.Len(); kept < data.Summary.Rows {
		data.Summary.Notes = append(data.Summary.Notes, fmt.Sprintf(
			"kept a sample of %s of the %s rows, weighted to restore the class shares",
			text.Int(kept), text.Int(data.Summary.Rows)))
	}
	return data, nil
}

func readBatches(ctx context.Context, paths []string, in source.Options, each func(*source.Batch) error) (source.Summary, error) {
	reader, err := source.Open(ctx, paths, in)
	if err != nil {
		return source.Summary{}, err
	}
	defer reader.Close()
	err = drainBatches(reader.Read, each)
	return reader.Summary(), err
}

func drainBatches(next func() (*source.Batch, error), each func(*source.Batch) error) error {
	return parallel.Drain(next, func(batch *source.Batch) error {
		if err := each(batch); err != nil {
			return fmt.Errorf("%s: %w", batch.File, err)
		}
		return nil
	})
}

// featuresOf returns the rows without labels, times and the like, so that Take copies less.
func featuresOf(rows *table.Table) *table.Table {
	return &table.Table{Schema: rows.Schema, Columns: rows.Columns}
}
