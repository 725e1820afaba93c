package neighbour

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/table"
)

// Among returns, for each of the given rows of t, its k nearest other rows, the
// nearest first. Nil rows means all. Every list has min(k, t.Len()-1) entries.
// Identical rows are searched for once, and are listed together in row order.
func Among(ctx context.Context, s *Space, t *table.Table, rows []int, k, threads int) ([][]Neighbour, error) {
	if rows == nil {
		rows = t.Rows(table.Benign, table.Attack, table.Unlabelled)
	}
	k = max(0, min(k, t.Len()-1))
	distinct, counts, group := Merge(t)
	index := NewIndex(s, distinct, counts)
	members := chain(len(counts), len(group), func(i int) int32 { return group[i] })
	queries := chain(len(counts), len(rows), func(i int) int32 { return group[rows[i]] })

	lists, all := make([][]Neighbour, len(rows)), make([]Neighbour, len(rows)*k)
	// In leaf order, one query finds in the cache what the last one read.
	parallel.Chunks(threads, len(counts), 512, func(_, lo, hi int) {
		batch := index.NewBatch(k+1, func(place int, found []Neighbour) {
			for q := queries.first[index.rows[place]]; q >= 0; q = queries.next[q] {
				list := all[int(q)*k:][:0:k]
				for _, n := range found {
					for row := members.first[n.Row]; row >= 0 && len(list) < k; row = members.next[row] {
						if int(row) != rows[q] {
							list = append(list, Neighbour{int(row), n.Squared})
						}
					}
				}
				lists[q] = list
			}
		})
		for place := lo; place < hi && ctx.Err() == nil; place++ {
			if queries.first[index.rows[place]] >= 0 {
				batch.Query(place, index.points.at(place))
			}
		}
		batch.Finish()
	})
	return lists, ctx.Err()
}

// chains link the items of each group in order, and end with -1.
type chains struct{ first, next []int32 }

func chain(groups, items int, groupOf func(item int) int32) chains {
	c := chains{slices.Repeat([]int32{-1}, groups), make([]int32, items)}
	for i := items - 1; i >= 0; i-- {
		g := groupOf(i)
		c.next[i], c.first[g] = c.first[g], int32(i)
	}
	return c
}
