package unwind_test

import (
	"io"
	"os"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize/elf"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

func openProgram(t testing.TB, data []byte) *object.Program {
	t.Helper()
	files, err := elf.Open(object.Input{Data: data})
	if err != nil || len(files) != 1 {
		t.Fatalf("open: %d files, %v", len(files), err)
	}
	symbols, err := files[0].Symbols()
	if err != nil {
		t.Fatal(err)
	}
	return object.NewProgram(files, nil, object.NewSymbolTable(symbols))
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return io.Discard.Write(p)
}

// BenchmarkRead indexes the rules and calls of the executable that WHEREFROM_BENCH_FILE names.
func BenchmarkRead(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("WHEREFROM_BENCH_FILE"))
	if err != nil {
		b.Skip("set WHEREFROM_BENCH_FILE to an executable")
	}
	p := openProgram(b, data)
	var size byteCounter
	for b.Loop() {
		builder := index.NewBuilder()
		builder.Summary = index.Summary{Format: "elf", Arch: p.Arch, HasCode: true}
		if err := unwind.Read(builder, p); err != nil {
			b.Fatal(err)
		}
		size = 0
		if err := builder.Finish(&size); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(size), "index-bytes")
}
