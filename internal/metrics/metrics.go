// Package metrics counts durations, and writes Prometheus's text format.
//
// Prometheus's own client would set up protobuf and its collectors at every start
// of the program, and so for each file that is indexed. The tests read this output with its parser.
package metrics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// ContentType is that of a Page.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

var bounds = [...]time.Duration{
	250 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 10 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute,
}

// Histogram counts durations. It is ready as it is, and safe for concurrent use.
type Histogram struct {
	counts [len(bounds) + 1]atomic.Uint64
	sum    atomic.Int64
}

// Observe counts one duration.
func (h *Histogram) Observe(d time.Duration) {
	bucket, _ := slices.BinarySearch(bounds[:], d)
	h.counts[bucket].Add(1)
	h.sum.Add(int64(d))
}

// Count returns how many durations there were.
func (h *Histogram) Count() (n uint64) {
	for i := range h.counts {
		n += h.counts[i].Load()
	}
	return n
}

// Page is the answer to a scrape. Labels are alternating names and values.
type Page struct {
	Text   []byte
	family string
}

// Family begins a metric, of the kind counter, gauge or histogram.
func (p *Page) Family(name, kind, help string) *Page {
	p.Text, p.family = fmt.Appendf(p.Text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind), name
	return p
}

// Value adds a sample to the family.
func (p *Page) Value(value float64, labels ...string) *Page {
	p.sample("", value, labels)
	return p
}

// Histogram adds a histogram to the family, in seconds.
func (p *Page) Histogram(h *Histogram, labels ...string) *Page {
	var count uint64
	for i := range h.counts {
		bound := "+Inf"
		if i < len(bounds) {
			bound = strconv.FormatFloat(bounds[i].Seconds(), 'f', -1, 64)
		}
		count += h.counts[i].Load()
		p.sample("_bucket", float64(count), append(slices.Clip(labels), "le", bound))
	}
	p.sample("_sum", time.Duration(h.sum.Load()).Seconds(), labels)
	p.sample("_count", float64(count), labels)
	return p
}

func (p *Page) sample(suffix string, value float64, labels []string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+"="+strconv.Quote(pair[1])) // the values are our own, and plain
	}
	p.Text = append(p.Text, p.family+suffix...)
	if len(pairs) > 0 {
		p.Text = fmt.Appendf(p.Text, "{%s}", strings.Join(pairs, ","))
	}
	p.Text = fmt.Appendln(p.Text, "", strconv.FormatFloat(value, 'f', -1, 64))
}
