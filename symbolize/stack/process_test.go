package stack

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
)

func TestOverlayGivesTheFirstLayerThatCovers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var layers []layer[int]
		for i := range rapid.IntRange(0, 12).Draw(t, "layers") {
			ends := rapid.SliceOfN(rapid.Uint64Max(30), 2, 2).Draw(t, "ends")
			layers = append(layers, layer[int]{symbolize.Address(ends[0]), symbolize.Address(ends[1]), i + 1})
		}
		o := newOverlay(layers)
		for address := range symbolize.Address(32) {
			want := 0
			for _, l := range layers {
				if l.start == l.end || address-l.start < l.end-l.start {
					want = l.value
					break
				}
			}
			if got := o.at(address); got != want {
				t.Fatalf("%s: got layer %d, want %d", address, got, want)
			}
		}
	})
}

func TestSearchAgreesWithAskingEveryImage(t *testing.T) {
	near := rapid.Map(rapid.Int64Range(-4, 20), func(n int64) symbolize.Address { return symbolize.Address(n) })
	rapid.Check(t, func(t *rapid.T) {
		var images []*loadedImage
		for range rapid.IntRange(0, 5).Draw(t, "images") {
			ends := rapid.SliceOfN(rapid.Ptr(near, true), 3, 3).Draw(t, "ends")
			m := &loadedImage{Image: Image{LoadBias: ends[0], Start: ends[1], End: ends[2]}}
			for range rapid.IntRange(-2, 2).Draw(t, "mappings") {
				m.Mappings = append(m.Mappings, Mapping{Start: near.Draw(t, "start"), End: near.Draw(t, "end")})
			}
			m.place()
			images = append(images, m)
		}
		address, want := near.Draw(t, "address"), claim{}
		for _, m := range images {
			if holds, known := m.holds(address); holds && !want.known && (known || want.image == nil || m.bias > want.image.bias) {
				want = claim{image: m, known: known}
			}
		}
		if got := newProcess(images).claimOn(address); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
