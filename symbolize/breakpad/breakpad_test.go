package breakpad_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/internal/crosstest"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

func TestEveryInstruction(t *testing.T) {
	const id = "00112233445566778899aabbccddeeff01234567"
	b := crosstest.Compile(t, "x86_64-linux-gnu", "-fPIE", "-gdwarf-4")
	link := func(flag string) {
		b.Run("ld.lld", flag, "-e", "start", "--build-id=0x"+id, "main.o", "road.o", "-o", "depot")
		b.Run("llvm-strip", "depot", "-o", "stripped")
	}
	c := crosstest.Comparison{Code: "depot", Debug: "depot", NoColumns: true}

	link("-pie")
	b.Compare(oracle.LoadBytes(t, dump(t, b.Path("depot"), id, 0)), c)

	// The executable says where a program that is not position-independent begins.
	link("--image-base=0x400000")
	symbols := dump(t, b.Path("depot"), id, 0x400000)
	b.Compare(oracle.LoadBytes(t, symbols, b.Read("stripped")), c)

	// DWARF has columns, and wins.
	c.NoColumns = false
	b.Compare(oracle.LoadBytes(t, symbols, b.Read("depot")), c)
}

const sample = `MODULE Linux arm64 C0BCC3F19827FE653058404B2831D9E60 libshop.so
INFO CODE_ID F1C3BCC0279865FE3058404B2831D9E64135386C
FILE 0 /src/my cart.cc
FILE 7 /src/price.h
INLINE_ORIGIN 0 shop::Price::net() const
INLINE_ORIGIN 1 int shop::round<int>(int)
FUNC m 1000 40 0 shop::Cart::total(bool) const
INLINE 1 21 7 1 1014 4 1024 4
INLINE 0 11 0 0 1010 10
INLINE 0 12 0 0 1020 10
1000 10 10 0
1010 20 20 7
1030 8 16707566 0
FUNC 1040 10 0 <unknown in libshop.so>
PUBLIC 1000 0 hidden_by_the_function
PUBLIC 1100 0 shop::sized(int) [clone .cold]
PUBLIC m 1200 0 unsized
PUBLIC 1300 0 last
STACK CFI INIT 1100 20 .cfa: sp 0 + .ra: x30
STACK CFI 1104 .cfa: sp 16 +
STACK CFI INIT 1280 20 .cfa: sp 0 + .ra: x30
`

func TestRecords(t *testing.T) {
	for _, text := range []string{sample, "\xef\xbb\xbf" + strings.ReplaceAll(sample, "\n", "\r\n\r\n")} {
		ix := oracle.LoadBytes(t, []byte(text))
		for address, want := range map[symbolize.Address]string{
			0x1000: "shop::Cart::total [shop] /src/my cart.cc:10",
			0x1014: "shop::round<int> [shop] /src/price.h:20, shop::Price::net [shop] /src/price.h:21, shop::Cart::total [shop] /src/my cart.cc:11",
			0x1027: "shop::round<int> [shop] /src/price.h:20, shop::Price::net [shop] /src/price.h:21, shop::Cart::total [shop] /src/my cart.cc:12",
			0x1028: "shop::Price::net [shop] /src/price.h:20, shop::Cart::total [shop] /src/my cart.cc:12",
			0x1030: "shop::Cart::total [shop] :0",
			0x103f: "shop::Cart::total [shop] :0",
			0x1040: "",
			0x111f: "shop::sized [shop] :0",
			0x1120: "",
			0x1200: "unsized [] :0",
			0x127f: "unsized [] :0, inexact",
			0x1280: "",
			0x1301: "",
		} {
			var got []string
			location := oracle.Locate(t, ix, address)
			for _, f := range location.Frames {
				got = append(got, fmt.Sprintf("%s [%s] %s:%d", f.Name, f.Module, f.Span.File, f.Span.Line))
			}
			if location.Inexact {
				got = append(got, "inexact")
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("at %s: got %q, want %q", address, got, want)
			}
		}
	}
}

func TestAppleProgramsBeginAt4GiB(t *testing.T) {
	const module = "MODULE Mac arm64 67E9247C814E392BA027DBDE6748FCBF0 shop\nFUNC 3f00 10 0 total\n"
	for address, text := range map[symbolize.Address]string{0x3f00: module, 0x100003f00: module + "PUBLIC 0 0 _mh_execute_header\n"} {
		if got := crosstest.Outermost(t, oracle.LoadBytes(t, []byte(text)), address); got.Name != "total" {
			t.Errorf("at %s: got %+v", address, got)
		}
	}
}

func TestIdentity(t *testing.T) {
	for _, want := range []struct{ text, id, alias, arch string }{
		{sample, "f1c3bcc0279865fe3058404b2831d9e64135386c", "c0bcc3f19827fe653058404b2831d9e60", "aarch64"},
		{"MODULE Linux x86_64 C0BCC3F19827FE653058404B2831D9E60 a", "c0bcc3f19827fe653058404b2831d9e6", "c0bcc3f19827fe653058404b2831d9e60", "x86_64"},
		{"MODULE mac x86_64 67E9247C814E392BA027DBDE6748FCBF0 a b", "67e9247c814e392ba027dbde6748fcbf", "67e9247c814e392ba027dbde6748fcbf0", "x86_64"},
		{"MODULE windows x86 3249D99D0C4049318610F4E4FB0B69361a a.pdb\nINFO CODE_ID 5AB380779000 a.exe", "3249d99d0c4049318610f4e4fb0b69360000001a", "5ab380779000", "x86"},
	} {
		if got := crosstest.Identify(t, []byte(want.text)); string(got.BuildID) != want.id || !slices.Contains(got.Aliases, want.alias) || got.Arch != want.arch {
			t.Errorf("got %+v, want %s, also known as %s, for %s", got, want.id, want.alias, want.arch)
		}
	}
}

func TestRefusals(t *testing.T) {
	crosstest.Refused(t, []byte("MODULE Linux x86 12345 shop\n"), symbolize.ErrDamaged, "module ID")
	for text, want := range map[string]string{
		sample[:strings.Index(sample, " 20 7")]: "line 12 is cut off",
		sample + sample:                         "line 22 begins a second module",
	} {
		if _, err := formats.LoadBytes([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	crosstest.SurvivesDamage(t, []byte(sample))
}

func FuzzBreakpad(f *testing.F) { crosstest.Fuzz(f, []byte(sample)) }
