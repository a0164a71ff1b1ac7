// Command benchmark times wherefrom beside llvm-gsymutil, llvm-symbolizer and Sentry's symbolic, on the
// same files in the same run, and prints each ratio. docs/performance.md describes the measures.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

type benchmark struct {
	Files      []string `arg:"" type:"existingfile" help:"Files with DWARF and a symbol table."`
	Rounds     int      `default:"3" help:"How often the programs take turns."`
	Wherefrom  string   `default:"wherefrom" help:"The program to time. It uses Postgres and S3 if its variables say so: give it empty ones."`
	Gsymutil   string   `default:"llvm-gsymutil"`
	Symbolizer string   `default:"llvm-symbolizer"`
	Python     string   `help:"A Python that has the package symbolic. Without it, llvm-gsymutil is the only converter."`
}

// A cost is what the peer and wherefrom needed for one measure, in seconds or MiB.
type cost struct {
	measure    string
	peer, ours float64
}

func main() {
	var b benchmark
	command := kong.Parse(&b, kong.Description("Times wherefrom beside its peers. It needs wrk and GNU time."))
	for _, file := range b.Files {
		command.FatalIfErrorf(b.report(context.Background(), file), "%s", file)
	}
}

func (b *benchmark) report(ctx context.Context, file string) error {
	var rounds [][]cost
	for range max(b.Rounds, 1) {
		costs, err := b.runRound(ctx, file)
		if err != nil {
			return err
		}
		rounds = append(rounds, costs)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\tpeer\twherefrom\tratio\n", filepath.Base(file))
	for i, first := range rounds[0] {
		median := func(of func(cost) float64) float64 {
			var values []float64
			for _, costs := range rounds {
				values = append(values, of(costs[i]))
			}
			slices.Sort(values)
			return values[len(values)/2]
		}
		fmt.Fprintf(out, "  %s\t%.3f\t%.3f\t%.2fx\n", first.measure,
			median(func(c cost) float64 { return c.peer }), median(func(c cost) float64 { return c.ours }),
			median(func(c cost) float64 { return c.peer / c.ours }))
	}
	return out.Flush()
}

// drawAddresses picks addresses evenly from the bytes of a file's functions.
func drawAddresses(file string, count int) ([]string, error) {
	mapped, err := formats.Map(file)
	if err != nil {
		return nil, err
	}
	defer mapped.Close()
	files, err := formats.Open(mapped.Input)
	if err != nil {
		return nil, err
	}
	var list object.SymbolList
	if files[0].Symbols != nil {
		if list, err = files[0].Symbols(); err != nil {
			return nil, err
		}
	}
	functions := slices.DeleteFunc(list.Symbols, func(s object.Symbol) bool { return s.Kind != object.Function || s.Size == 0 })
	if len(functions) == 0 {
		return nil, fmt.Errorf("%w: it has no function symbols to draw addresses from", symbolize.ErrUnsupported)
	}
	ends := make([]uint64, len(functions)) // of each function, were they all laid end to end
	var total uint64
	for i, f := range functions {
		total += f.Size
		ends[i] = total
	}
	addresses := make([]string, count)
	for i := range addresses {
		at := rand.Uint64N(total)
		n := sort.Search(len(ends), func(n int) bool { return ends[n] > at })
		addresses[i] = (functions[n].Range().End - symbolize.Address(ends[n]-at)).String()
	}
	return addresses, nil
}
