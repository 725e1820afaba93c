package drift

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

// MarshalBinary implements encoding.BinaryMarshaler. The bytes hold the ends of bins,
// category names and shares, and no record.
func (r *Reference) MarshalBinary() ([]byte, error) { return wire.Marshal(r.state) }

// LoadReference checks and opens what [Reference.MarshalBinary] returned.
func LoadReference(data []byte) (*Reference, error) {
	var s state
	if err := wire.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("the drift reference is invalid: %w", err)
	}
	return open(s)
}

func open(s state) (*Reference, error) {
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("the drift reference is invalid: %w", err)
	}
	r := &Reference{state: s, recoder: table.NewRecoder(s.Schema), offsets: []int{0}}
	for j, field := range s.Schema {
		r.binners = append(r.binners, newBinner(field, s.Features[j]))
		r.offsets = append(r.offsets, r.offsets[j]+r.binners[j].bins)
	}
	r.offsets = append(r.offsets, r.offsets[len(s.Schema)]+scoreBins)
	data, err := r.MarshalBinary()
	if err != nil {
		return nil, err
	}
	hash := fnv.New64a()
	hash.Write(data)
	r.id = hash.Sum64()
	return r, nil
}

func (s state) validate() error {
	if err := s.Schema.Validate(); err != nil {
		return err
	}
	if len(s.Features) != len(s.Schema) || !isSize(s.Records) || !isSize(s.Sample) || s.Sample < 1 ||
		!all(s.Segments, isSize) {
		return errors.New("its sizes are out of range")
	}
	for j, field := range s.Schema {
		if !s.Features[j].valid(field, len(s.Segments)) {
			return fmt.Errorf("the histogram of %q is out of range", field.Name)
		}
	}
	if s.Scores != nil && !s.Scores.valid(len(s.Segments)) {
		return errors.New("the histogram of the scores is out of range")
	}
	return nil
}

func (h histogram) valid(field table.Field, segments int) bool {
	if field.Type == table.Category {
		known := func(code int32) bool { return code >= 0 && int(code) < len(field.Levels) }
		return len(h.Common) <= maxCommon && all(h.Common, known) && h.Profile.valid(segments, len(h.Common)+3) && isShare(h.Unseen)
	}
	finite := func(edge float32) bool { return math.Abs(float64(edge)) <= math.MaxFloat32 }
	return len(h.Lows) < maxEdges && len(h.Highs) == len(h.Lows) && all(h.Lows, finite) && all(h.Highs, finite) &&
		slices.IsSorted(h.edges()) && h.Profile.valid(segments, len(h.edges())+2)
}

func (p *scoreProfile) valid(segments int) bool {
	return p.Profile.valid(segments, scoreBins) && isShare(p.Threshold) && isShare(p.Gap) && isShare(p.AlertGap)
}

func (p profile) valid(segments, bins int) bool {
	return len(p.Shares) == bins && len(p.Segments) == segments*bins && all(p.Shares, isShare) && math.Abs(sum(p.Shares)-1) < 1e-6
}

func isSize(x float64) bool { return x > 1e-100 && x < 1e100 }

func all[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return !holds(value) })
}
