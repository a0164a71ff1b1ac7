package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

const (
	formatXC       = "ghc-xc"
	kindCostCentre = "cost-centre"
)

// A profiled GHC program run with +RTS -xc prints cost centres by name, with no spans.
//
//	*** Exception (reporting due to +RTS -xc): (THUNK_2_0), stack trace:
//	  Shop.Report.share,
//	  called from Shop.Report.CAF
//	  --> evaluated by: Shop.Report.splitBill,
//	  called from Main.main
var costCentreName = pattern(`^((?:\p{Lu}[\pL\pN_']*\.)+)(\S.*?),?$`)

func scanXC(r *logReader) {
	b := stackBuilder{logReader: r}
	first := false
	for i, line := range r.unclaimed {
		if strings.Contains(line, "(reporting due to +RTS -xc)") {
			b.begin(strings.TrimSuffix(line, ", stack trace:"))
			first = true
			continue
		}
		name, called := strings.CutPrefix(line, "called from ")
		name, evaluated := strings.CutPrefix(name, "--> evaluated by: ")
		if !first && (len(b.Frames) == 0 || !called && !evaluated) {
			continue
		}
		first = false
		if m := costCentreName().FindStringSubmatch(name); m != nil {
			known := symbolize.Frame{Module: strings.TrimSuffix(m[1], "."), Name: m[2], Kind: kindCostCentre, Origin: stack.OriginReport}
			b.add(stack.Frame{Known: []symbolize.Frame{known}, Image: r.image(stack.Image{})}, i, i)
		}
	}
	b.end()
}

// placeCostCentres gives a copy of the stacks in which each cost centre that only one of the build's is named like has its address.
// If the build has a module but not a cost centre that the report names in it, it is another build, and gives none.
func placeCostCentres(ctx context.Context, library Library, request stack.Request) (stacks []stack.Stack, warnings []string, err error) {
	type name struct {
		image          int
		module, centre string
	}
	addresses, modules, read := map[name][]symbolize.Address{}, map[string]bool{}, map[int]bool{}
	stacks = slices.Clone(request.Stacks)
	for i := range stacks {
		stacks[i].Frames = slices.Clone(stacks[i].Frames)
		for j := range stacks[i].Frames {
			f := &stacks[i].Frames[j]
			if len(f.Known) != 1 || f.Known[0].Kind != kindCostCentre || f.Image < 1 || f.Image > len(request.Images) {
				continue
			}
			if !read[f.Image] {
				centres, err := costCentresOf(ctx, library, request.Images[f.Image-1].BuildID)
				if err != nil {
					return nil, nil, err
				}
				for _, c := range centres {
					key := name{f.Image, c.Frame.Module, c.Frame.Name}
					addresses[key], modules[c.Frame.Module] = append(addresses[key], c.Address), true
				}
				read[f.Image] = true
			}
			switch known, found := f.Known[0], addresses[name{f.Image, f.Known[0].Module, f.Known[0].Name}]; {
			case len(found) == 1:
				f.Address, f.Link = found[0], &found[0]
			case len(found) == 0 && modules[known.Module]:
				return request.Stacks, []string{fmt.Sprintf("WRONG BUILD: %s has no cost centre %s.%s, so its spans are withheld; name the build that ran",
					request.Images[f.Image-1].BuildID, known.Module, known.Name)}, nil
			}
		}
	}
	return stacks, nil, nil
}

func costCentresOf(ctx context.Context, library Library, id string) ([]ghc.CostCentre, error) {
	if id == "" {
		return nil, nil
	}
	build, err := openBuild(ctx, library, id)
	if build == nil {
		return nil, err
	}
	return ghc.CostCentres(ctx, build.Index)
}
