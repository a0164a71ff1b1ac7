package stack

import (
	"cmp"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A process finds addresses among the images of one address space, as they were placed when it was made.
type process struct {
	claims overlay[claim]
	// first and last are of the images that have a segment at an address, sorted by build and bias.
	first, last overlay[*loadedImage]
}

// A claim is an image's on some addresses.
type claim struct {
	image     *loadedImage
	known     bool // and not only possible
	contested bool // several images have a segment there, so none is given
}

// in gives the process with a number. Whoever places an image clears s.searched.
func (s *space) in(number int) *process {
	if len(s.processes[number]) == 0 {
		return noProcess
	}
	if s.searched[number] == nil {
		s.searched[number] = newProcess(s.processes[number])
	}
	return s.searched[number]
}

var noProcess = newProcess(nil)

// newProcess ranks the claims: the first image that is known to hold an address has it, or else the nearest below.
func newProcess(images []*loadedImage) *process {
	var known, possible []layer[claim]
	for _, m := range images {
		for _, mapping := range m.Mappings {
			if mapping.Start < mapping.End {
				known = append(known, layer[claim]{mapping.Start, mapping.End, claim{image: m, known: true}})
			}
		}
		edges := m.edges()
		for i, start := range edges {
			holds, sure := m.holds(start)
			switch l := (layer[claim]{start, edges[(i+1)%len(edges)], claim{image: m, known: sure}}); {
			case holds && sure:
				known = append(known, l)
			case holds:
				possible = append(possible, l)
			}
		}
	}
	slices.SortStableFunc(possible, func(a, b layer[claim]) int { return cmp.Compare(b.value.image.bias, a.value.image.bias) })
	p := &process{claims: newOverlay(append(known, possible...))}
	segments := unboundedSegments(images)
	p.first = newOverlay(segments)
	slices.Reverse(segments)
	p.last = newOverlay(segments)
	return p
}

// unboundedSegments lists the run-time segments of the images whose addresses only their builds tell.
// Extents would not do: those of the libraries in Apple's shared cache interleave.
func unboundedSegments(images []*loadedImage) (layers []layer[*loadedImage]) {
	images = slices.DeleteFunc(slices.Clone(images), func(m *loadedImage) bool { return !m.unbounded() })
	slices.SortFunc(images, comparePlaces)
	for _, m := range slices.CompactFunc(images, func(a, b *loadedImage) bool { return comparePlaces(a, b) == 0 }) {
		for _, s := range m.segments() {
			if s.Size > 0 {
				layers = append(layers, layer[*loadedImage]{s.Address + m.bias, s.Range().End + m.bias, m})
			}
		}
	}
	return layers
}

func (m *loadedImage) unbounded() bool {
	return m.build != nil && !m.InferBase && m.Start == nil && m.End == nil && len(m.Mappings) == 0
}

// atZero reports whether nothing moves the image from address 0, where no process has one.
func (m *loadedImage) atZero() bool {
	return m.unbounded() && m.LoadBias == nil && m.Base == nil && len(m.segments()) > 0 && extent(m.segments()).Start == 0
}

func comparePlaces(a, b *loadedImage) int {
	return cmp.Or(cmp.Compare(a.build.ID, b.build.ID), cmp.Compare(a.bias, b.bias))
}

// edges lists, in order, the addresses at which holds may change its answer for an image without mappings.
func (m *loadedImage) edges() []symbolize.Address {
	if len(m.Mappings) > 0 {
		return nil
	}
	edges := append(make([]symbolize.Address, 0, 6), 0, m.bias)
	if m.Start != nil {
		edges = append(edges, *m.Start)
	}
	if m.End != nil {
		edges = append(edges, *m.End)
	}
	if segments := m.segments(); len(segments) > 0 {
		edges = append(edges, extent(segments).Start+m.bias, extent(segments).End+m.bias)
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// claimOn has no image if the address is in none.
func (p *process) claimOn(address symbolize.Address) claim {
	c := p.claims.at(address)
	if c.image != nil && c.image.unbounded() && p.first.at(address) != p.last.at(address) {
		return claim{known: true, contested: true}
	}
	return c
}

// find gives the image of a run-time address, or nil.
func (p *process) find(address symbolize.Address) *loadedImage { return p.claimOn(address).image }
