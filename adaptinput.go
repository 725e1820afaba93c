package swapcon

import (
	"cmp"
	"context"

	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// readLabels adds the labels of each file to a set: first those of rules, and then a person's.
func (d *Detector) readLabels(ctx context.Context, paths []string, in source.Options, into *labelSet) (source.Summary, error) {
	var (
		samples map[bool]*table.Sampler // by whether a rule gave the labels
		file    string
		row     int64
		mixed   bool
		sheet   sheetVerdicts
	)
	flush := func() error {
		if samples == nil {
			return nil
		}
		sheet.flush(into.spreader)
		return cmp.Or(into.add(samples[true].Table(), true), into.add(samples[false].Table(), false))
	}
	in.IDs, in.MixFiles = true, true
	summary, err := d.read(ctx, paths, d.withLabels(in), func(b *source.Batch) error {
		// Logs that are merged by time count as one file.
		if samples == nil || (b.File != file || b.Positions[0] <= row) && (!mixed || b.Files == nil) {
			if err := flush(); err != nil {
				return err
			}
			samples = map[bool]*table.Sampler{true: table.NewSampler(into.limit, into.seed), false: table.NewSampler(into.limit, into.seed)}
		}
		file, row, mixed = b.File, b.Positions[b.Len()-1], b.Files != nil
		verdict.Unescape(b)
		labelled := map[bool][]int{}
		for _, i := range b.Rows(table.Benign, table.Attack) {
			byRule := b.ByRule != nil && b.ByRule[i]
			labelled[byRule] = append(labelled[byRule], i)
		}
		for byRule, some := range labelled {
			if err := samples[byRule].Append(b.Take(some)); err != nil {
				return err
			}
		}
		return sheet.add(b, labelled[false])
	})
	if err != nil {
		return summary, err
	}
	return summary, flush()
}

// sheetVerdicts gathers the verdicts of one file. A file with more than MaxSelected labels did not
// come from select, so its labels apply to their own records only, and not to conversations.
type sheetVerdicts struct {
	labels             int
	verdicts           []verdict.Verdict
	keys, fingerprints []uint64
}

func (s *sheetVerdicts) add(b *source.Batch, labelled []int) error {
	if s.labels += len(labelled); len(labelled) == 0 || s.labels > MaxSelected {
		return nil
	}
	verdicts, err := verdict.OfSheet(b)
	if err != nil {
		return err
	}
	fingerprints := b.Fingerprints()
	for _, i := range labelled {
		s.verdicts, s.keys, s.fingerprints = append(s.verdicts, verdicts[i]), append(s.keys, verdicts[i].Key()), append(s.fingerprints, fingerprints[i])
	}
	return nil
}

// flush passes the verdicts on, and resets s for the next file.
func (s *sheetVerdicts) flush(into *verdict.Spreader) {
	if s.labels <= MaxSelected {
		into.Add(s.verdicts, s.keys, s.fingerprints)
	}
	*s = sheetVerdicts{}
}

// tableSheet takes each labelled row as a verdict on its conversation.
func tableSheet(rows *table.Table, draws []Draw) sheetVerdicts {
	s := sheetVerdicts{labels: rows.Len() - rows.Count()[table.Unlabelled], keys: verdict.Keys(rows), fingerprints: rows.Fingerprints()}
	for i := range rows.Len() {
		v := verdict.Verdict{Label: rows.Label(i), Flows: 1, Chance: 1}
		if draws != nil && draws[i].Flows >= 1 && draws[i].Chance > 0 {
			v.Flows, v.Chance = float64(draws[i].Flows), min(float64(draws[i].Chance), 1)
		}
		s.verdicts = append(s.verdicts, v)
	}
	return s
}

// readTraffic samples enough records to expect 200 false alerts at the budget. The Spreader sees all records.
func (d *Detector) readTraffic(ctx context.Context, paths []string, in source.Options, o AdaptOptions, spreader *verdict.Spreader) (*Dataset, error) {
	const fewest, most, alerts = 50_000, 500_000, 200
	sampler := table.NewSampler(int(min(max(alerts/cmp.Or(o.MaxFPR, d.training.MaxFPR, DefaultMaxFPR), fewest), most)), o.Seed)
	in.NoLabels, in.Labels = true, source.Labelling{}
	summary, err := d.read(ctx, paths, in, func(b *source.Batch) error { return cmp.Or(sampler.Append(&b.Table), spreader.Offer(&b.Table)) })
	return &Dataset{Rows: sampler.Table(), Summary: summary}, err
}
