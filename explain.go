package swapcon

import (
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/learn/explain"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// An Explanation lists the features that drove a score, at most three and the
// strongest first. Equal rows may share one, so treat it as read-only.
type Explanation []Reason

// A Reason is a feature that drove a score. What it says of benign traffic rests on
// the sample of training rows that the Detector keeps.
type Reason struct {
	Feature string `json:"feature"`
	// Value is the record's own.
	Value Value `json:"value"`
	// Unseen is set for a category that training never met.
	Unseen bool `json:"unseen"`
	// Usual is the commonest category or the median number in benign traffic. It is
	// missing if most benign cells are.
	Usual Value `json:"usual"`
	// Low and High are a number's 5th and 95th percentiles in benign traffic.
	Low  Value `json:"low"`
	High Value `json:"high"`
	// BenignShare is the share of benign records that have this category or lack
	// the value too, and for a number the share at least as far out on its side.
	BenignShare float32 `json:"benign_share"`
	// ScoreWithout is the score once this feature and those before it are reset
	// to their usual values.
	ScoreWithout float32 `json:"score_without"`

	// unanswered says that the Value is missing because the connection had one packet.
	unanswered bool
}

// A Value is a category, a number or missing. In JSON it is a string, a number or null.
type Value struct {
	// Text is the category, and "" for a number.
	Text string
	// Number is NaN for a category and for a missing value.
	Number float32
}

// Missing reports whether there is no value.
func (v Value) Missing() bool { return v.Text == "" && table.IsMissing(v.Number) }

func valueOf(field *table.Field, cell float32) Value {
	switch {
	case field.Type == table.Number || table.IsMissing(cell):
		return Value{Number: cell}
	case cell == table.Unseen:
		return Value{"(unseen)", table.Missing()}
	}
	return Value{field.Levels[int(cell)], table.Missing()}
}

// Explain returns an Explanation for each row, alert or not. Columns are matched as
// in [Detector.Score], and large tables take all cores. A row's Explanation depends
// on no other row. The first call takes a moment to study the model.
func (d *Detector) Explain(rows *table.Table) ([]Explanation, error) {
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	return d.explain(rows, 0)
}

// ExplainAlerts returns an Explanation for each record of a batch, which is nil
// unless it is an alert. It uses the given number of cores, zero meaning all.
func (d *Detector) ExplainAlerts(s Scored, threads int) ([]Explanation, error) {
	var alerts []int
	for i := range s.Scores {
		if d.alerts(s, i) {
			alerts = append(alerts, i)
		}
	}
	explained, err := d.ExplainRows(s, alerts, threads)
	all := make([]Explanation, len(s.Scores))
	for k, explanation := range explained {
		all[alerts[k]] = explanation
	}
	return all, err
}

// ExplainRows is [Detector.ExplainAlerts] for some of the alerts. It returns an Explanation for each of those.
func (d *Detector) ExplainRows(s Scored, alerts []int, threads int) ([]Explanation, error) {
	all := make([]Explanation, len(alerts))
	var rows, places []int
	for k, i := range alerts {
		if all[k] = d.outsideReason(s, i); all[k] == nil {
			rows, places = append(rows, i), append(places, k)
		}
	}
	if rows == nil {
		return all, nil
	}
	explained, err := d.explain(featuresOf(&s.Table).Take(rows), threads)
	for k, explanation := range explained {
		all[places[k]] = explanation
	}
	return all, err
}

// These stand as the Feature of the only Reason for an alert that the record's own features
// do not raise. Its Value is a sentence, and its ScoreWithout the record's own score.
const (
	ByConversation = "(conversation)"
	ByVerdict      = "(verdict)"
)

// outsideReason returns nil for a record that is an alert by itself.
func (d *Detector) outsideReason(s Scored, i int) Explanation {
	if s.FlowScores == nil || d.Alert(s.FlowScores[i]) {
		return nil
	}
	feature, text := ByConversation, "no alert by itself: the earlier flows of its conversation raised its score"
	if s.Verdicts != nil && s.Verdicts[i] == KnownAttack {
		feature, text = ByVerdict, "no alert by itself: a verdict calls it an attack"
	}
	none := Value{Number: table.Missing()}
	return Explanation{{Feature: feature, Value: Value{text, none.Number}, Usual: none, Low: none, High: none, ScoreWithout: float32(s.FlowScores[i])}}
}

func (d *Detector) explain(rows *table.Table, threads int) ([]Explanation, error) {
	const chunk = 256
	if rows.Len() == 0 {
		return nil, nil
	}
	first, group := rows.Distinct()
	distinct := featuresOf(rows).Take(first)
	recoded, _, err := d.recoder.Recode(distinct)
	if err != nil {
		return nil, err
	}
	explainer, explained := d.explainer(), make([]Explanation, len(first))
	parallel.Chunks(threads, len(first), chunk, func(_, lo, hi int) {
		for i, causes := range explainer.Causes(recoded.Slice(lo, hi)) {
			explanation := make(Explanation, len(causes))
			for k, cause := range causes {
				r := d.reason(&explainer.Usual[cause.Feature], cause, recoded.Columns[cause.Feature][lo+i])
				if r.Unseen {
					r.Value = ownValue(distinct, r.Feature, lo+i)
				}
				explanation[k] = r
			}
			explained[lo+i] = explanation
		}
	})
	all := make([]Explanation, len(group))
	for i, g := range group {
		all[i] = explained[g]
	}
	return all, nil
}

func (d *Detector) reason(usual *explain.Usual, cause explain.Cause, cell float32) Reason {
	field, without := &d.schema[cause.Feature], []float64{cause.Without}
	d.calibration.Apply(without)
	return Reason{
		Feature: field.Name, Value: valueOf(field, cell), Unseen: field.Type == table.Category && cell == table.Unseen,
		Usual: valueOf(field, usual.Cell), Low: Value{Number: usual.Low}, High: Value{Number: usual.High},
		BenignShare: float32(usual.Share(cell)), ScoreWithout: float32(without[0]),
		// Zeek writes none of these for a connection that took no time.
		unanswered: table.IsMissing(cell) && d.training.Source == "zeek" && slices.Contains([]string{"duration", "orig_bytes", "resp_bytes"}, field.Name),
	}
}

// ownValue returns a cell as the input has it.
func ownValue(rows *table.Table, feature string, i int) Value {
	j := slices.IndexFunc(rows.Schema, func(f table.Field) bool { return f.Name == feature })
	if j < 0 {
		key := table.Key(feature)
		j = slices.IndexFunc(rows.Schema, func(f table.Field) bool { return table.Key(f.Name) == key })
	}
	return valueOf(&rows.Schema[j], rows.Columns[j][i])
}

// A lazyExplainer is made when it is first needed, which spares all other uses.
type lazyExplainer struct {
	once sync.Once
	*explain.Explainer
}

func (d *Detector) explainer() *explain.Explainer {
	d.lazy.once.Do(func() {
		// Calibration can press scores so close to 1 that a reset no longer shows.
		score := func(rows *table.Table, scores []float64) { copy(scores, model.ScoreAll(d.model, rows, 1)) }
		d.lazy.Explainer = explain.New(d.memory, score, d.calibration.Margin)
	})
	return d.lazy.Explainer
}
