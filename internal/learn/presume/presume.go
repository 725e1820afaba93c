// Package presume finds the unlabelled rows that can be taken as benign: the reliable
// negatives of positive-unlabelled learning.
//
// A few benign verdicts cannot resolve a false-positive budget, and the unlabelled traffic,
// which is mostly benign, can. But it may hold the same infection on other hosts, which a
// model would then learn as normal. So conversations that resemble the known attacks are
// set aside first. Each host is judged by a forest that saw none of its unlabelled rows.
package presume

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/forest"
	"github.com/swapcon/swapcon/table"
)

const (
	// The hosts are split into folds, and each forest learns from classRows of each class.
	folds, classRows = 5, 4000
	// Shorter conversations resemble an attack by chance too often, unless their host has one.
	minFlows = 3
	// A suspect is compared with maxExamples attacks, by comparedFlows of its own.
	maxExamples, comparedFlows = 2000, 9
)

// A Result holds the labels with the presumed ones among them.
type Result struct {
	Labels []table.Label
	// Benign counts the rows presumed so. Suspect counts the rows that stay unlabelled,
	// and SuspectConversations their conversations.
	Benign, Suspect, SuspectConversations int
}

// Needed reports whether more conversations are unlabelled than are labelled benign.
func Needed(rows *table.Table) bool {
	keys := verdict.Keys(rows)
	return len(group(rows.Rows(table.Unlabelled), keys)) > len(group(rows.Rows(table.Benign), keys))
}

// Benign labels the unlabelled rows benign, except those of suspect conversations.
func Benign(ctx context.Context, rows *table.Table, run model.Run) (Result, error) {
	keys, unlabelled, attacks := verdict.Keys(rows), rows.Rows(table.Unlabelled), rows.Rows(table.Attack)
	r := Result{Labels: slices.Repeat([]table.Label{table.Benign}, rows.Len()), Benign: len(unlabelled)}
	if len(attacks) == 0 {
		return r, nil
	}
	infected := map[uint32]bool{}
	for _, i := range attacks {
		r.Labels[i], infected[rows.Source(i)] = table.Attack, true
	}
	scores, err := crossScore(ctx, rows, keys, r.Labels, run)
	if err != nil {
		return r, err
	}
	known := examples(rows, group(attacks, keys), run.Seed)
	for _, flows := range group(unlabelled, keys) {
		sum := 0.0
		for _, i := range flows {
			sum += scores[i]
		}
		if 2*sum <= float64(len(flows)) || len(flows) < minFlows && !infected[rows.Source(flows[0])] || !covered(rows, flows, known) {
			continue
		}
		for _, i := range flows {
			r.Labels[i] = table.Unlabelled
		}
		r.Benign, r.Suspect, r.SuspectConversations = r.Benign-len(flows), r.Suspect+len(flows), r.SuspectConversations+1
	}
	return r, nil
}

// crossScore scores each unlabelled row by a forest that learnt the labels from other hosts'
// rows and from the labelled ones. Without addresses, a repeated row counts as a host.
func crossScore(ctx context.Context, rows *table.Table, keys []uint64, labels []table.Label, run model.Run) ([]float64, error) {
	sources := make([]uint64, rows.Len())
	for i := range sources {
		sources[i] = cmp.Or(uint64(rows.Source(i)), keys[i])
	}
	hosts := group(rows.Rows(table.Unlabelled), sources)
	parts := make([][]int, min(folds, len(hosts)))
	for k, host := range hosts {
		parts[k%folds] = append(parts[k%folds], host...)
	}
	scores, presumed := make([]float64, rows.Len()), &table.Table{Schema: rows.Schema, Columns: rows.Columns, Labels: labels}
	for k, held := range parts {
		run.Report("looking for similar conversations", k, len(parts))
		benign := slices.Concat(rows.Rows(table.Benign), slices.Concat(parts[:k]...), slices.Concat(parts[k+1:]...))
		if len(benign) == 0 { // the only host has nothing to be compared with
			continue
		}
		seed := random.Key(run.Seed, uint64(k))
		drawn := slices.Concat(rows.Draw(benign, classRows, nil, seed), rows.Draw(rows.Rows(table.Attack), classRows, nil, seed))
		m, err := forest.Options{Trees: 30, MinLeaf: 5}.Fit(ctx, presumed.Take(drawn), model.Run{Seed: seed, Threads: run.Threads})
		if err != nil {
			return nil, err
		}
		for n, score := range model.ScoreAll(m, presumed.Take(held), run.Threads) {
			scores[held[n]] = score
		}
	}
	run.Report("looking for similar conversations", len(parts), len(parts))
	return scores, nil
}

// examples returns the behaviours of single flows, taken from the conversations in turn.
// That of a whole conversation would cover mixtures of values that no flow had.
func examples(rows *table.Table, conversations [][]int, seed uint64) (known []verdict.Behaviour) {
	rng := random.New(seed)
	for _, flows := range conversations {
		random.Shuffle(rng, flows)
	}
	for turn := range conversations[0] {
		for _, flows := range conversations {
			if turn >= len(flows) || len(known) == maxExamples {
				break
			}
			var b verdict.Behaviour
			b.Add(rows, flows[turn])
			known = append(known, b)
		}
	}
	return known
}

// covered reports whether most of the flows behave as some attack did. The forest alone
// is not enough: it also flags anything unlike its training rows, such as the polls of the
// only monitoring server.
func covered(rows *table.Table, flows []int, known []verdict.Behaviour) bool {
	n, alike := min(len(flows), comparedFlows), 0
	for k := range n {
		i := flows[k*len(flows)/n]
		if slices.ContainsFunc(known, func(b verdict.Behaviour) bool { return b.Departure(rows, i) < 0 }) {
			alike++
		}
	}
	return 2*alike > n
}

// group returns the rows that share a key, the largest group first.
func group(rows []int, keys []uint64) [][]int {
	groups := map[uint64][]int{}
	for _, i := range rows {
		groups[keys[i]] = append(groups[keys[i]], i)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []int) int { return cmp.Or(len(b)-len(a), a[0]-b[0]) })
}
