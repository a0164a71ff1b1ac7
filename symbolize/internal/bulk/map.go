package bulk

import (
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
)

// A Map is for numbers that are looked up millions of times. Unlike Go's own, it is emptied in no time, and
// any number of goroutines may call Get, with no lock, while one calls Add. The zero Map is empty.
type Map[V any] struct {
	slots atomic.Pointer[[]slot[V]] // a power of two of them
	count int
	age   uint32 // how often it was emptied
}

type slot[V any] struct {
	key   uint64
	value V
	born  atomic.Uint32 // one past the map's age, if it is in use
}

// seed keeps a file from choosing keys that collide.
var seed = rand.Uint64()

func hash(key uint64) uint64 {
	high, low := bits.Mul64(key^seed, 0x9e3779b97f4a7c15)
	return high ^ low
}

// find gives the slot of a key, or the free one where it belongs.
func (m *Map[V]) find(slots []slot[V], key uint64) (s *slot[V], found bool) {
	for i := hash(key); ; i++ {
		s = &slots[i&uint64(len(slots)-1)]
		if found = s.born.Load() > m.age; !found || s.key == key {
			return s, found
		}
	}
}

// Get gives a key's value.
func (m *Map[V]) Get(key uint64) (value V, found bool) {
	if slots := m.slots.Load(); slots != nil {
		if s, found := m.find(*slots, key); found {
			return s.value, true
		}
	}
	return value, false
}

// Warm brings a key's place into the processor's cache. In a loop of its own, the misses of many keys overlap.
func (m *Map[V]) Warm(key uint64) {
	if slots := m.slots.Load(); slots != nil {
		(*slots)[hash(key)&uint64(len(*slots)-1)].born.Load()
	}
}

// Add gives a key a value unless it has one, and returns the value that it then has.
func (m *Map[V]) Add(key uint64, value V) (kept V, added bool) {
	slots := m.slots.Load()
	if slots == nil || !hasRoom(len(*slots), m.count+1) {
		m.Reserve(m.count + 1)
		slots = m.slots.Load()
	}
	s, found := m.find(*slots, key)
	if !found {
		s.key, s.value = key, value
		s.born.Store(m.age + 1)
		m.count++
	}
	return s.value, !found
}

func hasRoom(slots, keys int) bool { return keys <= slots/4*3 }

// Reserve makes room for this many keys in all.
func (m *Map[V]) Reserve(count int) {
	var old []slot[V]
	if slots := m.slots.Load(); slots != nil {
		old = *slots
	}
	size := max(len(old), 64)
	for !hasRoom(size, count) {
		size *= 2
	}
	if size == len(old) {
		return
	}
	slots := written(make([]slot[V], size))
	for i := range old {
		if from := &old[i]; from.born.Load() > m.age {
			to, _ := m.find(slots, from.key)
			*to = slot[V]{key: from.key, value: from.value}
			to.born.Store(m.age + 1)
		}
	}
	m.slots.Store(&slots)
}

// Reset empties the map and keeps its memory. Nothing else may use it meanwhile.
func (m *Map[V]) Reset() { m.age, m.count = m.age+1, 0 }
