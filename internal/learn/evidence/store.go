package evidence

// A store has at most maxBuckets buckets of ways entries each.
const ways, maxBuckets = 8, 1 << 14

// An entry is what is known of a conversation or a source. Its zero value is a free place.
type entry struct {
	key uint64
	// mean is that of the log odds, deviation their mean distance from it, and weight the
	// number of observations behind both.
	mean, deviation, weight float32
	// alerts counts the recent flows whose own score was above the threshold.
	alerts float32
}

// A store is a set-associative table of bounded size. It grows until then, so a small
// feed takes little memory, and its contents do not depend on when it grew.
type store [][ways]entry

// find returns the entry of a key, which is not zero, and makes one if need be.
func (s *store) find(key uint64) *entry {
	for {
		if len(*s) > 0 {
			bucket := &(*s)[key&uint64(len(*s)-1)]
			for i := range bucket {
				if e := &bucket[i]; e.key == key || e.key == 0 {
					e.key = key
					return e
				}
			}
			if len(*s) == maxBuckets {
				return evict(bucket, key)
			}
		}
		old := *s
		*s = make(store, max(2*len(old), 1))
		old.each(func(e entry) { *s.find(e.key) = e })
	}
}

// evict drops the oldest of the entries with the least weight, so that a flood of
// single flows evicts only its own. All weights decay, so that no entry stays for ever.
func evict(bucket *[ways]entry, key uint64) *entry {
	const decay = 0.98
	least := 0
	for i := range bucket {
		if bucket[i].weight *= decay; bucket[i].weight < bucket[least].weight {
			least = i
		}
	}
	copy(bucket[least:], bucket[least+1:])
	bucket[ways-1] = entry{key: key}
	return &bucket[ways-1]
}

func (s store) each(visit func(entry)) {
	for i := range s {
		for _, e := range s[i] {
			if e.key != 0 {
				visit(e)
			}
		}
	}
}
