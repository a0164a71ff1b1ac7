package ghc

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// KindCostCentre is the kind of a cost centre's frame.
const KindCostCentre = "cost-centre"

const (
	recordsCostCentres   = "ghc.cost-centres"    // by address: the id, and the location if it is no span
	recordsCostCentreIDs = "ghc.cost-centre-ids" // by id: the address

	costCentreSize = 8 * wordSize
)

// builtIn lists the runtime's own cost centres, which it numbers in this order after those of all modules.
var builtIn = [...]string{"MAIN", "SYSTEM", "GC", "OVERHEAD_of", "DONT_CARE", "PINNED", "IDLE"}

type costCentre struct {
	address                 symbolize.Address
	id                      uint64
	label, module, location string
}

// findCostCentres looks for: no id yet, a label, a module, a location, no counts, a flag for CAFs, and no link.
func (im *image) findCostCentres() (found []costCentre) {
	const cafFlag = 'c'
	for start, data := range im.data {
		for at := 0; at+costCentreSize <= len(data); at += wordSize {
			field := func(i int) uint64 { return binary.LittleEndian.Uint64(data[at+i*wordSize:]) }
			if field(0)|field(4)|field(5)|field(7) != 0 || field(1) == 0 || field(6) != 0 && field(6) != cafFlag && field(6) != 1 {
				continue
			}
			text := func(i int) string { return im.text(symbolize.Address(field(i))) }
			c := costCentre{address: start + symbolize.Address(at), label: text(1), module: text(2), location: text(3)}
			if c.label != "" && isModule(c.module) && c.location != "" && (c.location[0] == '<' || ParseLocation(c.location).Line != 0) {
				found = append(found, c)
			}
		}
	}
	return found
}

// numberCostCentres replays start-up, at which each module registers a list of them. It reports false, and the
// ids are of no use, if the runtime is in another file or some cost centre is on no list.
func (im *image) numberCostCentres(centres []costCentre, initializers []initializer) bool {
	byAddress, ofRuntime := map[uint64]*costCentre{}, map[string]*costCentre{}
	for i := range centres {
		if c := &centres[i]; c.location == "<built-in>" {
			ofRuntime[c.label] = c
		} else {
			byAddress[uint64(c.address)] = c
		}
	}
	var last uint64
	read := map[symbolize.Address]bool{}
	for _, i := range initializers {
		for at := i.argument; !read[at] && byAddress[im.word(at)] != nil; at += wordSize {
			if read[at] = true; byAddress[im.word(at)].id == 0 {
				last++
				byAddress[im.word(at)].id = last
			}
		}
	}
	for _, label := range builtIn {
		if ofRuntime[label] == nil {
			return false
		}
		last++
		ofRuntime[label].id = last
	}
	return last == uint64(len(centres))
}

func (im *image) addCostCentres(b *index.Builder, initializers []initializer) {
	centres := im.findCostCentres()
	if len(centres) == 0 {
		return
	}
	numbered := im.numberCostCentres(centres, initializers)
	entries, byAddress, byID := b.NewEntries(index.RankLanguage), b.Records(recordsCostCentres), b.Records(recordsCostCentreIDs)
	for _, c := range centres {
		at := entries.Span(ParseLocation(c.location))
		def := entries.Define(index.Def{Name: c.label, Module: c.module, Kind: KindCostCentre, Origin: OriginCostCentres, At: at})
		entries.AddRange(symbolize.Range{Start: c.address, End: c.address + costCentreSize}, index.Site{Def: def, Span: at})
		if numbered {
			byID.Add(c.id, binary.AppendUvarint(nil, uint64(c.address)))
		} else {
			c.id = 0
		}
		if at.Line != 0 {
			c.location = ""
		}
		byAddress.Add(uint64(c.address), append(binary.AppendUvarint(nil, c.id), c.location...))
	}
	b.Add(entries)
	b.Summary.AddTable(string(OriginCostCentres))
}

// A CostCentre is one of a profiled build's.
type CostCentre struct {
	ID      uint64 // 0 if ids depend on the order in which libraries are loaded
	Address symbolize.Address
	Frame   symbolize.Frame
}

// CostCentres lists a build's cost centres by address. A build that is not profiled has none.
func CostCentres(ctx context.Context, ix *index.Index) ([]CostCentre, error) {
	records, err := ix.Table(recordsCostCentres).All(ctx)
	if err != nil {
		return nil, err
	}
	centres, queries := make([]CostCentre, len(records)), make([]index.Query, len(records))
	for i, record := range records {
		centres[i].ID, _ = binary.Uvarint(record.Value)
		centres[i].Address, queries[i].Address = symbolize.Address(record.Key), symbolize.Address(record.Key)
	}
	results, err := ix.Resolve(ctx, queries)
	if err != nil {
		return nil, err
	}
	for i := range centres {
		frames := results.At(i).Frames
		if len(frames) == 0 {
			return nil, fmt.Errorf("%w: the index lists a cost centre at %s and does not describe it", symbolize.ErrDamaged, centres[i].Address)
		}
		centres[i].Frame = frames[0]
	}
	return centres, nil
}

// A CostCentreTable answers questions about single cost centres of one build. It is for one goroutine.
type CostCentreTable struct{ byAddress, byID *index.Table }

// OpenCostCentres fetches nothing yet.
func OpenCostCentres(ix *index.Index) *CostCentreTable {
	return &CostCentreTable{ix.Table(recordsCostCentres), ix.Table(recordsCostCentreIDs)}
}

// HasIDs reports whether the ids are known, as they are in a program that holds its runtime and libraries.
func (t *CostCentreTable) HasIDs() bool { return !t.byID.Empty() }

// Addresses gives the link-time address of each id's cost centre, or 0 for an id that none has.
func (t *CostCentreTable) Addresses(ctx context.Context, ids []uint64) ([]symbolize.Address, error) {
	if err := t.byID.Prefetch(ctx, ids...); err != nil {
		return nil, err
	}
	addresses := make([]symbolize.Address, len(ids))
	for i, id := range ids {
		value, _, err := t.byID.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		address, _ := binary.Uvarint(value)
		addresses[i] = symbolize.Address(address)
	}
	return addresses, nil
}

// Placeholder gives what GHC prints for a cost centre that has no span, such as <entire-module>.
func (t *CostCentreTable) Placeholder(ctx context.Context, address symbolize.Address) (string, error) {
	value, _, err := t.byAddress.Get(ctx, uint64(address))
	_, n := binary.Uvarint(value)
	return string(value[max(n, 0):]), err
}
