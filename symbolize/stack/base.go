package stack

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A base is inferred by trying each page at which the image could have been loaded. Evidence is weighed in
// bits: how unlikely it would be at a page picked at random.
const (
	bitsOfCall  = 4.5 // about one byte of code in 25 follows a call
	bitsOfName  = 7   // the address is in the function, or at the line, that the report names
	bitsAgainst = -6  // a return address follows no call, or lies in no function
	bitsToSpare = 3   // by which the best base must beat chance, and the next best

	maxClues     = 64      // addresses that are tried for one image
	maxFinalists = 256     // bases at which the addresses are resolved
	maxTries     = 1 << 21 // addresses times pages, for one image
	maxAllTries  = 1 << 24 // and for one request
)

// unrandomizedBases are where Linux puts a program that gdb runs, on x86-64 and aarch64.
var unrandomizedBases = [...]symbolize.Address{0x555555554000, 0xaaaaaaaa0000}

// A clue is a distinct address that may lie in the image.
type clue struct {
	address symbolize.Address
	frame   *Frame
	certain bool // the frame names the image
	last    bool // it may be in the program's entry point
}

type guess struct {
	bias   symbolize.Address
	bits   float64
	inside int
}

// inferBases places the images that a report gives no address for.
func (s *space) inferBases(ctx context.Context, walks []*walk) error {
	byProcess := map[int][]*walk{}
	for _, w := range walks {
		byProcess[w.raw.Process] = append(byProcess[w.raw.Process], w)
		for i := range w.steps {
			if f := w.steps[i].Frame; f.Offset != nil {
				s.images[f.Image-1].byOffset = true
			}
		}
	}
	budget := maxAllTries
	placed := map[int][]*loadedImage{} // here, and so not yet in s.searched
	defer clear(s.searched)
	for _, m := range s.images {
		if m.placed || !m.InferBase || m.build == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if budget <= 0 {
			s.warn("there are too many stacks with no load address to infer them all; send fewer at a time")
			break
		}
		clues, site, offsets := s.cluesTo(m, byProcess[m.Process], placed[m.Process], &budget)
		if len(clues) == 0 {
			continue
		}
		if err := m.placeBy(ctx, clues, site, offsets, &budget); err != nil {
			return err
		}
		if m.placed {
			placed[m.Process] = append(placed[m.Process], m)
		}
		switch program := m.Name == "" || slices.ContainsFunc(clues, func(c clue) bool { return c.certain }); {
		case m.inferred && !offsets:
			s.warn("the report does not say where %s was loaded; its base was inferred to be %s, the one place where the addresses fit", cmp.Or(m.build.Name, m.Title()), m.bias+extent(m.segments()).Start)
		case m.placed, offsets, !program:
		case m.summary().HasCode:
			s.warn("POSSIBLY THE WRONG BUILD: the addresses fit build %s at no one load address; name the build that ran, or add /proc/PID/maps to the report", m.build.ID)
		default:
			s.warn("the report does not say where build %s was loaded, and its debug file is too little to infer that; upload the executable, or add /proc/PID/maps to the report", m.build.ID)
		}
	}
	return nil
}

// placeBy takes the clues for link-time addresses if some lie in the code, and else infers the base. The code of a
// position-independent image is at numbers so small that a stray one may hit it, so there a base that more clues fit wins.
func (m *loadedImage) placeBy(ctx context.Context, clues []clue, site symbolize.Span, offsets bool, budget *int) error {
	outside := clues
	if !offsets {
		outside = slices.DeleteFunc(slices.Clone(clues), func(c clue) bool { return m.summary().Code.Contains(c.address) })
	}
	inCode := len(clues) - len(outside)
	m.placed = inCode > 0 || len(m.segments()) == 0
	if len(m.segments()) == 0 || inCode > 0 && (extent(m.segments()).Start != 0 || inCode >= len(outside)) {
		return nil
	}
	best, ok, err := m.inferBias(ctx, outside, site, budget)
	if ok && best.inside > inCode {
		m.bias, m.placed, m.inferred = best.bias, true, true
	}
	return err
}

// cluesTo lists the addresses that name the image or lie in no other. File offsets serve too, as they
// also differ from link-time addresses by whole pages.
func (s *space) cluesTo(m *loadedImage, walks []*walk, placed []*loadedImage, budget *int) (clues []clue, site symbolize.Span, offsets bool) {
	seen := map[symbolize.Address]bool{0: true}
	for _, w := range walks {
		site = cmp.Or(site, w.raw.Site)
		for i := range w.steps {
			f := w.steps[i].Frame
			c := clue{address: f.Address, frame: f, certain: f.Image == m.number, last: i+2 >= len(w.steps)}
			switch {
			// A producer that gives offsets knew the mappings, so what it leaves without an image is not in this one.
			case !c.certain && (f.Image != 0 || m.byOffset), f.Link != nil, f.Symbol != nil, f.Offset != nil && m.summary().HasCode:
				continue
			case f.Offset != nil:
				c.address, offsets = symbolize.Address(*f.Offset), true
			}
			*budget--
			if seen[c.address] {
				continue
			}
			seen[c.address] = true
			takes := func(other *loadedImage) bool {
				holds, known := other.holds(c.address)
				return holds && known
			}
			if c.certain || !s.in(m.Process).claimOn(c.address).known && !slices.ContainsFunc(placed, takes) {
				if clues = append(clues, c); len(clues) == maxClues {
					return clues, site, offsets
				}
			}
		}
	}
	return clues, site, offsets
}

