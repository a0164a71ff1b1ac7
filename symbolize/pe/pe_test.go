package pe_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/crosstest"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

const base = crosstest.WindowsBase

func minGW(t testing.TB, arch string, flags ...string) crosstest.Build {
	b := crosstest.Compile(t, arch+"-w64-windows-gnu", flags...)
	b.LinkWindows("/debug:dwarf", "/lldmingw", "/safeseh:no")
	return b
}

func TestEveryInstruction(t *testing.T) {
	for arch, version := range map[string]string{"x86_64": "-gdwarf-5", "i686": "-gdwarf-4", "aarch64": "-gdwarf-4"} {
		t.Run(arch, func(t *testing.T) {
			b := minGW(t, arch, version)
			ix := b.Load("depot.exe")
			b.Compare(ix, crosstest.Comparison{Code: "depot.exe", Debug: "depot.exe", Ours: base})

			backlog := crosstest.Find(t, b.Run("llvm-nm", "depot.exe"), `(\w+) D _?backlog`) - base
			if got := crosstest.Outermost(t, ix, backlog+20); got.Name != "backlog" || got.Type != "depot::Parcel [3]" {
				t.Errorf("backlog is %+v", got)
			}
		})
	}
}

func TestCOFFSymbols(t *testing.T) {
	b := minGW(t, "i686", "-g0")
	address := crosstest.Find(t, b.Run("llvm-nm", "depot.exe"), `(\w+) t \w+surcharge`) - base
	if got := crosstest.Outermost(t, b.Load("depot.exe"), address+9); got.Name != "depot::(anonymous namespace)::surcharge" {
		t.Errorf("got %+v", got)
	}
}

func TestImageWithoutItsPDB(t *testing.T) {
	for _, arch := range []string{"x86_64", "aarch64"} {
		b := crosstest.Windows(t, arch)
		const toll = "?toll@Truck@road@depot@@UEBA_JAEBV?$Shelf@UParcel@depot@@$03@3@W4Speed@3@@Z"
		b.LinkWindows("/debug", "/export:"+toll)
		full, bare := b.Load("depot.pdb"), b.Load("depot.exe")
		for _, address := range b.Instructions("depot.exe") {
			got := oracle.Locate(t, bare, address-base)
			if want := crosstest.Outermost(t, full, address-base); want.Symbol == toll {
				if len(got.Frames) != 1 || got.Frames[0].Name != want.Name {
					t.Fatalf("%s: got %+v, want the export %s", arch, got, want.Name)
				}
			} else if got.Status != symbolize.StatusNoTables || got.Hint != "there are no source lines; upload the debug file depot.pdb" {
				t.Fatalf("%s: got %+v in %s, want no_tables and the PDB's name", arch, got, want.Name)
			}
		}

		headers := b.Run("llvm-readobj", "--file-headers", "depot.exe")
		stamp, size := crosstest.Find(t, headers, `TimeDateStamp: .*\((\w+)\)`), crosstest.Find(t, b.Run("llvm-objdump", "-p", "depot.exe"), `SizeOfImage\s+(\w+)`)
		key := fmt.Sprintf("%08x%x", uint64(stamp), uint64(size))
		if aliases := crosstest.Identify(t, b.Read("depot.exe")).Aliases; !slices.Contains(aliases, key) {
			t.Errorf("the aliases %q lack the symbol server's key %s", aliases, key)
		}
	}
}

func TestGo(t *testing.T) { crosstest.Go(t, "windows", "amd64").CheckGo(0x140000000) }

func TestRefusals(t *testing.T) {
	data := minGW(t, "x86_64").Read("depot.exe")
	crosstest.Refused(t, data[:len(data)/2], symbolize.ErrDamaged, "cut off")
	crosstest.SurvivesDamage(t, data)

	// A runtime header at the start of the code, whose flags say that there is only IL.
	le := binary.LittleEndian
	optional := data[le.Uint32(data[0x3c:])+24:]
	le.PutUint64(optional[112+14*8:], 72<<32|0x1000)
	data[le.Uint32(optional[240+20:])+16] = 1
	crosstest.Refused(t, data, symbolize.ErrUnsupported, ".NET assembly")
}

func FuzzPE(f *testing.F) {
	b := crosstest.Windows(f, "x86_64")
	b.LinkWindows("/debug", "/export:weigh")
	f.Add(b.Read("depot.exe"))
	crosstest.Fuzz(f, minGW(f, "x86_64", "-g0").Read("depot.exe"))
}
