package swapcon

import "github.com/swapcon/swapcon/table"

// repeats has, for each row of a table, its place among the distinct rows. Traffic repeats
// itself, so whatever depends on a row's cells alone is computed once for each of those.
// It is nil where too few rows repeat to pay for copying the others.
type repeats []int32

// withoutRepeats returns the cells of the distinct rows.
func withoutRepeats(rows *table.Table) (*table.Table, repeats) {
	first, places := rows.Distinct()
	if len(first) > len(places)*9/10 {
		return rows, nil
	}
	return (&table.Table{Schema: rows.Schema, Columns: rows.Columns}).Take(first), places
}

// expand gives each row the value of its distinct row. Nil values stay nil.
func expand[T any](values []T, places repeats) []T {
	if values == nil || places == nil {
		return values
	}
	all := make([]T, len(places))
	for i, place := range places {
		all[i] = values[place]
	}
	return all
}
