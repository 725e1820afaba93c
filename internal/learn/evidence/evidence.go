// Package evidence pools the scores of flows over their conversations and sources.
//
// A flow is an alert if its conversation's running mean is above the threshold, or if its own
// score is. One exception clears repeated false alerts: a flow that is close to a mean below the
// threshold, in a conversation that has just raised several alerts. So the first high flows always
// alert, and so does any outlier. The source's mean changes a score but never moves it across the
// threshold, since an infected host also does harmless things.
package evidence

import (
	"math"

	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/table"
)

const (
	// maxLogOdds bounds those of the scores 0 and 1.
	maxLogOdds = 36
	// A mean follows about the last maxWeight observations.
	maxWeight = 64
	// The source has sourceShare of the weight for a conversation's first flow, and half
	// of that once sourceFlows more have passed.
	sourceShare, sourceFlows = 0.75, 4
	// A flow is ordinary within ordinaryGap of the mean, after repeatedAlerts among the last flows.
	ordinaryGap, repeatedAlerts = 2, 3
	// A mean is lowered by this share of the flows' mean deviation from it, since consistent
	// scores are more often right.
	deviationPenalty = 0.25
	// A score keeps at least this share of the distance from the threshold that decided its side.
	keptMargin = 0.05
	// slack exceeds the rounding of a mean, which must not lift equal scores over a threshold that is one of them.
	slack = 1e-3
)

// A Memory holds the running means of the flows so far. Its zero value is empty.
type Memory struct{ conversations, sources store }

// A Scale says what scores mean.
type Scale struct {
	Threshold float64
	// Distances is set for scores that are not probabilities. Those lie so close together that
	// every flow would be near its mean, so no alert is cleared.
	Distances bool
}

// Pool takes in rows in order of arrival, and replaces their scores by pooled ones.
// It passes over the rows that skip, which may be nil, reports.
func (m *Memory) Pool(rows *table.Table, scores []float64, scale Scale, skip func(row int) bool) {
	threshold := scale.Threshold
	cut := logOdds(threshold)
	for i, key := range rows.Conversations {
		if key == 0 || skip != nil && skip(i) {
			continue
		}
		own, alert, c := logOdds(scores[i]), scores[i] > threshold, m.conversations.find(key)
		flows, mean := c.add(own, 1)
		pooled, decisive := mean-deviationPenalty*float64(c.deviation), max(own, mean-slack)
		if c.alerts *= 1 - 1.0/maxWeight; alert {
			if c.alerts++; c.alerts > repeatedAlerts+1 && own-mean < ordinaryGap && mean < cut-slack && !scale.Distances {
				alert, decisive = false, mean
			}
		}
		if source := rows.Source(i); source != 0 {
			// A large conversation counts by the root of its size, and leaves room for the others.
			_, ofSource := m.sources.find(uint64(source)).add(own, 1/math.Sqrt(flows))
			pooled += (ofSource - mean) * sourceShare * sourceFlows / (sourceFlows + flows - 1)
		}
		if math.Abs(pooled-own) < slack && math.Abs(mean-own) < slack {
			continue
		}
		bound := cut + keptMargin*(decisive-cut)
		if alert || mean-slack > cut {
			scores[i] = max(calibrate.Sigmoid(max(pooled, bound)), math.Nextafter(threshold, 1))
		} else {
			scores[i] = min(calibrate.Sigmoid(min(pooled, bound)), threshold)
		}
	}
}

// Peaks returns, for rows in order of arrival, the higher of each row's score and its conversation's
// mean. The row is no alert at any threshold above that.
func Peaks(rows *table.Table, scores []float64) []float64 {
	var conversations store
	peaks := append([]float64(nil), scores...)
	for i, key := range rows.Conversations {
		if key != 0 {
			_, mean := conversations.find(key).add(logOdds(scores[i]), 1)
			peaks[i] = max(scores[i], calibrate.Sigmoid(mean-slack))
		}
	}
	return peaks
}

// add takes in an observation, and returns the entry's weight and mean.
func (e *entry) add(x, weight float64) (total, mean float64) {
	first, gap := e.weight == 0, x-float64(e.mean)
	e.weight = float32(min(float64(e.weight)+weight, maxWeight))
	share := weight / float64(e.weight)
	if e.mean += float32(gap * share); !first {
		e.deviation += float32((math.Abs(gap) - float64(e.deviation)) * share)
	}
	return float64(e.weight), float64(e.mean)
}

func logOdds(p float64) float64 { return min(max(math.Log(p/(1-p)), -maxLogOdds), maxLogOdds) }
