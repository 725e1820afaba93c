package traffic

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"slices"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

var sampleFile = wire.File{Name: "a sample of traffic", Magic: "\x89SWAPTRF", Version: 1}

// A file is the stored form of a Sample.
type file struct {
	Records       int64
	Features      features
	Conversations []*conversation
	Recent        recent
	Names         []storedName
}

type storedName struct {
	_       struct{} `cbor:",toarray"`
	Address netip.Addr
	Name    string
}

// Save writes the file, which only its owner can read. Add and the queries go on meanwhile.
func (s *Sample) Save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	var f file
	s.each(func(c *conversation) {
		stored := *c
		stored.Extents, stored.Examples, stored.Cells = slices.Clone(c.Extents), slices.Clone(c.Examples), slices.Clone(c.Cells)
		f.Conversations = append(f.Conversations, &stored)
	})
	s.mu.Lock()
	f.Records, f.Recent, f.Features = s.records, s.recent.clone(), features{All: s.features.All.Clone(), Latest: slices.Clone(s.features.Latest), Kind: s.features.Kind}
	generations := []map[netip.Addr]string{s.names.Old, maps.Clone(s.names.New)}
	s.mu.Unlock()
	for _, c := range f.Conversations {
		c.widen(len(f.Features.All)) // features may have been added since it was copied
	}
	for _, names := range generations {
		for _, address := range slices.SortedFunc(maps.Keys(names), netip.Addr.Compare) {
			f.Names = append(f.Names, storedName{Address: address, Name: names[address]})
		}
	}
	data, err := sampleFile.Marshal(f)
	if err != nil {
		return err
	}
	return atomicfile.WritePrivate(s.path, data)
}

// Open reads the Sample that Save wrote to path, or starts an empty one. A damaged file is
// renamed, which Notice then says. One of a later release is an error.
func Open(path string) (*Sample, error) {
	s := newSample(path)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	var f file
	if err = sampleFile.Unmarshal(data, &f); err == nil && !f.consistent() {
		err = problem.Errorf(wire.ErrDamaged, "its parts do not fit together")
	}
	if errors.Is(err, wire.ErrDamaged) || errors.Is(err, wire.ErrOtherKind) {
		s.Notice = fmt.Sprintf("%s is damaged (%v): it is set aside as %[1]s.damaged, and the sample of traffic starts afresh", path, err)
		return s, os.Rename(path, path+".damaged")
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.records, s.features, s.recent = f.Records, f.Features, f.Recent
	for _, c := range f.Conversations {
		if s.byKey[keyOf(c.Ends)] == nil {
			s.insert(c)
		}
	}
	for _, n := range f.Names {
		s.setName(n.Address, n.Name)
	}
	return s, nil
}

func (f *file) consistent() bool {
	schema := f.Features.All
	return len(f.Recent.Hours) <= maxHours &&
		!slices.ContainsFunc(f.Features.Latest, func(j int) bool { return j < 0 || j >= len(schema) }) &&
		!slices.ContainsFunc(f.Recent.Hours, func(h *hour) bool { return h == nil || h.Seen < len(h.Flows) || !fits(h.Cells, len(h.Flows), schema) }) &&
		!slices.ContainsFunc(f.Conversations, func(c *conversation) bool {
			return c == nil || c.Flows < len(c.Examples) || len(c.Extents) != min(c.Flows, 1)*len(schema) || !fits(c.Cells, len(c.Examples), schema)
		})
}

// fits reports whether the cells are so many rows, with categories that the schema has.
func fits(cells []float32, rows int, schema table.Schema) bool {
	if len(cells) != rows*len(schema) {
		return false
	}
	for k, cell := range cells {
		if field := &schema[k%len(schema)]; field.Type == table.Category && cell != absent && cell >= float32(len(field.Levels)) {
			return false
		}
	}
	return true
}
