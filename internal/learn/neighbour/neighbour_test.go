package neighbour

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// A shape is a kind of table. Numbers take one of grid values, which makes ties
// and duplicates, or are heavy-tailed if grid is 0.
type shape struct {
	name                      string
	numbers, categories, grid int
	missing                   float64
}

var shapes = []shape{
	{name: "one number", numbers: 1},
	{name: "wide", numbers: 23, categories: 2, missing: 0.05},
	{name: "ties", numbers: 5, categories: 1, grid: 3, missing: 0.1},
	{name: "duplicates", numbers: 2, grid: 4},
	{name: "categories only", categories: 5, missing: 0.1},
	{name: "constant", numbers: 7, grid: 1, missing: 0.5},
	{name: "all missing", numbers: 2, categories: 1, missing: 1},
}

func (s shape) rows(n int, seed uint64) *table.Table {
	schema := make(table.Schema, s.numbers+s.categories)
	for j := range schema {
		if schema[j].Name = fmt.Sprint("f", j); j >= s.numbers {
			schema[j].Type, schema[j].Levels = table.Category, []string{"a", "b", "c", "d"}
		}
	}
	t, rng := table.New(schema, n), random.New(seed)
	for j, column := range t.Columns {
		for i := range column {
			switch {
			case rng.Float64() < s.missing:
				column[i] = table.Missing()
			case j >= s.numbers:
				column[i] = float32(rng.IntN(5) + table.Unseen)
			case s.grid > 0:
				column[i] = float32(rng.IntN(s.grid))
			default:
				column[i] = float32(math.Sinh(3 * rng.NormFloat64()))
			}
		}
	}
	return t
}

// scan is the brute-force search: every row of t, the nearest first.
func scan(s *Space, t *table.Table, point []float64) []Neighbour {
	all := make([]Neighbour, t.Len())
	for i := range all {
		all[i] = Neighbour{i, s.Squared(point, s.Point(nil, t, i))}
	}
	slices.SortStableFunc(all, func(a, b Neighbour) int { return cmp.Compare(a.Squared, b.Squared) })
	return all
}

func TestDistance(t *testing.T) {
	gap, e := table.Missing(), float32(math.E)
	rows := &table.Table{
		Schema: table.Schema{{Name: "x"}, {Name: "same"}, {Name: "c", Type: table.Category, Levels: []string{"a", "b", "c"}}},
		// On either scale, the first two rows are one deviation from the mean.
		Columns: [][]float32{{1 - e, e - 1, gap, gap, 1e6}, {7, 7, 7, 7, 9}, {0, 2, gap, table.Unseen, 0}},
	}
	square := func(x float64) float64 { return x * x }
	plain, logs := Standardised(rows.Slice(0, 4)), Logarithmic(rows.Slice(0, 4))
	for _, c := range []struct {
		space *Space
		a, b  int
		want  float64
	}{
		{plain, 0, 1, 4 + 2},
		{plain, 0, 2, 1 + 2},
		{plain, 2, 3, 2},
		{plain, 2, 2, 0},
		{plain, 0, 4, square(1 + 1e6/(math.E-1))},
		{logs, 0, 1, 4 + 2},
		{logs, 0, 4, square(1 + math.Log1p(1e6))},
	} {
		got := c.space.Squared(c.space.Point(nil, rows, c.a), c.space.Point(nil, rows, c.b))
		if math.Abs(got-c.want) > 1e-6*c.want {
			t.Errorf("rows %d and %d, logarithms %v: got %v, want %v", c.a, c.b, c.space.logs, got, c.want)
		}
	}
}

func TestNearestEqualsBruteForce(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			for _, n := range []int{1, leafSize + 1, 700} {
				rows, queries := shape.rows(n, 1), shape.rows(40, 2)
				checkNearest(t, Standardised(rows), rows, queries)
				checkNearest(t, Logarithmic(rows), rows, rows.Slice(0, min(n, 20)))
			}
		})
	}
}

func nearest(x *Index, point []float64, k int) (list []Neighbour) {
	batch := x.NewBatch(k, func(_ int, found []Neighbour) { list = slices.Clone(found) })
	batch.Query(0, point)
	batch.Finish()
	return list
}

// Tight clumps far from the origin are where float32 loses the distances.
func TestSweepEqualsBruteForce(t *testing.T) {
	for _, offset := range []float32{0, 1e3, 1e6} {
		rows := shape{numbers: 40, categories: 1, grid: 5}.rows(900, 1)
		for _, column := range rows.Columns[:40] {
			for i := range 600 {
				column[i] += offset
			}
		}
		clear(rows.Columns[40][:500])
		s, queries := Standardised(rows), rows.Take(random.New(2).Perm(900)[:100])
		queries.Columns[0][7] = math.MaxFloat32
		answered, swept := 0, 0
		batch := NewIndex(s, rows, nil).NewBatch(5, func(i int, found []Neighbour) {
			if answered++; !slices.Equal(found, scan(s, rows, s.Point(nil, queries, i))[:5]) {
				t.Errorf("offset %v, query %d: got %v", offset, i, found)
			}
		})
		for i := range queries.Len() {
			batch.Query(i, s.Point(nil, queries, i))
			swept = max(swept, len(batch.waiting))
		}
		if batch.Finish(); answered != queries.Len() || swept == 0 {
			t.Errorf("offset %v: %d answers, and at most %d in a scan", offset, answered, swept)
		}
	}
}

