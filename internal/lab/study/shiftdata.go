package study

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

const (
	// kyoto is the kind of input that the paper's figures belong to.
	kyoto = "kyoto"
	// trainName is the name of the training set.
	trainName = "train"
	// testPool is how many test sets' worth of rows the runs draw from.
	testPool = 10
)

// A TestFiles is the files of one test set.
type TestFiles struct {
	Name  string
	Paths []string
}

// ShiftData is a bounded sample of the training set, of each test set and of each period.
type ShiftData struct {
	// Summary says how the training files were read.
	Summary source.Summary

	train   set
	tests   []set
	periods []Period
	notes   []string
}

// ReadShift reads the training files and the test sets, in one pass and in bounded
// memory. With no test sets the files must be Kyoto's, and their years are split as
// in the paper.
func ReadShift(ctx context.Context, train []string, tests []TestFiles, in source.Options, o ShiftOptions) (*ShiftData, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	o = o.withDefaults()
	g := &shiftReader{ShiftOptions: o, years: calendar{}, splits: calendar{}}
	g.pools = []*pool{newPool(trainName, o.MaxRows, g.seed(0))}
	if len(tests) == 0 {
		return g.readYears(ctx, train, in)
	}
	if err := checkTests(train, tests); err != nil {
		return nil, err
	}
	return g.readSets(ctx, train, tests, in)
}

// A shiftReader builds ShiftData. Its first pool is for training.
type shiftReader struct {
	ShiftOptions
	ShiftData
	pools         []*pool
	years, splits calendar
}

func (g *shiftReader) seed(parts ...uint64) uint64 {
	return random.Key(random.Key(g.Seed, forSampling), parts...)
}

func (g *shiftReader) addTest(name string) {
	g.pools = append(g.pools, newPool(name, testPool*2*g.PerClass, g.seed(uint64(len(g.pools)))))
}

func (g *shiftReader) note(format string, args ...any) {
	g.notes = append(g.notes, fmt.Sprintf(format, args...))
}

// add gives rows of one year to a pool.
func (g *shiftReader) add(pool, year int, rows *table.Table) error {
	if pool > 0 {
		rows = rows.Labelled()
	}
	if rows.Len() == 0 {
		return nil
	}
	name := g.pools[pool].Name
	if err := g.pools[pool].add(rows); err != nil {
		return err
	}
	if err := g.years.add(year, strconv.Itoa(year), name, rows, g.seed(0, uint64(year))); err != nil {
		return err
	}
	return g.splits.add(pool, name, name, rows, g.seed(1, uint64(pool)))
}

func (g *shiftReader) readSets(ctx context.Context, train []string, tests []TestFiles, in source.Options) (*ShiftData, error) {
	into := func(pool int) func(int, *table.Table) error {
		return func(year int, rows *table.Table) error { return g.add(pool, year, rows) }
	}
	var err error
	if g.Summary, err = read(ctx, train, in, nil, into(0)); err != nil {
		return nil, err
	}
	in.Features, in.Labels, in.Ignore = g.pools[0].set().rows.Schema, g.Summary.Labelling, nil
	for i, test := range tests {
		g.addTest(test.Name)
		summary, err := read(ctx, test.Paths, in, nil, into(i+1))
		if err != nil {
			return nil, err
		}
		if summary.Skipped > 0 {
			g.note("skipped %s in %s", text.Count(summary.Skipped, "malformed record"), test.Name)
		}
	}
	const fewestYears, mostYears = 3, 20
	if g.years[undated] == nil && len(g.years) >= fewestYears && len(g.years) <= mostYears {
		return g.finish(g.years)
	}
	return g.finish(g.splits)
}

