// Package holdout decides which rows to keep from a model while it trains, so
// that its threshold, calibration and reported metrics rest on rows it never saw.
package holdout

import (
	"cmp"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

// MinSources is the fewest attacking sources that can be held back whole.
const MinSources = 5

const (
	// A held-back share should hold enough benign rows for this many false
	// positives at the budget, and this many attackers or attacks.
	wantedFalsePositives, wantedAttacks = 20, 200
	// Below these, at the largest share, every row is needed: see Plan.Cross.
	fewestFalsePositives, fewestAttacks = 10, 30

	minFolds, maxFolds = 5, 20 // a share from a fifth to a twentieth
	// A share of one in sparedFolds, or less, is not worth a second fit.
	sparedFolds = 10
	// With more than largeRows rows, cross-validation uses largeFolds.
	largeRows, largeFolds = 50_000, 3
)

// A Plan splits the labelled rows into folds, each class evenly.
type Plan struct {
	// Folds is the number of folds.
	Folds int
	// Cross is set when rows are too few to spare any. Each fold is then held
	// back in turn, and the final model trains on all. Otherwise only fold 0 is;
	// but see LearnsAll.
	Cross bool
	// Sources is the number of attacking sources, or 0 without addresses. From
	// MinSources on, all attacks of a source are in one fold.
	Sources int

	fold  []int8   // of each row; -1 for an unlabelled one
	block []uint64 // of each row, counted from 1; 0 for one that is in no block
}

// New plans for a false-positive budget. It takes two benign rows or more, and
// as many attacks unless the model learns from none.
//
// Benign rows, which set the threshold, are held back in blocks of time and whole
// conversations. Attacks are not: a brief attack would be held back whole and never learnt.
func New(rows *table.Table, maxFPR float64, seed uint64) Plan {
	benign := rows.Rows(table.Benign)
	p := planAttacks(rows, len(benign), maxFPR, seed)
	p.assignBlocks(timeBlocks(rows, benign, p.Folds), random.Key(seed, uint64(table.Benign)))
	return p
}

// ByRow plans a cross-validation in which benign rows are drawn one by one, as published
// studies draw them.
func ByRow(rows *table.Table, seed uint64) Plan {
	benign := rows.Rows(table.Benign)
	p := planAttacks(rows, len(benign), 0, seed)
	p.assignRows(benign, random.Key(seed, uint64(table.Benign)))
	return p
}

// planAttacks chooses the number of folds, and assigns the attacks to them.
func planAttacks(rows *table.Table, benign int, maxFPR float64, seed uint64) Plan {
	attacks := rows.Rows(table.Attack)
	groups, sources := bySource(rows, attacks)
	falsePositives, attackers := float64(benign)*maxFPR, len(attacks)
	if sources >= MinSources {
		attackers = len(groups)
	}
	if attackers < 2 {
		attackers = math.MaxInt // the benign rows alone decide
	}

	p := Plan{Sources: sources, fold: slices.Repeat([]int8{-1}, rows.Len()), block: make([]uint64, rows.Len())}
	p.Cross = falsePositives < minFolds*fewestFalsePositives || attackers < minFolds*fewestAttacks
	switch {
	case !p.Cross:
		folds := math.Min(falsePositives/wantedFalsePositives, float64(attackers)/wantedAttacks)
		p.Folds = min(max(int(folds), minFolds), maxFolds)
	case rows.Len() > largeRows:
		p.Folds = largeFolds
	default:
		p.Folds = minFolds
	}
	p.Folds = min(p.Folds, benign, attackers)
	if key := random.Key(seed, uint64(table.Attack)); sources >= MinSources {
		p.assignSources(groups, key)
	} else {
		p.assignRows(attacks, key)
	}
	return p
}

// LearnsAll reports whether a model.FoldTrainer, whose folds cost little, learns from every row
// in the end. It does unless the held-back share is small: a kind of benign traffic that lies
// within one block would otherwise be unknown to it.
func (p Plan) LearnsAll() bool { return p.Cross || p.Folds < sparedFolds }

// Split returns the rows outside a fold, unlabelled ones included, and those in it.
func (p Plan) Split(fold int) (train, held []int) { return split(p.fold, fold) }

// assignSources takes the largest first, which keeps a dominant source out of fold 0.
func (p Plan) assignSources(groups [][]int, seed uint64) {
	random.Shuffle(random.New(seed), groups)
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	p.assignGroups(groups)
}

// assignBlocks shuffles blocks only among their neighbours, so that each fold spans the whole period.
func (p Plan) assignBlocks(blocks [][]int, seed uint64) {
	rng := random.New(seed)
	for neighbours := range slices.Chunk(blocks, p.Folds) {
		random.Shuffle(rng, neighbours)
	}
	p.assignGroups(blocks)
	for k, block := range blocks {
		for _, row := range block {
			p.block[row] = uint64(k + 1)
		}
	}
}

// assignGroups gives each group in turn to the fold that has the fewest rows. Ties go to the last fold.
func (p Plan) assignGroups(groups [][]int) {
	sizes := make([]int, p.Folds)
	for _, group := range groups {
		lightest := 0
		for fold, size := range sizes {
			if size <= sizes[lightest] {
				lightest = fold
			}
		}
		sizes[lightest] += len(group)
		for _, row := range group {
			p.fold[row] = int8(lightest)
		}
	}
}

// assignRows assigns single rows to the folds round-robin.
func (p Plan) assignRows(rows []int, seed uint64) {
	random.Shuffle(random.New(seed), rows)
	for i, row := range rows {
		p.fold[row] = int8(p.Folds - 1 - i%p.Folds)
	}
}

// bySource groups the attacks by source. An attack of unknown source is a group of its own.
func bySource(rows *table.Table, attacks []int) (groups [][]int, sources int) {
	if rows.Sources == nil {
		return nil, 0
	}
	places := map[uint32]int{}
	for _, row := range attacks {
		source := rows.Sources[row]
		if place, known := places[source]; known {
			groups[place] = append(groups[place], row)
			continue
		}
		if source != 0 {
			places[source] = len(groups)
		}
		groups = append(groups, []int{row})
	}
	return groups, len(places)
}
