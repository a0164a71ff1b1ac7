package web

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A heapChart stacks the largest bands over time, in a square of 1000 units.
type heapChart struct {
	Peak         string
	Areas        []heapArea
	Sizes, Times []tick
	Bands        []heapBand
}

type heapArea struct {
	Name, Points string
	Colour       int
}

type tick struct {
	At    float64 // a share of the axis
	Label string
}

type heapBand struct {
	symbolize.Frame
	Peak   int64
	Colour int
	Link   string
	number int
}

// heapMoments is the most samples that are drawn.
const heapMoments = 300

func (v *visit) heapChart(r *stack.Report) (*heapChart, pager) {
	bands := make([]heapBand, len(r.Stacks))
	totals := map[float64]int64{}
	for i := range r.Stacks {
		t := &r.Stacks[i]
		bands[i] = heapBand{Frame: symbolize.Frame{Name: t.Title}, Peak: t.Weight, Colour: colours, number: i}
		if len(t.Entries) > 0 && len(t.Entries[0].Frames) > 0 {
			bands[i].Frame = t.Entries[0].Frames[0]
		} else if len(t.Entries) > 0 && t.Title == "" {
			bands[i].Name = t.Entries[0].Address.String()
		}
		for _, sample := range t.Series {
			totals[sample.Seconds] += sample.Bytes
		}
	}
	slices.SortStableFunc(bands, func(a, b heapBand) int { return cmp.Compare(b.Peak, a.Peak) })

	moments, peak := peakMoments(totals)
	top, end := roundUp(float64(peak), 1024), moments[len(moments)-1]
	if end <= 0 {
		end = 1
	}
	chart := &heapChart{Peak: humanize.IBytes(uint64(peak))}
	for i := range 5 {
		share := float64(i) / 4
		chart.Sizes = append(chart.Sizes, tick{1 - share, humanize.IBytes(uint64(top * share))})
		chart.Times = append(chart.Times, tick{share, seconds(end * share)})
	}
	// Each area reaches down to the axis, and the ones below it are drawn over it.
	heights := map[float64]int64{}
	addArea := func(name string, colour int, heights map[float64]int64) {
		var points strings.Builder
		for _, moment := range moments {
			fmt.Fprintf(&points, "%.1f,%.1f ", 1000*moment/end, 1000-1000*float64(heights[moment])/top)
		}
		start := 1000 * moments[0] / end
		if len(moments) == 1 { // a lone sample would have no width
			start = 0
			fmt.Fprintf(&points, "1000,%.1f 0,%.1[1]f 0,1000 ", 1000-1000*float64(heights[moments[0]])/top)
		}
		fmt.Fprintf(&points, "1000,1000 %.1f,1000", start)
		chart.Areas = slices.Insert(chart.Areas, 0, heapArea{name, points.String(), colour})
	}
	for i := range first(bands, colours) {
		for _, sample := range r.Stacks[bands[i].number].Series {
			heights[sample.Seconds] += sample.Bytes
		}
		bands[i].Colour = i
		addArea(bands[i].Title(), i, heights)
	}
	if len(bands) > colours {
		addArea(plural(len(bands)-colours, "smaller band"), colours, totals)
	}

	var pages pager
	chart.Bands, pages = paginate(v, bands, 25)
	for i := range chart.Bands {
		chart.Bands[i].Link = v.here("stack", count(chart.Bands[i].number+1), "after", "")
	}
	return chart, pages
}

func seconds(n float64) string {
	if n > 0 && n < 1 {
		return fmt.Sprintf("%.3g ms", 1000*n)
	}
	return humanize.Commaf(math.Round(10*n)/10) + " s"
}

// peakMoments thins out the times of the samples, keeping the largest heap of each stretch so that no spike is lost.
func peakMoments(totals map[float64]int64) (moments []float64, peak int64) {
	all := slices.Sorted(maps.Keys(totals))
	for stretch := range slices.Chunk(all, len(all)/heapMoments+1) {
		moment := slices.MaxFunc(stretch, func(a, b float64) int { return cmp.Compare(totals[a], totals[b]) })
		moments, peak = append(moments, moment), max(peak, totals[moment])
	}
	return moments, peak
}

// roundUp gives a top for an axis, such that its quarters are round numbers of a power of the base.
func roundUp(n, base float64) float64 {
	n = max(n, 4)
	unit := math.Pow(base, math.Floor(math.Log(n)/math.Log(base)))
	step := math.Pow(10, math.Floor(math.Log10(n/unit/4))) * unit
	return 4 * step * math.Ceil(n/4/step)
}