// readYears makes IID, NEAR and FAR. One row in ten of the IID years is for testing.
func (g *shiftReader) readYears(ctx context.Context, paths []string, in source.Options) (*ShiftData, error) {
	const hint = "\nhint: give a folder of YYYY/MM/YYYYMMDD.txt files, or name the sets with --train FILE --test NAME=FILE"
	for _, split := range paperSplits {
		g.addTest(split.name)
	}
	isKyoto := func(s source.Summary) error {
		if s.Kind != kyoto {
			return errors.New("there is no test set, and only Kyoto 2006+ can be split by the paper's years" + hint)
		}
		return nil
	}
	outside, rng := 0, random.New(g.Seed, forSplitting)
	var err error
	g.Summary, err = read(ctx, paths, in, isKyoto, func(year int, rows *table.Table) error {
		split := slices.IndexFunc(paperSplits[:], func(s paperSplit) bool { return year >= s.first && year <= s.last })
		if split < 0 {
			outside += rows.Len()
			return nil
		}
		if split > 0 {
			return g.add(split+1, year, rows)
		}
		var train, test []int
		for i := range rows.Len() {
			if rng.IntN(10) == 0 {
				test = append(test, i)
			} else {
				train = append(train, i)
			}
		}
		return errors.Join(g.add(0, year, rows.Take(train)), g.add(1, year, rows.Take(test)))
	})
	if err != nil {
		return nil, err
	}
	iid, far := paperSplits[0], paperSplits[len(paperSplits)-1]
	if g.pools[0].Read == (Classes{}) {
		return nil, fmt.Errorf("no labelled record is dated %d to %d, the years that the paper trains on"+hint, iid.first, iid.last)
	}
	if outside > 0 {
		g.note("left out %s with no date from %d to %d", text.Count(outside, "record"), iid.first, far.last)
	}
	pools := g.pools[:1:1]
	for i, split := range paperSplits {
		if p := g.pools[i+1]; p.Read != (Classes{}) {
			pools = append(pools, p)
		} else {
			g.note("there is no %s: no labelled test record is dated %d to %d", split.name, split.first, split.last)
		}
	}
	if g.pools = pools; len(pools) == 1 {
		return nil, errors.New("there are too few records to spare any for testing" + hint)
	}
	return g.finish(g.years)
}

// finish checks each set, and puts the test rows into the training set's schema.
func (g *shiftReader) finish(periods calendar) (*ShiftData, error) {
	for _, p := range g.pools {
		if p.Read.Negatives == 0 || p.Read.Positives == 0 {
			return nil, fmt.Errorf("the set %q has %s and %s, and needs both\nhint: swapcon inspect shows how each label is read",
				p.Name, text.Count(p.Read.Negatives, "benign row"), text.Count(p.Read.Positives, "attack"))
		}
	}
	g.train, g.periods = g.pools[0].set(), periods.periods()
	if g.train.rows.Weights != nil {
		g.note("training uses a sample of %s rows, weighted to restore the class shares; --max-rows sets the limit", text.Int(g.train.rows.Len()))
	}
	recoder := table.NewRecoder(g.train.rows.Schema)
	for _, p := range g.pools[1:] {
		test := p.set()
		var err error
		if test.rows, _, err = recoder.Recode(test.rows); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		g.tests = append(g.tests, test)
	}
	return new(g.ShiftData), nil
}

// read passes on the rows of files by year, if check, which may be nil, accepts
// what their head shows.
func read(ctx context.Context, paths []string, in source.Options, check func(source.Summary) error, visit func(year int, rows *table.Table) error) (source.Summary, error) {
	reader, err := source.Open(ctx, paths, in)
	if err != nil {
		return source.Summary{}, err
	}
	defer reader.Close()
	if check != nil {
		if err := check(reader.Summary()); err != nil {
			return source.Summary{}, err
		}
	}
	if err := parallel.Drain(reader.Read, func(b *source.Batch) error { return byYear(&b.Table, visit) }); err != nil {
		return source.Summary{}, err
	}
	return reader.Summary(), nil
}

// checkTests refuses test sets that cannot be told from the training set, by name or by file.
func checkTests(train []string, tests []TestFiles) error {
	names := map[string]bool{trainName: true}
	for _, test := range tests {
		if names[test.Name] {
			return fmt.Errorf("two sets are called %q\nhint: name each test set with --test NAME=FILE", test.Name)
		}
		names[test.Name] = true
		for _, path := range test.Paths {
			for _, other := range train {
				if within(path, other) || within(other, path) {
					return fmt.Errorf("the test files %s and the training files %s overlap\nhint: a model cannot be tested on rows that it has learnt", path, other)
				}
			}
		}
	}
	return nil
}

// within reports whether path is the same file as outer, or lies under it.
func within(path, outer string) bool {
	target, err := os.Stat(outer)
	if err != nil {
		return false
	}
	if path, err = filepath.Abs(path); err != nil {
		return false
	}
	path, err = filepath.EvalSymlinks(path)
	return err == nil && atomicfile.Within(path, target)
}
