package bulk_test

import (
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

func TestMapAgreesWithGos(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m bulk.Map[int]
		for range 3 {
			model := map[uint64]int{}
			for value, key := range rapid.SliceOfN(rapid.OneOf(rapid.Uint64Max(200), rapid.Uint64()), 0, 500).Draw(t, "keys") {
				want, known := model[key]
				if got, found := m.Get(key); got != want || found != known {
					t.Fatalf("Get(%d) gives %d, %v; want %d, %v", key, got, found, want, known)
				}
				if !known {
					model[key] = value
				}
				if kept, added := m.Add(key, value); kept != model[key] || added == known {
					t.Fatalf("Add(%d) gives %d, %v; want %d, %v", key, kept, added, model[key], !known)
				}
			}
			m.Reset()
		}
	})
}

func TestMapIsReadWhileItGrows(t *testing.T) {
	const count = 20_000
	var m bulk.Map[uint64]
	var writer sync.WaitGroup
	writer.Go(func() {
		for key := range uint64(count) {
			m.Add(key, key+1)
		}
	})
	for key := uint64(0); key < count; {
		if value, found := m.Get(key); found {
			if key++; value != key {
				t.Fatalf("key %d has the value %d", key-1, value)
			}
		}
	}
	writer.Wait()
}
