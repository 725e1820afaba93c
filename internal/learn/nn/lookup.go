package nn

import "github.com/swapcon/swapcon/internal/base/kernel"

// A lookup is the first layer's weights in the form that cells refer to, as
// described at Encoder.
type lookup struct {
	table    kernel.Matrix
	slotRows int
	// pairs is for how many features a slot has LE's two rows: its own feature,
	// or all of them if they are to be swapped.
	pairs int
}

func newLookup(n *Network, pairs int) lookup {
	if n.Encoder.Embedding != LE {
		pairs = 0
	}
	slots, rows := len(n.Encoder.Features), n.Encoder.totalRows()+2*pairs
	l := lookup{kernel.Dense(make([]float32, slots*rows*n.Width), n.Width), rows, pairs}
	for slot := range slots {
		l.refresh(n, slot)
	}
	return l
}

func (l lookup) read(dst kernel.Matrix, cells Cells) {
	kernel.Gather(dst, l.table, cells.Data, l.slotRows)
}

// refresh works a slot's rows out from its weights.
func (l lookup) refresh(n *Network, slot int) {
	rows, weights := l.table.Slice(slot*l.slotRows, (slot+1)*l.slotRows), n.slotWeights(slot)
	for b := range weights.Rows {
		kernel.Add(rows.Row(b+1), rows.Row(b), weights.Row(b))
	}
	if l.pairs == 0 {
		return
	}
	for _, run := range l.runs(n, slot) {
		kernel.Mul(run.in(rows), run.maps, weights.Slice(0, n.Encoder.Bins), kernel.Overwrite)
	}
}

// A run is a stretch of LE's maps whose products lie side by side in a slot.
type run struct {
	maps kernel.Matrix
	// mapRow is where it starts among the maps, and slotRow where in the slot.
	mapRow, slotRow int
}

func (r run) in(slot kernel.Matrix) kernel.Matrix {
	return slot.Slice(r.slotRow, r.slotRow+r.maps.Rows)
}

// runs returns the maps of the slot's own feature and those after it, and then
// those before it.
func (l lookup) runs(n *Network, slot int) [2]run {
	maps, first := kernel.Dense(n.Maps, n.Encoder.Bins), n.Encoder.totalRows()
	after := min(2*l.pairs, maps.Rows-2*slot)
	return [2]run{
		{maps.Slice(2*slot, 2*slot+after), 2 * slot, first},
		{maps.Slice(0, 2*l.pairs-after), 0, first + after},
	}
}

// A lookupLayer is the first layer in training. One worker takes a slot all the
// way from scatter to fresh totals, so its gradient never leaves the cache and
// nothing is summed between workers.
type lookupLayer struct {
	lookup
	*stage
	cells    Cells
	weights  *parameter
	gradient kernel.Matrix // of the layer's output
	// group is how many slots are scattered together, sharing each read of the
	// gradient and of the cells. Each worker has a matrix for each of them.
	group     int
	scattered []kernel.Matrix

	// These are set only while LE's maps are learnt.
	maps         *parameter
	mapGradients []kernel.Matrix // for each slot
	transposed   []kernel.Matrix // for each worker

	learnSlots, learnMaps, refreshSlots loop
}

func newLookupLayer(s *stage, cells Cells, learnMaps bool) *lookupLayer {
	n, pairs := s.net, 1
	if learnMaps {
		pairs = cells.Slots
	}
	l := &lookupLayer{lookup: newLookup(n, pairs), stage: s, cells: cells, weights: newParameter(n.Blocks[0].Weights)}
	const groupFloats = 1 << 15 // a part of the second-level cache
	l.group = max(1, min(groupFloats/(l.slotRows*n.Width), cells.Slots/(4*s.team.Size())))
	l.scattered = denseMatrices(s.team.Size()*l.group, l.slotRows, n.Width)
	l.learnSlots = loop{s.team, (cells.Slots + l.group - 1) / l.group, l.learnGroup}
	if learnMaps && l.pairs > 0 {
		l.maps = newParameter(n.Maps)
		l.mapGradients = denseMatrices(cells.Slots, 2*pairs, n.Encoder.Bins)
		l.transposed = denseMatrices(s.team.Size(), n.Width, n.Encoder.Bins)
		l.learnMaps = loop{s.team, cells.Slots, l.learnMap}
		l.refreshSlots = loop{s.team, cells.Slots, func(_, slot int) { l.refresh(n, slot) }}
	}
	return l
}

func (l *lookupLayer) forward(dst kernel.Matrix, lo, hi int) { l.read(dst, l.cells.slice(lo, hi)) }

func (l *lookupLayer) backward(_, _ kernel.Matrix) {}

func (l *lookupLayer) learn(gradient kernel.Matrix) {
	l.gradient = gradient
	l.learnSlots.run()
	if l.maps != nil {
		l.learnMaps.run()
		l.refreshSlots.run()
	}
}

func (l *lookupLayer) learnGroup(worker, i int) {
	const rows = 32 // of the gradient, which fit the first-level cache
	first := i * l.group
	group := l.scattered[worker*l.group:][:min(l.group, l.cells.Slots-first)]
	for _, g := range group {
		clear(g.Data)
	}
	for lo := 0; lo < l.gradient.Rows; lo += rows {
		hi := min(lo+rows, l.gradient.Rows)
		for k, g := range group {
			kernel.Scatter(g, l.gradient.Slice(lo, hi), l.cells.slice(lo, hi).Data[first+k:], l.cells.Slots)
		}
	}
	for k, g := range group {
		l.learnSlot(worker, first+k, g)
	}
}

// learnSlot is given the gradient of the slot's rows.
func (l *lookupLayer) learnSlot(worker, slot int, g kernel.Matrix) {
	n := l.net
	// W[b] is part of every total after b, so its gradient is the sum of theirs.
	// That sum is built in the place of total[b+1].
	inputs := n.Encoder.inputs()
	for b := inputs - 1; b > 0; b-- {
		kernel.Add(g.Row(b), g.Row(b), g.Row(b+1))
	}
	if l.pairs > 0 {
		l.throughMaps(worker, slot, g)
	}
	l.optimiser.update(l.weights, slot*inputs*n.Width, g.Data[n.Width:][:inputs*n.Width])
	if l.maps == nil {
		l.refresh(n, slot)
	}
}

// throughMaps takes the gradient of LE's rows, each a map times the slot's
// weights, back to both factors.
func (l *lookupLayer) throughMaps(worker, slot int, g kernel.Matrix) {
	n, inputs := l.net, l.net.Encoder.inputs()
	if l.maps != nil {
		kernel.Transpose(l.transposed[worker], n.slotWeights(slot).Slice(0, n.Encoder.Bins))
	}
	for _, run := range l.runs(n, slot) {
		kernel.Mul(g.Slice(1, inputs), run.maps, run.in(g), kernel.Accumulate|kernel.TransposeA)
		if l.maps != nil {
			to := l.mapGradients[slot].Slice(run.mapRow, run.mapRow+run.maps.Rows)
			kernel.Mul(to, run.in(g), l.transposed[worker], kernel.Overwrite)
		}
	}
}

func (l *lookupLayer) learnMap(_, feature int) {
	size := 2 * l.net.Encoder.Bins
	sum := l.mapGradients[0].Data[feature*size:][:size]
	for _, g := range l.mapGradients[1:] {
		kernel.Add(sum, sum, g.Data[feature*size:])
	}
	l.optimiser.update(l.maps, feature*size, sum)
}
