// Package study reruns two published experiments on any labelled data: the
// SwapCon paper's on distribution shift, and a tutorial's on rare positives.
//
// A study returns plain data, which is its JSON document and from which its
// tables and report are made. A seed gives the same result on any number of threads.
package study

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/output/report"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// The purposes for which random streams are drawn.
const (
	forFitting = iota
	forSplitting
	forSampling
	forMapping
	forLabelling
)

// maxRepeats bounds the runs of a study.
const maxRepeats = 1000

// An Estimate is one metric over repeated runs. Runs in which the metric is
// undefined count in neither its mean nor its sample standard deviation.
type Estimate struct {
	Mean metrics.Rate   `json:"mean"`
	SD   metrics.Rate   `json:"sd"`
	Runs []metrics.Rate `json:"runs"`
}

func estimate(runs []metrics.Rate) Estimate {
	var n, mean, squares float64 // by Welford's updates
	for _, run := range runs {
		if x := float64(run); !math.IsNaN(x) {
			n++
			step := x - mean
			mean += step / n
			squares += step * (x - mean)
		}
	}
	if n == 0 {
		mean, squares = math.NaN(), math.NaN()
	}
	return Estimate{metrics.Rate(mean), metrics.Rate(math.Sqrt(squares / (n - 1))), runs}
}

// format writes "mean ± sd", both multiplied by scale.
func (e Estimate) format(scale metrics.Rate, places int) string {
	if math.IsNaN(float64(e.SD)) {
		return text.Decimal(scale*e.Mean, places)
	}
	return text.Decimal(scale*e.Mean, places) + " ± " + text.Decimal(scale*e.SD, places)
}

// plot appends the estimate to a series.
func (e Estimate) plot(s *report.Series, scale metrics.Rate) {
	s.Y, s.Spread = append(s.Y, float64(scale*e.Mean)), append(s.Spread, float64(scale*e.SD))
}

// Classes counts labelled rows.
type Classes struct {
	Negatives int `json:"negatives"`
	Positives int `json:"positives"`
}

func (c *Classes) add(t *table.Table) {
	n := t.Count()
	c.Negatives += n[table.Benign]
	c.Positives += n[table.Attack]
}

func classes(t *table.Table) (c Classes) {
	c.add(t)
	return c
}

// each does n jobs side by side, which keeps cores busier than sharing out the
// work within a job. It starts no more after an error.
func each(ctx context.Context, run model.Run, stage string, n int, job func(i, threads int) error) error {
	var (
		mu     sync.Mutex
		done   int
		failed = make([]error, n)
	)
	starting, stop := context.WithCancel(ctx)
	defer stop()
	run.Report(stage, 0, n)
	parallel.For(run.Threads, n, func(_, i int) {
		if starting.Err() != nil {
			return
		}
		if failed[i] = job(i, max(1, parallel.Threads(run.Threads)/n)); failed[i] != nil {
			stop()
		}
		mu.Lock()
		defer mu.Unlock()
		done++
		run.Report(stage, done, n)
	})
	return cmp.Or(cmp.Or(failed...), ctx.Err())
}

// validate checks the settings of a trainer that has any.
func validate(trainer model.Trainer) error {
	if settings, ok := trainer.(interface{ Validate() error }); ok {
		return settings.Validate()
	}
	return nil
}

// shuffled returns the benign rows and the attacks, each in a random order.
func shuffled(t *table.Table, seed uint64) (benign, attacks []int) {
	benign, attacks = t.Rows(table.Benign), t.Rows(table.Attack)
	random.Shuffle(random.New(seed, uint64(table.Benign)), benign)
	random.Shuffle(random.New(seed, uint64(table.Attack)), attacks)
	return benign, attacks
}

// take copies the rows of two lists, in the table's order and without weights.
func take(t *table.Table, a, b []int) *table.Table {
	rows := slices.Concat(a, b)
	slices.Sort(rows)
	taken := t.Take(rows)
	taken.Weights = nil
	return taken
}

func printTables(w io.Writer, tables ...report.Table) {
	for _, t := range tables {
		fmt.Fprintf(w, "\n%s\n", text.Safe(t.Caption))
		t.Table.Print(w)
	}
}

func paragraphs(texts []string) (blocks []report.Block) {
	for _, t := range texts {
		blocks = append(blocks, report.Paragraph("Note: "+t+"."))
	}
	return blocks
}
