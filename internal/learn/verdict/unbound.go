package verdict

import (
	"context"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// Unbound holds verdicts for use without a model, where the input decides what the
// features are. It is safe for concurrent use, and a nil one has no verdicts.
type Unbound struct {
	*Set

	mu sync.Mutex
	// bound is the Set for the features of the last batch.
	bound    *Set
	features []string
}

// ReadUnbound is [Read] without a model. It returns nil if there is no path.
func ReadUnbound(ctx context.Context, paths []string) (*Unbound, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// Any sensor's kind would do: all of them make the protocol mandatory.
	set, err := read(ctx, paths, unboundSchema(), sensor.Zeek.Kind, true)
	return &Unbound{Set: set}, err
}

func unboundSchema() table.Schema { return conn.Schema(conn.DefaultGroups...) }

// Groups returns the features that records need for a verdict to lapse, or nil if none can.
func (u *Unbound) Groups() []conn.Group {
	if u != nil {
		for _, v := range u.verdicts {
			if v.Label == table.Benign && v.Behaviour != nil {
				return conn.DefaultGroups
			}
		}
	}
	return nil
}

// Standings returns the standing of each record, or nil.
func (u *Unbound) Standings(b *source.Batch) []Standing {
	if u == nil || b.Len() == 0 {
		return nil
	}
	return u.For(b).Apply(b, nil, nil)
}

// For returns the verdicts with their behaviours in the features of a batch, or nil.
func (u *Unbound) For(b *source.Batch) *Set {
	if u == nil {
		return nil
	} else if b.Len() == 0 {
		return u.Set
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if names := b.Schema.Names(); !slices.Equal(names, u.features) {
		u.bound, u.features = u.Recode(unboundSchema(), b.Schema), names
	}
	return u.bound
}

// ReadFiles calls each with every batch of connections in input order, and with its
// standings. Reading and judging go on meanwhile.
func (u *Unbound) ReadFiles(ctx context.Context, paths []string, in source.Options, each func(*source.Batch, []Standing) error) (source.Summary, error) {
	if in.Connections, in.NoLabels, in.Features = true, true, nil; in.Groups == nil {
		in.Groups = u.Groups()
	}
	reader, err := source.Open(ctx, paths, in)
	if err != nil {
		return source.Summary{}, err
	}
	defer reader.Close()
	type judged struct {
		batch     *source.Batch
		standings []Standing
	}
	batches := parallel.Ordered(ctx, in.Threads, reader.Read, func(b *source.Batch) (judged, error) { return judged{b, u.Standings(b)}, nil })
	defer batches.Stop()
	if err := parallel.Drain(batches.Next, func(j judged) error { return each(j.batch, j.standings) }); err != nil {
		return source.Summary{}, err
	}
	return reader.Summary(), nil
}
