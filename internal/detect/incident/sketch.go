package incident

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/wire"
)

// exactAddresses is how many addresses are counted exactly. Above it, the standard
// error is 1/√1024, or 3%.
const exactAddresses = 1024

// An addressSet counts distinct addresses by their smallest hashes.
type addressSet struct {
	Least wire.Packed[uint32]
}

func (s *addressSet) add(a netip.Addr) {
	b := a.As16()
	hash := uint32(random.Key(binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:])))
	full := len(s.Least) >= exactAddresses
	if full && hash >= s.Least[len(s.Least)-1] {
		return
	}
	if at, found := slices.BinarySearch(s.Least, hash); !found {
		if full {
			s.Least = s.Least[:len(s.Least)-1]
		}
		s.Least = slices.Insert(s.Least, at, hash)
	}
}

// count is (k − 1) / h once the set is full, h being the kth hash as a share of their range.
func (s *addressSet) count() int {
	k := len(s.Least)
	if k < exactAddresses {
		return k
	}
	return max(k, int(min(uint64(k-1)<<32/(uint64(s.Least[k-1])+1), math.MaxInt32)))
}

// A portSet counts distinct port numbers: in a sorted list while they are few, and
// then in a bitmap.
type portSet struct {
	Few  wire.Packed[uint16]
	Bits wire.Packed[uint64]
	// ones caches the number of set bits, and is 0 when that is not known.
	ones int
}

const fewPorts, portWords = 512, 1 << 16 / 64

func (s *portSet) add(number uint16) {
	if len(s.Bits) == portWords {
		if word, bit := &s.Bits[number/64], uint64(1)<<(number%64); *word&bit == 0 {
			s.ones = s.count() + 1
			*word |= bit
		}
		return
	}
	if at, found := slices.BinarySearch(s.Few, number); !found {
		s.Few = slices.Insert(s.Few, at, number)
	}
	if few := s.Few; len(few) > fewPorts {
		s.Few, s.Bits = nil, make([]uint64, portWords)
		for _, number := range few {
			s.add(number)
		}
	}
}

func (s *portSet) count() int {
	if s.ones == 0 {
		for _, word := range s.Bits {
			s.ones += bits.OnesCount64(word)
		}
	}
	return len(s.Few) + s.ones
}

// A top finds the commonest values with the Space-Saving algorithm. Any that makes
// up more than one in topCounters is sure to be in it.
type top[T comparable] []counter[T]

type counter[T comparable] struct {
	_     struct{} `cbor:",toarray"`
	Value T
	// Count includes Inherited, which the values before it in this counter had.
	Count, Inherited int
}

const topCounters, topShown = 16, 5

func (t *top[T]) add(value T) {
	counters, least := *t, 0
	for i := range counters {
		if counters[i].Value == value {
			counters[i].Count++
			return
		}
		if counters[i].Count <= counters[least].Count {
			least = i
		}
	}
	if len(counters) < topCounters {
		*t = append(*t, counter[T]{Value: value, Count: 1})
		return
	}
	c := &counters[least]
	c.Value, c.Inherited, c.Count = value, c.Count, c.Count+1
}

// most returns how often the commonest value is certain to have come.
func (t *top[T]) most() (n int) {
	for _, c := range *t {
		n = max(n, c.Count-c.Inherited)
	}
	return n
}

// values returns the commonest first, by the counts that are certain.
func (t *top[T]) values() (values []T) {
	sorted := append(make([]counter[T], 0, topCounters), *t...)
	slices.SortStableFunc(sorted, func(a, b counter[T]) int { return cmp.Compare(b.Count-b.Inherited, a.Count-a.Inherited) })
	for _, c := range sorted[:min(len(sorted), topShown)] {
		values = append(values, c.Value)
	}
	return values
}
