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
	Routes     bool     `xor:"mode" help:"Time each route, page and command instead, with no peer."`
	Copies     int      `xor:"mode" placeholder:"N" help:"Time the upload of so many copies of a small file instead. They stay in the store."`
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
		var err error
		switch ctx := context.Background(); {
		case b.Routes:
			err = b.reportTimings(ctx, file, (*round).tour)
		case b.Copies > 0:
			err = b.reportTimings(ctx, file, func(r *round) []timing { return r.crowd(b.Copies) })
		default:
			err = b.reportRatios(ctx, file)
		}
		command.FatalIfErrorf(err, "%s", file)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (b *benchmark) reportTimings(ctx context.Context, file string, steps func(*round) []timing) error {
	timings, err := inRound(ctx, b, file, steps)
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\tfirst, ms\tlater\n", filepath.Base(file))
	for _, t := range timings {
		if fmt.Fprintf(out, "  %s\t%.1f\t", t.what, 1000*t.first); t.later > 0 {
			fmt.Fprintf(out, "%.1f", 1000*t.later)
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func (b *benchmark) reportRatios(ctx context.Context, file string) error {
	var rounds [][]cost
	for range max(b.Rounds, 1) {
		costs, err := inRound(ctx, b, file, (*round).compare)
		if err != nil {
			return err
		}
		rounds = append(rounds, costs)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\tpeer\twherefrom\tratio\n", filepath.Base(file))
	for i, first := range rounds[0] {
		middle := func(of func(cost) float64) float64 {
			var values []float64
			for _, costs := range rounds {
				values = append(values, of(costs[i]))
			}
			return median(values)
		}
		fmt.Fprintf(out, "  %s\t%.3f\t%.3f\t%.2fx\n", first.measure,
			middle(func(c cost) float64 { return c.peer }), middle(func(c cost) float64 { return c.ours }),
			middle(func(c cost) float64 { return c.peer / c.ours }))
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
