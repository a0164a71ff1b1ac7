// Package crosstest builds one C++ program for other systems, and compares an index of it with llvm-symbolizer.
package crosstest

import (
	"embed"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

//go:embed testdata/*.cc testdata/*.h
var sources embed.FS

// A Build is a folder in which the program is built. Its entry point is called start.
type Build struct {
	t   testing.TB
	dir string
}

// Compile makes main.o and road.o for a target, with debug information.
func Compile(t testing.TB, target string, flags ...string) Build {
	t.Helper()
	b := Build{t, t.TempDir()}
	files, err := fs.Sub(sources, "testdata")
	if err == nil {
		err = os.CopyFS(b.dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	common := []string{"--target=" + target, "-c", "-g", "-O2", "-fno-rtti", "-fno-exceptions", "-fno-stack-protector", "-fno-builtin", "main.cc", "road.cc"}
	b.Run("clang", append(common, flags...)...)
	return b
}

// Run runs one of LLVM's programs in the folder.
func (b Build) Run(program string, args ...string) string {
	b.t.Helper()
	return testkit.Run(b.t, b.dir, testkit.LLVM(b.t, program), args...)
}

// Path is that of a file in the folder.
func (b Build) Path(name string) string { return filepath.Join(b.dir, name) }

// Read gives a file of the folder.
func (b Build) Read(name string) []byte { return testkit.ReadFixture(b.t, b.Path(name)) }

// Load indexes files of the folder as one build.
func (b Build) Load(names ...string) *index.Index {
	b.t.Helper()
	var contents [][]byte
	for _, name := range names {
		contents = append(contents, b.Read(name))
	}
	return oracle.LoadBytes(b.t, contents...)
}

// Identify gives the identity of a file that holds one build.
func Identify(t testing.TB, content []byte) symbolize.Identity {
	t.Helper()
	identities, err := formats.Identify(content)
	if err != nil || len(identities) != 1 {
		t.Fatalf("got %d builds and error %v, want one build", len(identities), err)
	}
	return identities[0]
}

// Find gives the hex number that a pattern's first group matches in a tool's output.
func Find(t testing.TB, output, pattern string) symbolize.Address {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, output)
	}
	return parse(t, match[1])
}

func parse(t testing.TB, text string) symbolize.Address {
	t.Helper()
	address, err := symbolize.ParseAddress(text)
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// Instructions lists the address of each instruction in a file.
func (b Build) Instructions(name string) (addresses []symbolize.Address) {
	b.t.Helper()
	listing := b.Run("llvm-objdump", "-d", "--no-show-raw-insn", name)
	for _, match := range regexp.MustCompile(`(?m)^ *([0-9a-f]+):\s`).FindAllStringSubmatch(listing, -1) {
		addresses = append(addresses, parse(b.t, match[1]))
	}
	return addresses
}

// A Comparison says how to ask llvm-symbolizer about a build.
type Comparison struct {
	// Code is the file whose instructions are compared, and Debug the one that llvm-symbolizer reads.
	Code, Debug string
	// Ours and Theirs are subtracted from an instruction's address before each side is asked.
	Ours, Theirs symbolize.Address
	NoColumns    bool
}

var brackets = regexp.MustCompile(`<[^<>]*>`)

type answer struct {
	Symbol []struct {
		FunctionName, FileName string
		Line, Column           uint32
	}
}

type place struct {
	Name, File   string
	Line, Column uint32
}

// Compare checks the whole inline chain of every instruction, and that padding belongs to no function.
func (b Build) Compare(ix *index.Index, c Comparison) {
	b.t.Helper()
	addresses := b.Instructions(c.Code)
	if deepest := b.compareAt(ix, c, addresses); len(addresses) < 150 || deepest < 3 {
		b.t.Errorf("there are %d instructions and the deepest chain has %d frames; want more to compare", len(addresses), deepest)
	}
}

func (b Build) compareAt(ix *index.Index, c Comparison, addresses []symbolize.Address) (deepest int) {
	b.t.Helper()
	args := []string{"--obj=" + c.Debug, "--output-style=JSON", "--functions=short"}
	for _, address := range addresses {
		args = append(args, (address - c.Theirs).String())
	}
	var answers []answer
	if err := json.Unmarshal([]byte(b.Run("llvm-symbolizer", args...)), &answers); err != nil {
		b.t.Fatal(err)
	}
	wrong := 0
	for i, address := range addresses {
		var got, want []place
		for _, f := range oracle.Locate(b.t, ix, address-c.Ours).Frames {
			got = append(got, c.place(f.Name, f.Span.File, f.Span.Line, f.Span.Column))
		}
		for _, f := range answers[i].Symbol {
			if f.FunctionName != "" {
				want = append(want, c.place(f.FunctionName, f.FileName, f.Line, f.Column))
			}
		}
		if deepest = max(deepest, len(want)); !slices.Equal(got, want) {
			if wrong++; wrong <= 10 {
				b.t.Errorf("at %s:\n got %v\nwant %v", address-c.Ours, got, want)
			}
		}
	}
	return deepest
}

// place keeps of a name what every format has: its last part, with no template arguments.
func (c Comparison) place(name, file string, line, column uint32) place {
	for brackets.MatchString(name) {
		name = brackets.ReplaceAllString(name, "")
	}
	p := place{Name: name[strings.LastIndexByte(name, ':')+1:]}
	if line != 0 {
		p.File, p.Line = filepath.Clean(file), line
	}
	if line != 0 && !c.NoColumns {
		p.Column = column
	}
	return p
}
