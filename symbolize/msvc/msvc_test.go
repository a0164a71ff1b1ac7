package msvc

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
)

var examples = map[string]Declaration{
	"?push@?$Ring@H$03@net@@QEAAXAEBH@Z": {"net::Ring<int, 4>::push", "void (net::Ring<int, 4> * const, const int &)"},
	"??1Cart@shop@@UEAA@XZ":              {"shop::Cart::~Cart", "void (shop::Cart * const)"},
	"??BCart@shop@@QEBAPEBUItem@1@XZ":    {"shop::Cart::operator const shop::Item *", "const shop::Item *(const shop::Cart * const)"},
	"?pick@shop@@YAP6AHD@ZP6AXX_E@Z":     {"shop::pick", "int (*(void (*)(void)))(char)"},
	"?labels@shop@@3PEBQEBDEB":           {"shop::labels", "const char * const *"},
	"?field@shop@@3PEQItem@1@HEQ21@":     {"shop::field", "int shop::Item::*"},
	"?f@?A0x1f2e3d4c@@YAXAEAY112H@Z":     {"`anonymous namespace'::f", "void (int (&)[2][3])"},
	"?calls@?1??counter@shop@@YAHXZ@4HA": {"shop::counter::calls", "int"},
	"??_7Cart@shop@@6BOther@1@@":         {"shop::Cart::`vftable'", ""},
	"??_C@_09KJAFOPBD@a?5literal?$AA@":   {"`string'", ""},
	"??__E?count@Cart@shop@@2HA@@YAXXZ":  {"`dynamic initializer for 'shop::Cart::count''", ""},
}

func TestUndecorate(t *testing.T) {
	for symbol, want := range examples {
		if got, ok := Undecorate(symbol); !ok || got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
	deep := "?f@@YAX" + strings.Repeat("PEA", 1000) + "H@Z"
	for _, symbol := range []string{"main", "?", "?f@@YAX", "?f@@YAX5@Z", "??@a6a285da2eea70dba6b578022be61d81@", deep} {
		if got, ok := Undecorate(symbol); ok {
			t.Errorf("%.40s: got %q, want a failure", symbol, got)
		}
	}
}

func TestUndecorateC(t *testing.T) {
	for symbol, want := range map[string]string{"_f": "f", "__f": "_f", "_f@8": "f", "@f@12": "f", "f@@16": "f", "_f2": "f2", "__imp__f@4": "__imp__f"} {
		if got := UndecorateC(symbol, true); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
	if got := UndecorateC("_f", false); got != "_f" {
		t.Errorf("got %q outside x86", got)
	}
}

// llvm-undname spells a whole declaration, and in another style, so both sides are cut down to their words.
func TestAgainstUndname(t *testing.T) {
	source, err := filepath.Abs("testdata/names.cc")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	var symbols []string
	for _, arch := range []string{"x86_64", "i686"} {
		testkit.Run(t, dir, testkit.LLVM(t, "clang"), "--target="+arch+"-pc-windows-msvc", "-std=c++20", "-w", "-c", source, "-o", "names.o")
		symbols = append(symbols, regexp.MustCompile(`(?m)^\?.*`).FindAllString(testkit.Run(t, dir, testkit.LLVM(t, "llvm-nm"), "-j", "names.o"), -1)...)
	}
	if more := os.Getenv("MORE"); more != "" {
		symbols = strings.Fields(string(testkit.ReadFixture(t, more)))
	}
	noise := regexp.MustCompile(`\b(class|struct|union|enum|const|volatile|void|unsigned|__int64|long)\b`)
	words := func(text string) []string {
		return regexp.MustCompile(`[A-Za-z_]\w*|-?\d+`).FindAllString(noise.ReplaceAllString(text, ""), -1)
	}
	theirs := strings.Split(testkit.Run(t, dir, testkit.LLVM(t, "llvm-undname"), symbols...), "\n")
	for i, symbol := range symbols {
		got, ok := Undecorate(symbol)
		if want := theirs[3*i+1]; !ok || got.Name != "`string'" && !isSubsequence(words(got.Name), words(want)) {
			t.Errorf("%s:\n got %q\nwant %s", symbol, got, want)
		} else if got.Type != "" && !isSubsequence(words(got.Type[strings.LastIndex(got.Type, "* const, ")+1:]), append(words(want), words(want)...)) && !strings.Contains(got.Type, "* const)") {
			t.Errorf("%s:\n got type %q\nwant %s", symbol, got.Type, want)
		}
	}
	if len(symbols) < 100 {
		t.Errorf("only %d symbols were compared", len(symbols))
	}
}

func isSubsequence(part, whole []string) bool {
	for _, word := range whole {
		if len(part) > 0 && part[0] == word {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func FuzzUndecorate(f *testing.F) {
	for symbol := range examples {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		if got, _ := Undecorate(symbol); len(got.Name)+len(got.Type) > 16*maxText {
			t.Errorf("%d bytes became %d", len(symbol), len(got.Name)+len(got.Type))
		}
	})
}
