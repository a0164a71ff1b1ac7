package ghc

import (
	"context"
	"math"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// recordsBands has a key, and no value, for the start of each table that a heap profile can name.
const recordsBands = "ghc.bands"

func (im *image) addBands(b *index.Builder) {
	records := b.Records(recordsBands)
	for i := range im.tables {
		if t := &im.tables[i]; !t.kind.isFrame() {
			records.Add(uint64(t.info-im.tableSize()), nil)
		}
	}
}

// Bands are the link-time addresses by which a heap profile can name a build's closures.
type Bands struct {
	starts []symbolize.Address
	code   symbolize.Ranges
}

// LoadBands gives nil for a build that is not Haskell, or whose code was not uploaded.
func LoadBands(ctx context.Context, ix *index.Index) (*Bands, error) {
	records, err := ix.Table(recordsBands).All(ctx)
	if len(records) == 0 {
		return nil, err
	}
	b := &Bands{make([]symbolize.Address, len(records)), ix.Summary().Code}
	for i, record := range records {
		b.starts[i] = symbolize.Address(record.Key)
	}
	return b, nil
}

// Has reports whether a closure's info table starts at an address.
func (b *Bands) Has(address symbolize.Address) bool {
	_, found := slices.BinarySearch(b.starts, address)
	return found
}

// InferBias finds where the build was loaded, which no heap profile records, from the sorted run-time addresses of
// its bands. That is the one bias at which every band in the build's code is a table, if chance cannot explain it.
func (b *Bands) InferBias(bands []symbolize.Address) (bias symbolize.Address, ok bool) {
	const pageSize, maxTrials, chance = 0x1000, 1 << 22, 1e-3
	var byPageOffset [pageSize][]symbolize.Address
	for _, start := range b.starts {
		byPageOffset[start%pageSize] = append(byPageOffset[start%pageSize], start)
	}
	best, trials := 0, 0
	for i := 0; i < len(bands) && trials < maxTrials; i++ {
		for _, start := range byPageOffset[bands[i]%pageSize] {
			// Each bias is tried once, with the first band that it puts in the code.
			trial := bands[i] - start
			if trials++; i > 0 && b.code.Contains(bands[i-1]-trial) {
				continue
			}
			if n := b.countFitting(bands[i:], trial); n > best {
				best, bias, ok = n, trial, true
			} else if n == best {
				ok = false
			}
		}
	}
	density := float64(wordSize*len(b.starts)) / float64(b.starts[len(b.starts)-1]-b.starts[0]+wordSize)
	return bias, ok && float64(trials)*math.Pow(density, float64(best-1)) < chance
}

// countFitting counts the leading bands that lie in the code, or gives -1 if one of them is no table.
func (b *Bands) countFitting(bands []symbolize.Address, bias symbolize.Address) (n int) {
	for ; n < len(bands) && b.code.Contains(bands[n]-bias); n++ {
		if !b.Has(bands[n] - bias) {
			return -1
		}
	}
	return n
}