func checkNearest(t *testing.T, s *Space, rows, queries *table.Table) {
	t.Helper()
	distinct, counts, _ := Merge(rows)
	plain, merged := NewIndex(s, rows, nil), NewIndex(s, distinct, counts)
	for i := range queries.Len() {
		point := s.Point(nil, queries, i)
		all, groups := scan(s, rows, point), scan(s, distinct, point)
		for _, k := range []int{1, 5, 40} {
			if got, want := nearest(plain, point, k), all[:min(k, len(all))]; !slices.Equal(got, want) {
				t.Fatalf("query %d, k = %d: got %v, want %v", i, k, got, want)
			}
			enough := 0
			for total := 0; total < k && enough < len(groups); enough++ {
				total += int(counts[groups[enough].Row])
			}
			if got := nearest(merged, point, k); !slices.Equal(got, groups[:enough]) {
				t.Fatalf("query %d, k = %d, merged: got %v, want %v", i, k, got, groups[:enough])
			}
		}
	}
}

func TestAmongEqualsBruteForce(t *testing.T) {
	for _, shape := range shapes {
		for _, n := range []int{1, 4, 300} {
			rows := shape.rows(n, 3)
			s := Standardised(rows)
			_, _, group := Merge(rows)
			lists, err := Among(t.Context(), s, rows, nil, 6, 0)
			if err != nil {
				t.Fatal(err)
			}
			for i, got := range lists {
				want := slices.DeleteFunc(scan(s, rows, s.Point(nil, rows, i)), func(n Neighbour) bool { return n.Row == i })
				slices.SortStableFunc(want, func(a, b Neighbour) int {
					return cmp.Or(cmp.Compare(a.Squared, b.Squared), cmp.Compare(group[a.Row], group[b.Row]))
				})
				if want = want[:min(6, n-1)]; !slices.Equal(got, want) {
					t.Fatalf("%s, row %d of %d: got %v, want %v", shape.name, i, n, got, want)
				}
			}
			some, _ := Among(t.Context(), s, rows, []int{n - 1, 0}, 6, 1)
			if !reflect.DeepEqual(some, [][]Neighbour{lists[n-1], lists[0]}) {
				t.Errorf("%s: chosen rows have other neighbours: %v", shape.name, some)
			}
		}
	}
}

// TestKMeansConverges checks Lloyd's fixed point, which the shortcuts must not miss.
func TestKMeansConverges(t *testing.T) {
	rows := shape{numbers: 4}.rows(2500, 4)
	s := Logarithmic(rows)
	clusters, err := KMeans(t.Context(), s, rows, 60, model.Run{})
	if err != nil || len(clusters) != 60 {
		t.Fatalf("got %d clusters and %v", len(clusters), err)
	}
	centres := newPoints(len(clusters), 4)
	for c, members := range clusters {
		for _, i := range members {
			for j, x := range s.Point(nil, rows, i) {
				centres.at(c)[j] += x / float64(len(members))
			}
		}
	}
	for c, members := range clusters {
		for _, i := range members {
			point := s.Point(nil, rows, i)
			for other := range clusters {
				if s.Squared(point, centres.at(other)) < s.Squared(point, centres.at(c))-1e-9 {
					t.Fatalf("row %d is in cluster %d, and nearer to %d", i, c, other)
				}
			}
		}
	}
}

func TestKMeansPartsEveryShape(t *testing.T) {
	for _, shape := range shapes {
		rows := shape.rows(1500, 5)
		s := Standardised(rows)
		one, _ := KMeans(t.Context(), s, rows, 25, model.Run{Threads: 1})
		all, err := KMeans(t.Context(), s, rows, 25, model.Run{})
		if err != nil || len(all) > 25 || !reflect.DeepEqual(one, all) {
			t.Errorf("%s: got %d clusters, %d on one thread, and %v", shape.name, len(all), len(one), err)
		}
		if members := slices.Sorted(slices.Values(slices.Concat(all...))); !slices.Equal(members, rows.Rows(table.Unlabelled)) {
			t.Errorf("%s: not every row is in exactly one cluster", shape.name)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	rows := shapes[1].rows(100, 6)
	_, among := Among(ctx, Standardised(rows), rows, nil, 5, 0)
	_, means := KMeans(ctx, Standardised(rows), rows, 5, model.Run{})
	if !errors.Is(among, context.Canceled) || !errors.Is(means, context.Canceled) {
		t.Errorf("got %v and %v", among, means)
	}
}

func TestVote(t *testing.T) {
	var b Vote
	vote := func(cells ...float32) float32 {
		for _, cell := range cells {
			b.Add(cell, 1)
		}
		return b.Winner()
	}
	if got := vote(0, 9, 9, table.Unseen); got != 9 {
		t.Errorf("the majority is 9, not %v", got)
	}
	if got := vote(3, 9, 9, 3); got != 3 {
		t.Errorf("the first of equals is 3, not %v", got)
	}
	if got := vote(table.Unseen, table.Missing(), table.Missing()); !table.IsMissing(got) {
		t.Errorf("most are missing, not %v", got)
	}
}

func BenchmarkAmong(b *testing.B) {
	rows := shape{numbers: 8, categories: 2}.rows(20_000, 7)
	for b.Loop() {
		if _, err := Among(b.Context(), Standardised(rows), rows, nil, 5, 0); err != nil {
			b.Fatal(err)
		}
	}
}
