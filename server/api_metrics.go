package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"runtime"
	runtimemetrics "runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/wherefrom/wherefrom/internal/metrics"
)

// requestKind holds nothing that a client chooses, so there are few.
type requestKind struct {
	route, method string
	status        int
}

func (k requestKind) labels() []string {
	return []string{"route", k.route, "method", k.method, "status", strconv.Itoa(k.status)}
}

type requestMetrics struct {
	mu     sync.RWMutex
	byKind map[requestKind]*metrics.Histogram
}

func (m *requestMetrics) observe(r *http.Request, status int, took time.Duration) {
	kind := requestKind{r.Pattern, r.Method, cmp.Or(status, http.StatusOK)}
	if kind.route == "" {
		kind.route, kind.method = "other", "other"
	}
	m.mu.RLock()
	histogram := m.byKind[kind]
	m.mu.RUnlock()
	if histogram == nil {
		m.mu.Lock()
		histogram = cmp.Or(m.byKind[kind], &metrics.Histogram{})
		m.byKind[kind] = histogram
		m.mu.Unlock()
	}
	histogram.Observe(took)
}

func (m *requestMetrics) write(page *metrics.Page) {
	m.mu.RLock()
	byKind := maps.Clone(m.byKind)
	m.mu.RUnlock()
	kinds := slices.SortedFunc(maps.Keys(byKind), func(a, b requestKind) int { return slices.Compare(a.labels(), b.labels()) })
	page.Family("wherefrom_requests_total", "counter", "Requests that were answered.")
	for _, kind := range kinds {
		page.Value(float64(byKind[kind].Count()), kind.labels()...)
	}
	page.Family("wherefrom_request_duration_seconds", "histogram", "Time from a request's header to the end of its answer.")
	for _, kind := range kinds {
		page.Histogram(byKind[kind], kind.labels()...)
	}
}

func (a *api) getMetrics(w *reply, r *http.Request) error {
	page := &metrics.Page{}
	a.requests.write(page)
	page.Family("wherefrom_requests_running", "gauge", "Requests that are being answered.").Value(float64(a.load.running.Load()))

	cache := a.library.blocks.Stats()
	page.Family("wherefrom_cache_hits_total", "counter", "Index blocks that were found in memory.").Value(float64(cache.Hits))
	page.Family("wherefrom_cache_misses_total", "counter", "Index blocks that were fetched from the database.").Value(float64(cache.Misses))
	page.Family("wherefrom_cache_bytes", "gauge", "Memory held by blocks and open indexes.").
		Value(float64(cache.Bytes + a.library.opened.WeightedSize()))

	page.Family("wherefrom_index_duration_seconds", "histogram", "Time of an index job, by how it ended.")
	for end, name := range jobEndNames {
		page.Histogram(&a.indexing.durations[end], "outcome", name)
	}
	page.Family("wherefrom_index_admitted_bytes", "gauge", "Memory set aside for the running indexers.").
		Value(float64(a.indexing.admission.admitted.Load()))

	// A scrape matters most in an outage, so it goes on without the database.
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	up := 0.0
	if backlog, err := a.store.Backlog(ctx); err == nil {
		up = 1
		page.Family("wherefrom_index_queue", "gauge", "Builds to index, over all replicas.").
			Value(float64(backlog.Waiting), "state", "waiting").
			Value(float64(backlog.Running), "state", "running").
			Value(float64(backlog.Outdated), "state", "outdated")
	}
	page.Family("wherefrom_database_up", "gauge", "Whether the database answered this scrape.").Value(up)

	memory := []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	runtimemetrics.Read(memory)
	page.Family("wherefrom_memory_bytes", "gauge", "Memory that the server holds, without its indexers.").
		Value(float64(memory[0].Value.Uint64() - memory[1].Value.Uint64()))
	page.Family("go_goroutines", "gauge", "Goroutines that exist.").Value(float64(runtime.NumGoroutine()))

	w.Header().Set("Content-Type", metrics.ContentType)
	return w.sendBytes(http.StatusOK, page.Text)
}
