package uploader_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/internal/uploader"
	"github.com/wherefrom/wherefrom/symbolize"
)

func find(t *testing.T, dir string, names ...string) []*pairing.File {
	t.Helper()
	finder := uploader.Finder{
		Walker:  unpack.Walker{Limits: unpack.Limits{MaxMembers: 100, MaxNesting: 8}, MaxInflated: 1 << 30, TempDir: t.TempDir()},
		Exclude: []string{"test*"},
		Skipped: func(path string, why error) { t.Logf("skipped %s: %v", path, why) },
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	files, err := finder.Find(t.Context(), paths, "")
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// wantBuilds compares the paths of each build's files. A file that failed is "!path".
func wantBuilds(t *testing.T, dir string, files []*pairing.File, want ...string) {
	t.Helper()
	byID := map[symbolize.BuildID][]string{}
	var got []string
	for _, file := range files {
		path := strings.TrimPrefix(file.Path, filepath.ToSlash(dir)+"/")
		if file.Err != nil {
			got = append(got, "!"+path)
			continue
		}
		for _, identity := range file.Identities {
			byID[identity.BuildID] = append(byID[identity.BuildID], path)
		}
	}
	for _, paths := range byID {
		got = append(got, strings.Join(paths, " "))
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestFindsByContent(t *testing.T) {
	shop := testkit.Sample(t, "shop")
	dir := testkit.Folder(t, slices.Concat(
		testkit.Samples(t, "bin/", "shop.stripped"),
		testkit.Samples(t, ".git/", "shop.clash"),
		testkit.Samples(t, "testdata/", "shop.clash"),
		[]testkit.Entry{
			{Name: "copy.txt", Content: testkit.Sample(t, "shop.stripped")},
			{Name: "notes", Content: []byte("text")},
			{Name: "perf-1.map", Content: []byte("1000 10 f\n")},
			{Name: "half", Content: shop[:len(shop)/2]},
			{Name: "cut.deb", Content: testkit.Deb(testkit.Samples(t, "", "shop.noid", "shop")...)[:4000]},
			{Name: "p.zip", Content: testkit.Zip(
				testkit.Entry{Name: "d.deb", Content: testkit.Deb(testkit.Samples(t, "x/", "shop.debug", "shop.dwp")...)},
				testkit.Entry{Name: "tests/a", Content: shop},
				testkit.Entry{Name: "s.gz", Content: testkit.Gzip(testkit.Sample(t, "shop.split"))},
			)},
		})...)
	_ = os.Symlink(filepath.Join(testkit.Folder(t, testkit.Samples(t, "", "shop.noid")...), "shop.noid"), filepath.Join(dir, "link"))
	wantBuilds(t, dir, find(t, dir, "."), "!cut.deb", "!half", "bin/shop.stripped p.zip/d.deb/x/shop.debug", "p.zip/d.deb/x/shop.dwp p.zip/s")
	wantBuilds(t, dir, find(t, dir, "notes", "absent", "perf-1.map"), "!absent", "!notes", "perf-1.map")
}

// compile runs a script in a folder that has a.c and b.c, which make a program, and data.c.
func compile(t *testing.T, script string) string {
	dir := testkit.Folder(t,
		testkit.Entry{Name: "a.c", Content: []byte("struct s { int a, b, c; } s; int f(struct s *); int main(void) { return f(&s); }")},
		testkit.Entry{Name: "b.c", Content: []byte("struct s { int a, b, c; }; int f(struct s *s) { return s->a + RATE; }")},
		testkit.Entry{Name: "data.c", Content: []byte("int table[] = {1, 2};")})
	testkit.Run(t, dir, testkit.Program(t, "sh"), "-ec", script)
	return dir
}

func TestPairsSplitDWARFByID(t *testing.T) {
	dwp := testkit.LLVM(t, "llvm-dwp")
	for _, compiler := range []string{"gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -gdwarf-4", "clang-22 -gdwarf-5 -gz"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			testkit.Program(t, strings.Fields(compiler)[0])
			dir := compile(t, `cc() { `+compiler+` -gsplit-dwarf -DRATE=1 "$@"; }
				mkdir obj bin; for c in a b data; do cc -c $c.c -o obj/$c.o; done
				cc -shared -fPIC obj/b.o -Wl,--build-id -o bin/lib.so; cc obj/a.o obj/b.o -Wl,--build-id -o bin/app`)
			wantBuilds(t, dir, find(t, dir, "."), "bin/app obj/a.dwo obj/b.dwo", "bin/lib.so obj/b.dwo")
			wantBuilds(t, dir, find(t, dir, "bin/app"), "bin/app obj/a.dwo obj/b.dwo")
			wantBuilds(t, dir, find(t, dir, "bin/lib.so", "obj/data.dwo"), "!obj/data.dwo", "bin/lib.so obj/b.dwo")
			testkit.Run(t, dir, dwp, "obj/a.dwo", "obj/b.dwo", "-o", "bin/app.dwp")
			wantBuilds(t, dir, find(t, dir, "."), "bin/app bin/app.dwp", "bin/lib.so obj/b.dwo")
			wantBuilds(t, dir, find(t, dir, "bin/app"), "bin/app bin/app.dwp")
		})
	}
}

func TestPairsDebugLinksAndDwzFiles(t *testing.T) {
	for _, program := range []string{"gcc", "objcopy", "dwz"} {
		testkit.Program(t, program)
	}
	dir := compile(t, `mkdir -p .debug shared old
		split() { objcopy --only-keep-debug $1 $2; objcopy -S --add-gnu-debuglink=$2 $1; }
		gcc -g -c data.c
		gcc -g -DRATE=1 a.c b.c -Wl,--build-id=none -o noid; split noid noid.sym
		gcc -g3 -DRATE=2 a.c b.c -Wl,--build-id=none -o old/noid; objcopy --only-keep-debug old/noid
		gcc -g -DRATE=3 a.c b.c -Wl,--build-id -o one; gcc -g -DRATE=4 a.c b.c -Wl,--build-id -o two
		dwz -m shared/common -M ../shared/common one two; split one .debug/one.sym
		cp two one.debug`)
	wantBuilds(t, dir, find(t, dir, "."), ".debug/one.sym one", "noid noid.sym", "old/noid", "one.debug", "shared/common")
	wantBuilds(t, dir, find(t, dir, "noid"), "noid noid.sym")
	wantBuilds(t, dir, find(t, dir, "one"), ".debug/one.sym one", "shared/common")
}
