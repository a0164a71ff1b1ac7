package metrics

import (
	"bytes"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func TestPrometheusReadsAHistogram(t *testing.T) {
	var h Histogram
	for _, d := range []time.Duration{time.Millisecond, time.Second, time.Hour} {
		h.Observe(d)
	}
	page := new(Page).Family("took_seconds", "histogram", "Time.").Histogram(&h, "route", "/a/{id}")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(page.Text))
	if err != nil {
		t.Fatal(err)
	}
	read := families["took_seconds"].Metric[0].Histogram
	if read.GetSampleCount() != 3 || read.GetSampleSum() != 3601.001 {
		t.Errorf("got the count %d and the sum %v", read.GetSampleCount(), read.GetSampleSum())
	}
	upTo := map[float64]uint64{}
	for _, bucket := range read.Bucket {
		upTo[bucket.GetUpperBound()] = bucket.GetCumulativeCount()
	}
	// A bound is inclusive.
	if upTo[0.00025] != 0 || upTo[0.001] != 1 || upTo[1] != 2 || upTo[600] != 2 {
		t.Errorf("got the buckets %v", upTo)
	}
}
