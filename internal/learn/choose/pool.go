// Package choose selects the conversations of a stream that are most worth labelling (active learning).
//
// A [Pool] keeps a bounded sample of conversations, stratified by bands of scores, so that neither
// a flood nor the benign bulk crowds out a rare kind. [Pool.Draw] first takes those whose labels
// would correct most flows. It then samples the rest one at a time, favouring those far from
// the ones before, as k-means++ does.
package choose

import (
	"cmp"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// The bands are equally wide in log odds, and the outer two are open.
const bands, bandWidth = 32, 0.75

// A band is a bottom-k sample: each flow draws a random priority, and the records with the lowest
// stay. So a large conversation soon enters, and then stays.
type band struct {
	records []*Record
	cut     uint64
}

// A Pool holds the candidates.
type Pool struct {
	n, size       int
	seed, offered uint64
	bands         [bands]band
	records       map[uint64]*Record
	// barred has the keys of subjects that are not to be chosen, and seen the fingerprints of known rows.
	barred, seen map[uint64]bool
	known        *table.Sampler
}

// NewPool returns a pool from which to draw n records of so many features.
func NewPool(n, features int, seed uint64) *Pool {
	const bandRows, bandCells, knownRows = 1500, 40_000, 1000
	p := &Pool{
		n: n, size: max(min(bandRows, bandCells/features), n), seed: seed,
		records: map[uint64]*Record{}, barred: map[uint64]bool{}, seen: map[uint64]bool{}, known: table.NewSampler(knownRows, seed),
	}
	for i := range p.bands {
		p.bands[i].cut = math.MaxUint64
	}
	return p
}

// Bar keeps a subject from being chosen. It comes before Offer.
func (p *Pool) Bar(s verdict.Subject) { p.barred[s.Key()] = true }

// Know takes rows that are labelled or chosen already. The draw keeps its distance from
// them, and passes over the conversations that they came from. It comes before Offer.
func (p *Pool) Know(rows *table.Table) error {
	for _, fingerprint := range rows.Fingerprints() {
		p.seen[fingerprint] = true
	}
	return p.known.Append(&table.Table{Schema: rows.Schema, Columns: rows.Columns})
}

// Offer takes a batch, with scores from 0 to 1 that are 0.5 where the model is least certain.
// A row stands for as many flows as its weight.
func (p *Pool) Offer(batch *source.Batch, scores []float64, alert func(row int) bool) {
	p.offer(batch, scores, alert, nil)
}

// offer is Offer without the rows that skip, which may be nil, reports.
func (p *Pool) offer(batch *source.Batch, scores []float64, alert, skip func(row int) bool) {
	var fingerprints []uint64
	if len(p.seen) > 0 {
		fingerprints = batch.Fingerprints()
	}
	for i, key := range verdict.Keys(&batch.Table) {
		if p.offered++; skip != nil && skip(i) {
			continue
		}
		r, priority := p.records[key], lowest(random.Key(p.seed, p.offered), batch.Weight(i))
		if r == nil {
			logOdds := math.Log(scores[i] / (1 - scores[i]))
			b := &p.bands[int(min(max(logOdds/bandWidth+bands/2, 0), bands-1))]
			if len(b.records) > p.size+p.size/4 {
				p.thin(b)
			}
			if priority > b.cut || p.barred[key] || p.seen[key] {
				continue
			}
			r = &Record{Subject: verdict.SubjectOf(batch, i, key), key: key, priority: priority}
			p.records[key], b.records = r, append(b.records, r)
		}
		if r.add(batch, i, priority, scores[i], alert(i)); fingerprints != nil && p.seen[fingerprints[i]] {
			r.known += max(int(batch.Weight(i)), 1)
		}
	}
}

// lowest turns a uniform priority into the minimum of as many as there are flows.
func lowest(priority uint64, flows float32) uint64 {
	if flows <= 1 {
		return priority
	}
	const bits = 53
	uniform := float64(priority>>(64-bits)) / (1 << bits)
	return uint64((1-math.Pow(1-uniform, 1/float64(flows)))*(1<<bits)) << (64 - bits)
}

func (p *Pool) thin(b *band) {
	if len(b.records) <= p.size {
		return
	}
	slices.SortFunc(b.records, func(a, b *Record) int { return cmp.Compare(a.priority, b.priority) })
	b.cut = b.records[p.size].priority - 1
	for _, r := range b.records[p.size:] {
		delete(p.records, r.key)
	}
	b.records = slices.Delete(b.records, p.size, len(b.records))
}

// candidates lists the records of all bands, except those that have a verdict.
func (p *Pool) candidates() (all []*Record) {
	for i := range p.bands {
		b := &p.bands[i]
		p.thin(b)
		for _, r := range b.records {
			if r.inclusion = 1 - math.Pow(1-float64(b.cut)/math.MaxUint64, float64(r.Flows)); !verdict.Recognised(r.known, r.Flows) {
				all = append(all, r)
			}
		}
	}
	return all
}
