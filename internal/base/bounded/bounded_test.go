package bounded

import "testing"

func TestOnlyUseKeepsAKey(t *testing.T) {
	const limit = 3
	var m Map[int, int]
	for key := range 20 {
		m.Put(key, key+100, limit)
		m.Use(0, limit)
		m.Lookup(1)
	}
	if _, found := m.Lookup(1); found || m.Get(0) != 100 || m.Get(19) != 119 || len(m.New)+len(m.Old) > 2*limit {
		t.Errorf("got %v", m)
	}
}
