package ocaml_test

import (
	"io"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// BenchmarkIndex indexes the OCaml compiler itself, as native code and as bytecode.
func BenchmarkIndex(b *testing.B) {
	for _, name := range []string{"ocamlopt.opt", "ocamlc.byte"} {
		b.Run(name, func(b *testing.B) {
			paths := []string{testkit.Program(b, name)}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := formats.Index(io.Discard, paths, formats.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
