package stack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

func (s *space) decodeCostCentres(ctx context.Context, raw *Stack, trace *Trace) (err error) {
	queries := make([]index.Query, len(raw.CostCentres))
	for i, address := range raw.CostCentres {
		queries[i].Address = address
	}
	if trace.Entries, err = s.locate(ctx, s.in(raw.Process), queries); err != nil {
		return err
	}
	strays := 0
	for i := range trace.Entries {
		e := &trace.Entries[i]
		if e.Status == symbolize.StatusOK && e.Frames[0].Kind != ghc.KindCostCentre || e.Status == symbolize.StatusNotFound || e.Status == symbolize.StatusNoTables {
			e.Location = symbolize.Location{Address: e.Address, Status: symbolize.StatusNotFound, Hint: "no cost centre is at this address"}
			strays++
		}
	}
	if strays > 0 {
		s.warn("some addresses are not those of cost centres; send what ccsCC gives for each link of the stack, and upload the executable that was built with -prof")
	}
	return s.layOutCostCentres(ctx, trace)
}

func (s *space) decodeCostCentreIDs(ctx context.Context, raw *Stack, trace *Trace) error {
	trace.Entries = make([]Entry, len(raw.CostCentreIDs))
	m, status := findNumbered(s.processes[raw.Process])
	if m == nil {
		for i := range trace.Entries {
			trace.Entries[i].Status = status
		}
		s.warn("no image has cost-centre ids, which need a statically linked executable that was built with -prof; for any other, send the cost centres' addresses")
		return nil
	}
	addresses, err := ghc.OpenCostCentres(m.build.Index).Addresses(ctx, raw.CostCentreIDs)
	if err != nil {
		return err
	}
	var queries []index.Query
	for _, address := range addresses {
		if address != 0 {
			queries = append(queries, index.Query{Address: address + m.bias})
		}
	}
	found, err := s.locate(ctx, s.in(raw.Process), queries)
	if err != nil {
		return err
	}
	for i, address := range addresses {
		if e := &trace.Entries[i]; address != 0 {
			*e, found = found[0], found[1:]
		} else {
			e.Status, e.BuildID, e.Hint = symbolize.StatusNotFound, m.build.ID, fmt.Sprintf("no cost centre has the id %d", raw.CostCentreIDs[i])
			s.warn("some ids are not those of cost centres of build %s; ids differ from build to build", m.build.ID)
		}
	}
	return s.layOutCostCentres(ctx, trace)
}

// findNumbered gives the image whose cost centres have ids, or else the status that says best why there is none.
func findNumbered(images []*loadedImage) (*loadedImage, symbolize.Status) {
	status := symbolize.StatusNoTables
	for _, m := range images {
		if m.build == nil {
			status = m.status
		} else if ghc.OpenCostCentres(m.build.Index).HasIDs() {
			return m, symbolize.StatusOK
		}
	}
	return nil, status
}

// layOutCostCentres makes the text form that of GHC's renderStack, which leaves out the root.
func (s *space) layOutCostCentres(ctx context.Context, trace *Trace) error {
	placeholders := map[symbolize.Address]string{}
	for i := range trace.Entries {
		e := &trace.Entries[i]
		if _, seen := placeholders[e.Address]; seen || len(e.Frames) == 0 || e.Frames[0].Span.Line != 0 {
			continue
		}
		m := s.images[e.Image-1]
		text, err := ghc.OpenCostCentres(m.build.Index).Placeholder(ctx, e.Address-m.bias)
		if err != nil {
			return err
		}
		placeholders[e.Address] = text
	}
	trace.layout = func(dst []byte, t *Trace) []byte {
		dst = append(dst, "CallStack (from -prof):\n"...)
		for i := range t.Entries {
			e := &t.Entries[i]
			if len(e.Frames) == 0 {
				dst = fmt.Appendf(dst, "  ?? (%s)\n", cmp.Or(e.Hint, e.Address.String()+": "+e.Status.Explain()))
			} else if f := &e.Frames[0]; f.Module != "MAIN" || f.Name != "MAIN" {
				line := fmt.Sprintf("%s.%s (%s)", f.Module, f.Name, cmp.Or(f.Span.String(), placeholders[e.Address]))
				dst = fmt.Appendf(dst, "  %s\n", symbolize.Printable(line))
			}
		}
		return dst
	}
	return nil
}
