package nn

import (
	"math"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// This file is the method as the paper states it: dense inputs, plain loops and
// float64. The tests hold the fast code to it.

// embedding returns what feature j of a row puts into a slot.
func embedding(n *Network, t *table.Table, row, j int) []float64 {
	e, f, x := n.Encoder, n.Encoder.Features[j], float64(t.Columns[j][row])
	slot := make([]float64, e.Bins+1)
	switch {
	case math.IsNaN(x):
		slot[e.Bins] = 1
	case f.Category:
		if x >= 0 && f.Places[int(x)] > 0 {
			slot[f.Places[int(x)]-1] = 1
		}
	case e.Embedding == LE:
		for b := range e.Bins {
			slot[b] = (x-f.Origin)*f.Scale*float64(n.Maps[2*j*e.Bins+b]) + float64(n.Maps[(2*j+1)*e.Bins+b])
		}
	default:
		fillBins(slot[:e.Bins], e, f, x)
	}
	return slot
}

func fillBins(bins []float64, e *Encoder, f Feature, x float64) {
	edge := func(b int) float64 { return f.Origin + float64(b)/f.Scale }
	switch e.Binning {
	case LogBins:
		x = kernel.SignedLog(x)
	case QuantileBins:
		edge = func(b int) float64 {
			if b >= len(f.Edges) {
				return math.MaxFloat32 * float64(b)
			}
			return float64(f.Edges[b])
		}
	}
	own := 0
	for b := range bins {
		if x >= edge(b) {
			own = b
		}
		if e.Embedding == PLE {
			bins[b] = min(max((x-edge(b))/(edge(b+1)-edge(b)), 0), 1)
		}
	}
	if e.Embedding == EB {
		bins[own] = 1
	}
}

// denseInput returns a row's slots end to end, with feature order[s] in slot s.
func denseInput(n *Network, t *table.Table, row int, order []int) (input []float64) {
	for _, j := range order {
		input = append(input, embedding(n, t, row, j)...)
	}
	return input
}

// swapOrder returns the order into which Swap puts features for a key.
func swapOrder(slots int, key uint64) (order []int) {
	marked, view := newCells(1, slots), make([]kernel.Cell, slots)
	for j := range marked.Data {
		marked.Data[j].Low = float32(j)
	}
	new(Encoder).Swap(view, marked, 0, key)
	for _, cell := range view {
		order = append(order, int(cell.Low))
	}
	return order
}

// denseForward runs all blocks. The fixed ones use their stored statistics.
func denseForward(n *Network, h [][]float64, fixed int) [][]float64 {
	for index, b := range n.Blocks {
		x := make([][]float64, len(h))
		for i, input := range h {
			x[i] = make([]float64, n.Width)
			for p, v := range input {
				for j := range x[i] {
					x[i][j] += v * float64(b.Weights[p*n.Width+j])
				}
			}
		}
		for j := range n.Width {
			mean, variance := float64(b.Mean[j]), float64(b.Variance[j])
			if index >= fixed {
				mean, variance = columnStatistics(x, j)
			}
			for _, row := range x {
				v := (row[j]-mean)/math.Sqrt(variance+1e-5)*float64(b.Gain[j]) + float64(b.Bias[j])
				if row[j] = max(v, 0); index == 0 {
					row[j] = math.Tanh(v)
				}
			}
		}
		h = x
	}
	return h
}

func columnStatistics(x [][]float64, j int) (mean, variance float64) {
	for _, row := range x {
		mean += row[j] / float64(len(x))
	}
	for _, row := range x {
		variance += (row[j] - mean) * (row[j] - mean) / float64(len(x))
	}
	return mean, variance
}

func dot(a, b []float64) (sum float64) {
	for j := range a {
		sum += a[j] * b[j]
	}
	return sum
}

// referenceLoss is the paper's equation 1, averaged over all rows.
func referenceLoss(h [][]float64, temperature float64) (loss float64) {
	lengths := make([]float64, len(h))
	for i, row := range h {
		lengths[i] = max(math.Sqrt(dot(row, row)), 1e-12)
	}
	similarity := func(i, j int) float64 { return dot(h[i], h[j]) / (lengths[i] * lengths[j] * temperature) }
	for i := range h {
		sum := 0.0
		for j := range h {
			if j != i {
				sum += math.Exp(similarity(i, j))
			}
		}
		loss += math.Log(sum) - similarity(i, (i+len(h)/2)%len(h))
	}
	return loss / float64(len(h))
}

func denseChance(n *Network, h []float64) float64 {
	logit := float64(n.Output[n.Width])
	for j, v := range h {
		logit += v * float64(n.Output[j])
	}
	return 1 / (1 + math.Exp(-logit))
}

// balancedLoss is the mean of the two classes' weighted mean cross-entropies.
func balancedLoss(n *Network, t *table.Table, rows []int, h [][]float64) float64 {
	var losses, weights [2]float64
	for i, row := range rows {
		label, chance := t.Label(row), denseChance(n, h[i])
		if label == table.Benign {
			chance = 1 - chance
		}
		losses[label] -= float64(t.Weight(row)) * math.Log(chance)
		weights[label] += float64(t.Weight(row))
	}
	return (losses[0]/weights[0] + losses[1]/weights[1]) / 2
}
