package unpack_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/symbolize"
)

type entry = testkit.Entry

func file(name string, content []byte) entry { return entry{Name: name, Content: content} }

func newWalker(t testing.TB) *unpack.Walker {
	return &unpack.Walker{Limits: unpack.Limits{MaxMembers: 100, MaxNesting: 8}, MaxInflated: 1 << 20, TempDir: t.TempDir()}
}

// members returns the content of each member by its path.
func members(w *unpack.Walker, input io.Reader) (map[string]string, error) {
	found := map[string]string{}
	return found, w.Walk("p", input, func(m unpack.Member) error {
		whole := bytes.Clone(m.Whole)
		content, err := io.ReadAll(m.Content)
		found[m.Path] = string(content)
		if whole != nil && !bytes.Equal(whole, content) || model.CheckText("", m.Name) != nil || m.Name == "" {
			panic("a member has a wrong Whole or Name: " + m.Path)
		}
		return err
	})
}

// noise does not compress, and is larger than the walker's buffers.
func noise() []byte {
	content := make([]byte, 100_001)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestPackagesOfRealTools(t *testing.T) {
	const rpm = `rpmbuild --quiet -bb --define "_topdir $PWD/rpm" --define "_tmppath $PWD" --dbpath "$PWD/db" --define "_rpmdir $PWD" --define "_rpmfilename p" --define "root $PWD/root" --define "_binary_payload `
	const spec = "Name: p\nVersion: 1\nRelease: 1\nSummary: p\nLicense: none\nAutoReqProv: no\n%define __os_install_post %{nil}\n" +
		"%description\n%install\ncp -a %{root}/usr %{buildroot}\n%files\n/usr\n"
	for _, c := range []struct{ needs, command string }{
		{"tar", "tar -C root -cf p usr"},
		{"tar gzip", "tar -C root --format=pax -czf p ./usr"},
		{"tar xz", "tar -C root -c usr | xz --x86 --lzma2 --block-size=30000 >p"},
		{"tar zstd", "tar -C root -c usr | zstd -q >p"},
		{"tar bzip2", "tar -C root -c usr | bzip2 >p"},
		{"zip", "cd root; zip -qry ../p.zip usr; mv ../p.zip ../p"},
		{"dpkg-deb", "dpkg-deb -Zxz -b root p"},
		{"dpkg-deb", "dpkg-deb -Zzstd -b root p"},
		{"dpkg-deb", "dpkg-deb -Znone -b root p"},
		{"rpmbuild", rpm + `w6.gzdio" spec`},
		{"rpmbuild", rpm + `w2.xzdio" spec`},
		{"rpmbuild", rpm + `w3.zstdio" spec`},
	} {
		t.Run(c.needs, func(t *testing.T) {
			t.Parallel()
			for program := range strings.FieldsSeq(c.needs) {
				testkit.Program(t, program)
			}
			dir := testkit.Folder(t, file("root/usr/bin/a b", noise()), file("root/usr/c", []byte("odd")), file("root/usr/empty", nil), file("spec", []byte(spec)),
				file("root/DEBIAN/control", []byte("Package: pp\nVersion: 1\nArchitecture: all\nMaintainer: wherefrom\nDescription: p\n")))
			testkit.Run(t, dir, testkit.Program(t, "sh"), "-ec", "ln -s c root/usr/link; chmod -R 755 root; "+c.command)
			input, err := os.Open(filepath.Join(dir, "p"))
			if err != nil {
				t.Fatal(err)
			}
			defer input.Close()
			got, err := members(newWalker(t), input)
			if diff := cmp.Diff(map[string]string{"p/usr/bin/a b": string(noise()), "p/usr/c": "odd"}, got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%.1000s", c.command, err, diff)
			}
			whole := testkit.ReadFixture(t, input.Name())
			if _, err := members(newWalker(t), bytes.NewReader(whole[:len(whole)*3/4])); !errors.Is(err, symbolize.ErrDamaged) {
				t.Errorf("%s, cut off: got %v", c.command, err)
			}
		})
	}
}

func TestNamesAreOnlyNames(t *testing.T) {
	w := newWalker(t)
	var entries []entry
	for _, name := range []string{"../../up", "/etc/absolute", `C:\windows\style`, "line\nbreak", "..", strings.Repeat("é", 2000)} {
		entries = append(entries, file(name, []byte("x")))
	}
	var names []string
	err := w.Walk("p.zip", bytes.NewReader(testkit.Zip(entries...)), func(m unpack.Member) error {
		names = append(names, m.Name)
		return nil
	})
	if diff := cmp.Diff([]string{"up", "absolute", "style", "line\ufffdbreak", "unnamed", strings.Repeat("é", 127)}, names); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if left, _ := os.ReadDir(w.TempDir); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}

func TestSingleFiles(t *testing.T) {
	library := []byte("!<arch>\nshop.o/")
	for name, c := range map[string]struct {
		content []byte
		want    unpack.Member
	}{
		"libshop.a":    {library, unpack.Member{Path: "libshop.a", Name: "libshop.a", Verbatim: true}},
		"libshop.a.gz": {testkit.Gzip(library), unpack.Member{Path: "libshop.a", Name: "libshop.a"}},
	} {
		var got unpack.Member
		err := newWalker(t).Walk(name, bytes.NewReader(c.content), func(m unpack.Member) error {
			got, got.Content = m, nil
			return nil
		})
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	nested := []byte("x")
	for range 9 {
		nested = testkit.Gzip(nested)
	}
	many := slices.Repeat([]entry{file("a", nil)}, 101)
	half := file("half", make([]byte, 600<<10))
	wrongSum := testkit.Gzip(append(testkit.Tar(file("a", []byte("x"))), make([]byte, 200<<10)...))
	wrongSum[len(wrongSum)-5]++
	for name, c := range map[string]struct {
		content  []byte
		category error
		word     string
	}{
		"nesting":        {nested, symbolize.ErrTooLarge, "WHEREFROM_MAX_NESTING"},
		"tar members":    {testkit.Tar(many...), symbolize.ErrTooLarge, "WHEREFROM_MAX_MEMBERS"},
		"zip members":    {testkit.Zip(many...), symbolize.ErrTooLarge, "WHEREFROM_MAX_MEMBERS"},
		"members inside": {testkit.Zip(file("a", testkit.Tar(many[:60]...)), file("b", testkit.Tar(many[:60]...))), symbolize.ErrTooLarge, "WHEREFROM_MAX_MEMBERS"},
		"one stream":     {testkit.Gzip(make([]byte, 1<<20+1)), symbolize.ErrTooLarge, "WHEREFROM_MAX_INFLATED"},
		"a sum":          {testkit.Zip(half, half), symbolize.ErrTooLarge, "WHEREFROM_MAX_INFLATED"},
		"a promise":      {testkit.Tar(half, half)[:601<<10], symbolize.ErrTooLarge, "WHEREFROM_MAX_INFLATED"},
		"checksum":       {wrongSum, symbolize.ErrDamaged, "checksum"},
		"damage inside":  {testkit.Tar(file("inner.gz", testkit.Gzip(noise())[:999])), symbolize.ErrDamaged, "p/inner is cut off"},
	} {
		_, err := members(newWalker(t), bytes.NewReader(c.content))
		if !errors.Is(err, c.category) || !strings.Contains(err.Error(), c.word) {
			t.Errorf("%s: got %v, want %v with %q", name, err, c.category, c.word)
		}
	}
}

func TestTheInputsErrorComesBackAsItIs(t *testing.T) {
	broken := errors.New("hung up")
	for _, content := range [][]byte{noise(), testkit.Deb(file("a", noise())), testkit.Zip(file("a", noise()))} {
		if _, err := members(newWalker(t), io.MultiReader(bytes.NewReader(content[:90_000]), iotest.ErrReader(broken))); !errors.Is(err, broken) || errors.Is(err, model.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}

// Whatever the nesting, a package gives its files, and a part of it gives them all or an error.
func TestAnyNestingWholeOrCut(t *testing.T) {
	w := newWalker(t)
	w.MaxNesting = 20
	rapid.Check(t, func(t *rapid.T) {
		want := []string{"first" + rapid.String().Draw(t, "text")}
		content := []byte(want[0])
		for _, pack := range rapid.SliceOfN(rapid.SampledFrom([]func(...entry) []byte{testkit.Tar, testkit.Zip, testkit.Deb}), 1, 3).Draw(t, "layers") {
			want = append(want, "then"+strings.Repeat(".", len(want)))
			if content = pack(file("a", content), file("b", []byte(want[len(want)-1]))); rapid.Bool().Draw(t, "gzip") {
				content = testkit.Gzip(content)
			}
		}
		const magic = 265
		cut := rapid.IntRange(min(magic, len(content)), len(content)).Draw(t, "cut")
		for _, size := range []int{len(content), cut} {
			found, err := members(w, iotest.DataErrReader(bytes.NewReader(content[:size])))
			var got []string
			for _, text := range found {
				got = append(got, text)
			}
			if slices.Sort(got); !slices.Equal(got, want) && (err == nil || size == len(content)) {
				t.Fatalf("%d of %d bytes: got %q, %v; want %q", size, len(content), got, err, want)
			}
		}
	})
}

func FuzzWalk(f *testing.F) {
	a := file("a", []byte("text"))
	header := "\x8e\xad\xe8\x01" + strings.Repeat("\x00", 12)
	cpio := "070701" + strings.Repeat("0", 48) + "00000001" + strings.Repeat("0", 32) + "0000000200000000a\x00x"
	for _, seed := range [][]byte{
		testkit.Tar(a), testkit.Zip(a), testkit.Deb(a), testkit.Gzip(testkit.Tar(a)),
		[]byte("\xed\xab\xee\xdb" + strings.Repeat("\x00", 92) + header + header + cpio),
		bytes.Replace(testkit.Deb(a), []byte("100644"), []byte("0     "), 1),
	} {
		f.Add(seed)
	}
	w := newWalker(f)
	f.Fuzz(func(t *testing.T, content []byte) {
		_, err := members(w, bytes.NewReader(content))
		if err != nil && !slices.ContainsFunc([]error{symbolize.ErrDamaged, symbolize.ErrTooLarge, symbolize.ErrUnsupported}, func(category error) bool { return errors.Is(err, category) }) {
			t.Errorf("the error has no category: %v", err)
		}
	})
}
