package swapcon

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/learn/presume"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A verdictLabeller puts verdicts in the place of the labels that the input has.
type verdictLabeller struct {
	paths []string
	set   *verdict.Set // nil until the first batch has shown the features
	met   map[verdict.Subject]bool
	names *verdict.Names // nil unless a verdict may name a domain
	// before and after count the judged records by label.
	before, after table.Counts
	lapsed        int
}

// mayNameDomains looks into files of verdicts before the input is opened, since names cost time to read.
func mayNameDomains(ctx context.Context, paths []string) bool {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return true // a pipe can be read only once
		}
	}
	// The reading that knows the features reports any error.
	u, err := verdict.ReadUnbound(ctx, paths)
	return err == nil && u != nil && u.HasDomains()
}

func (l *verdictLabeller) label(ctx context.Context, b *source.Batch, from *source.Reader) (err error) {
	var domains []string
	if l.names != nil {
		domains = l.names.Domains(b)
	}
	if b.Len() == 0 {
		return nil
	}
	if l.set == nil {
		if l.set, err = verdict.Read(ctx, l.paths, b.Schema, from.Summary().Kind); err != nil {
			return err
		}
		l.met = map[verdict.Subject]bool{}
	}
	labels := make([]table.Label, b.Len())
	types, codes := table.Coded{Levels: append(slices.Clip(b.AttackTypes.Levels), ""), Codes: b.AttackTypes.Codes}, map[string]int32{}
	if types.Codes == nil {
		types.Codes = make([]int32, b.Len())
	}
	for i, v := range l.set.Match(b, nil, domains) {
		if labels[i] = b.Label(i); v == nil || !v.Teaches(b, i) {
			continue
		}
		standing := v.Standing(&b.Table, i)
		l.met[v.Subject] = true
		if standing == Lapsed {
			l.lapsed++
			continue
		}
		l.before[labels[i]]++
		if labels[i] = table.Benign; standing == KnownAttack {
			labels[i] = table.Attack
		}
		if l.after[labels[i]]++; v.AttackType == "" {
			continue
		}
		if codes[v.AttackType] == 0 {
			codes[v.AttackType], types.Levels = int32(len(types.Levels)), append(types.Levels, v.AttackType)
		}
		types.Codes[i] = codes[v.AttackType]
	}
	// The input's own words for the labels may no longer be true.
	b.Labels, b.LabelText, b.AttackTypes = labels, table.Coded{}, types
	return nil
}

// amend brings the summary's counts up to date, and says what the verdicts did.
func (l *verdictLabeller) amend(s *source.Summary) error {
	const hint = "\nhint: write attack or benign in the label column, and train on the logs that the conversations came from"
	switch {
	case l.set == nil:
		return nil
	case l.set.Len() == 0:
		return problem.Errorf(ErrNoVerdicts, "no row of the verdicts has a label%s", hint)
	case len(l.met) == 0:
		return problem.Errorf(ErrNoVerdicts, "the input has no record of the %s with a verdict%s", text.Count(l.set.Len(), "conversation"), hint)
	}
	s.Negatives += l.after[table.Benign] - l.before[table.Benign]
	s.Positives += l.after[table.Attack] - l.before[table.Attack]
	s.Unlabelled -= l.before[table.Unlabelled]
	s.Notes = append(s.Notes, fmt.Sprintf("verdicts on %s label %s benign and %s attack",
		text.Count(len(l.met), "conversation"), text.Count(l.after[table.Benign], "record"), text.Int(l.after[table.Attack])))
	if unmet := l.set.Len() - len(l.met); unmet > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s matched no record of the input", text.Count(unmet, "verdict")))
	}
	if l.lapsed > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("benign verdicts lapsed for %s unlike the flows that were judged", text.Count(l.lapsed, "record")))
	}
	return nil
}

// presumeBenign returns the data with unlabelled rows as benign ones, where verdicts leave
// most conversations unlabelled, and sentences that say so.
func (o Options) presumeBenign(ctx context.Context, data *Dataset) (*Dataset, []string, error) {
	if !data.Judged || !presume.Needed(data.Rows) {
		return data, nil, nil
	}
	presumed, err := presume.Benign(ctx, data.Rows, o.Run)
	if err != nil {
		return nil, nil, err
	}
	rows := *data.Rows
	rows.Labels = presumed.Labels
	notes := []string{fmt.Sprintf("benign labels are few, so the model takes %s as benign in training, the threshold and the held-back figures: an attack of another kind among them is learnt as normal",
		text.Count(presumed.Benign, "unlabelled row"))}
	if presumed.Suspect > 0 {
		notes = append(notes, fmt.Sprintf("no label is presumed for %s (%s) resembling the attacks: their alerts are outside the budget, so judge them next",
			text.Count(presumed.SuspectConversations, "conversation"), text.Count(presumed.Suspect, "row")))
	}
	return &Dataset{Rows: &rows, Summary: data.Summary}, notes, nil
}
