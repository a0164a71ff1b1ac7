package unwind_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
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

func writeIndex(t testing.TB, p *object.Program) []byte {
	t.Helper()
	b := index.NewBuilder()
	b.Summary = index.Summary{Format: "elf", Arch: p.Arch, HasCode: true}
	var out bytes.Buffer
	if err := unwind.Start(b, p)(b, p); err != nil {
		t.Fatal(err)
	}
	if err := b.Finish(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func loadIndex(t testing.TB, p *object.Program) *index.Index {
	t.Helper()
	data := writeIndex(t, p)
	ix, err := index.Load(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

// eachLibc runs a test on the C library of each architecture. Prefix is that of its binutils.
func eachLibc(t *testing.T, test func(t *testing.T, prefix, path string, ix *index.Index)) {
	for _, prefix := range []string{"x86_64-linux-gnu-", "aarch64-linux-gnu-"} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			path := strings.TrimSpace(testkit.Run(t, "", testkit.Program(t, prefix+"gcc"), "-print-file-name=libc.so.6"))
			test(t, prefix, path, loadIndex(t, openProgram(t, testkit.ReadFixture(t, path))))
		})
	}
}

func TestRulesAgreeWithReadelf(t *testing.T) {
	eachLibc(t, func(t *testing.T, prefix, path string, ix *index.Index) {
		describe, compared := unwind.Describer(t.Context(), ix), 0
		var columns []string
		var end uint64
		for line := range strings.Lines(testkit.Run(t, "", prefix+"readelf", "-wN", "--debug-dump=frames-interp", path)) {
			fields := slices.DeleteFunc(strings.Fields(line), func(field string) bool { return field[0] == '(' })
			if _, after, ok := strings.Cut(line, ".."); ok {
				end, _ = strconv.ParseUint(strings.TrimSpace(after), 16, 64)
			}
			if len(fields) > 1 && fields[0] == "LOC" {
				columns = fields
			}
			if len(fields) != len(columns) || len(fields) < 2 || len(fields[0]) != 16 || fields[1] == "exp" {
				continue
			}
			address, _ := strconv.ParseUint(fields[0], 16, 64)
			if address == 0 || address >= end {
				continue
			}
			got, _, err := describe(symbolize.Address(address))
			if err != nil || got["CFA"] != fields[1] {
				t.Fatalf("%v, %v for %s", got, err, line)
			}
			for column, value := range got {
				if i := slices.Index(columns, column); i >= 0 && fields[i][0] == 'c' && value != fields[i] || value != "" && (i < 0 || value != fields[i]) {
					t.Fatalf("got %v for %v of %v", got, fields, columns)
				}
			}
			compared++
		}
		if compared < 10000 {
			t.Errorf("only %d rows were compared", compared)
		}
	})
}

func TestCallsAndTrampolinesAgreeWithObjdump(t *testing.T) {
	eachLibc(t, func(t *testing.T, prefix, path string, ix *index.Index) {
		var afterCalls, others []symbolize.Address
		wasCall, trampolines := false, 0
		for line := range strings.Lines(testkit.Run(t, "", prefix+"objdump", "-d", "--no-show-raw-insn", "-j", ".text", path)) {
			text, instruction, _ := strings.Cut(line, ":\t")
			address, err := symbolize.ParseAddress(text)
			if err != nil {
				wasCall = wasCall && !strings.Contains(line, "...")
				continue
			}
			if wasCall {
				afterCalls = append(afterCalls, address)
			} else {
				others = append(others, address)
			}
			wasCall = strings.Contains(instruction, "call ") || strings.HasPrefix(instruction, "bl\t") || strings.HasPrefix(instruction, "blr\t")
			if is, _ := unwind.IsSignalTrampoline(t.Context(), ix, address); is {
				if trampolines++; !strings.Contains(instruction, "$0xf,%rax") && !strings.Contains(instruction, "syscall") && prefix[0] == 'x' {
					t.Errorf("%s is no trampoline", line)
				}
			}
		}
		count := func(addresses []symbolize.Address, want calls.Verdict) int {
			verdicts, err := calls.FollowCall(t.Context(), ix, addresses)
			if err != nil {
				t.Fatal(err)
			}
			return len(slices.DeleteFunc(verdicts, func(v calls.Verdict) bool { return v != want }))
		}
		if yes, no := count(afterCalls, calls.Yes), count(others, calls.No); yes != len(afterCalls) || yes < 5000 || no < len(others)*99/100 {
			t.Errorf("yes for %d of %d return addresses, no for %d of %d others", yes, len(afterCalls), no, len(others))
		}
		if trampolines == 0 && prefix[0] == 'x' {
			t.Error("no trampoline was found")
		}
	})
}

const kiln = "../report/testdata/kiln"

func TestDamagedRulesCostAHint(t *testing.T) {
	p := openProgram(t, testkit.ReadFixture(t, filepath.Join(kiln, "kiln-plain.xz")))
	whole, _ := unwind.Functions(p)
	section := p.Executable.Section(".eh_frame")
	section.Data = section.Data[:len(section.Data)/2+1]
	some, err := unwind.Functions(p)
	if hints := loadIndex(t, p).Summary().Hints; err == nil || len(some) == 0 || len(some) >= len(whole) || !strings.Contains(hints[0], "unwind rules are lost") {
		t.Errorf("%d of %d functions, %v, %q", len(some), len(whole), err, hints)
	}
}

func FuzzRead(f *testing.F) {
	p := openProgram(f, testkit.ReadFixture(f, filepath.Join(kiln, "kiln-plain.xz")))
	section := p.Executable.Section(".eh_frame")
	f.Add(section.Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		section.Data = data
		describe := unwind.Describer(t.Context(), loadIndex(t, p))
		functions, _ := unwind.Functions(p)
		for _, want := range functions {
			if r, got, err := describe(want.End - 1); err != nil || r == nil || got != want {
				t.Fatalf("%v has the rule %v of %v: %v", want, r, got, err)
			}
		}
	})
}
