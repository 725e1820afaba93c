// Package repeats lets whatever depends on a row's cells alone be computed once for
// each distinct row, since traffic repeats itself.
package repeats

import "github.com/swapcon/swapcon/table"

// Places has, for each row of a table, its place among the distinct rows.
// It is nil where too few rows repeat to pay for copying the others.
type Places []int32

// Without returns the cells of the distinct rows.
func Without(rows *table.Table) (*table.Table, Places) {
	first, places := rows.Distinct()
	if len(first) > len(places)*9/10 {
		return rows, nil
	}
	return (&table.Table{Schema: rows.Schema, Columns: rows.Columns}).Take(first), places
}

// Expand gives each row the value of its distinct row. Nil values stay nil.
func Expand[T any](values []T, places Places) []T {
	if values == nil || places == nil {
		return values
	}
	all := make([]T, len(places))
	for i, place := range places {
		all[i] = values[place]
	}
	return all
}