func (m *loadedImage) inferBias(ctx context.Context, clues []clue, site symbolize.Span, budget *int) (best guess, ok bool, err error) {
	guesses, tries, err := m.guessByCalls(ctx, clues)
	if *budget -= tries; err != nil || len(guesses) == 0 {
		return best, false, err
	}
	if len(guesses) == 1 && clues[0].certain && guesses[0].bits >= 0 {
		return guesses[0], true, nil
	}
	byWeight := func(a, b guess) int {
		return cmp.Or(cmp.Compare(b.bits, a.bits), b.inside-a.inside, cmp.Compare(a.bias, b.bias))
	}
	slices.SortFunc(guesses, byWeight)
	finalists := guesses[:min(len(guesses), maxFinalists)]
	*budget -= len(finalists) * len(clues)
	if err := m.weighNames(ctx, finalists, clues, site); err != nil {
		return best, false, err
	}
	slices.SortFunc(finalists, byWeight)
	best, rivals := finalists[0], 0
	for _, g := range guesses {
		if 2*g.inside >= best.inside {
			rivals++
		}
	}
	ok = best.bits >= math.Log2(float64(rivals))+bitsToSpare && (len(finalists) == 1 || best.bits >= finalists[1].bits+2*bitsToSpare)
	return best, ok, nil
}

// guessByCalls lists the biases that put some clues in the code and none in the rest of the image.
func (m *loadedImage) guessByCalls(ctx context.Context, clues []clue) (guesses []guess, tries int, err error) {
	code, whole := m.summary().Code, extent(m.segments())
	byBias := map[symbolize.Address]guess{}
	var links []symbolize.Address
	for _, c := range clues {
		links = links[:0]
		for _, r := range code {
			// A return address may be the first past the code.
			for link := r.Start + (c.address-r.Start)%pageSize; link <= r.End && link >= r.Start && tries < maxTries; link += pageSize {
				if link < r.End || !code.Contains(link) {
					links = append(links, link)
				}
				tries++
			}
		}
		verdicts, err := calls.FollowCall(ctx, m.build.Index, links)
		if err != nil {
			return nil, tries, err
		}
		for i, link := range links {
			g := byBias[c.address-link]
			g.bias, g.inside = c.address-link, g.inside+1
			switch role := c.frame.Role; {
			case role == Exact || role == Moved:
			case verdicts[i] == calls.Yes:
				g.bits += bitsOfCall
			case verdicts[i] == calls.No && role != Either && role != MaybeMoved:
				g.bits += m.bitsOfNoCall()
			}
			byBias[g.bias] = g
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(byBias)), func(g guess) bool {
		return slices.ContainsFunc(clues, func(c clue) bool {
			link := c.address - g.bias
			return (c.certain || whole.Contains(link)) && !code.Contains(link) && !code.Contains(link-1)
		})
	}), tries, nil
}

// bitsOfNoCall is mild, as a signal leaves two such addresses in a stack, and nothing in Go, whose inlined calls leave many.
func (m *loadedImage) bitsOfNoCall() float64 {
	if m.isGo() {
		return 0
	}
	return bitsAgainst / 2
}

// weighNames adds what the functions and lines at each guess say.
func (m *loadedImage) weighNames(ctx context.Context, guesses []guess, clues []clue, site symbolize.Span) error {
	queries := make([]index.Query, 0, len(guesses)*len(clues))
	for _, g := range guesses {
		for _, c := range clues {
			queries = append(queries, index.Query{Address: c.address - g.bias, Return: c.frame.Role != Exact && c.frame.Role != Moved})
		}
	}
	results, err := m.build.Index.Resolve(ctx, queries)
	if err != nil {
		return err
	}
	for i := range guesses {
		g, atSite := &guesses[i], false
		if m.Name == "" && slices.Contains(unrandomizedBases[:], g.bias) {
			g.bits += bitsOfName
		}
		for j, c := range clues {
			switch l := results.At(i*len(clues) + j); {
			case !m.summary().Code.Contains(l.Address):
			case l.Status == symbolize.StatusNotFound:
				g.bits += bitsAgainst
			case len(l.Frames) == 0:
			case agrees(c.frame.Known, l.Frames), c.last && (l.Frames[0].Name == "_start" || l.Frames[0].Name == "runtime.goexit"):
				g.bits += bitsOfName
			case !atSite && slices.ContainsFunc(l.Frames, func(f symbolize.Frame) bool { return sameLine(f.Span, site) }):
				g.bits, atSite = g.bits+bitsOfName, true
			}
		}
	}
	return nil
}
