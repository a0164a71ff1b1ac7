package report

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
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
