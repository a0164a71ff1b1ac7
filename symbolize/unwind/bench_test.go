package unwind_test

import (
	"os"
	"testing"
)

// BenchmarkRead indexes the rules and calls of the executable that WHEREFROM_BENCH_FILE names.
func BenchmarkRead(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("WHEREFROM_BENCH_FILE"))
	if err != nil {
		b.Skip("set WHEREFROM_BENCH_FILE to an executable")
	}
	p, size := openProgram(b, data), 0
	for b.Loop() {
		size = len(writeIndex(b, p))
	}
	b.ReportMetric(float64(size), "index-bytes")
}
