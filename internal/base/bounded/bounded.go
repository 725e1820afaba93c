// Package bounded has a map that forgets what has not been used for long.
package bounded

// A Map keeps its entries in two generations. When the new one is full it replaces the old, so
// what is forgotten depends on the order of the calls alone. The zero value is empty. Its
// fields are stored, which is why the limit of a generation is an argument.
type Map[K comparable, V any] struct{ New, Old map[K]V }

// Lookup returns the value of a key, and changes nothing.
func (m *Map[K, V]) Lookup(key K) (v V, found bool) {
	if v, found = m.New[key]; !found {
		v, found = m.Old[key]
	}
	return v, found
}

// Get is Lookup with the zero value for a key that is absent.
func (m *Map[K, V]) Get(key K) V {
	v, _ := m.Lookup(key)
	return v
}

// Use is Lookup that also keeps the key for another generation.
func (m *Map[K, V]) Use(key K, limit int) (v V, found bool) {
	if v, found = m.New[key]; !found {
		if v, found = m.Old[key]; found {
			m.Put(key, v, limit)
		}
	}
	return v, found
}

// Put sets a key in the new generation, which it first starts afresh if that has limit keys.
func (m *Map[K, V]) Put(key K, v V, limit int) {
	if m.New == nil || len(m.New) >= limit {
		m.New, m.Old = map[K]V{}, m.New
	}
	m.New[key] = v
}
