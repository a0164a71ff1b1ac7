package sourcepath

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMatch(t *testing.T) {
	const headers = " /usr/include/string.h /usr/include/stdio.h /usr/include/stdlib.h"
	// A named path is followed by =FILE where it must match.
	for _, c := range []struct{ name, named, offered string }{
		{"built in the root", "/home/app/a.c=a.c /home/app/lib/b.c=lib/b.c /home/app/gen.c" + headers, "a.c lib/b.c string.h .env"},
		{"built elsewhere", "/ci/x/a.c=a.c /ci/x/lib/b.c=lib/b.c /ci/x/out/gen.c" + headers, "a.c lib/b.c string.h"},
		{"one file elsewhere", "/src/shop.c=app/shop.c" + headers, "app/shop.c compat/string.h"},
		{"only a header's namesake", "/src/shop.c" + headers, "string.h"},
		{"on Windows", `C:\ci\src\a.cpp=src/a.cpp C:\ci\src\a.h=src/a.h`, "src/a.cpp src/a.h"},
		{"from a build folder", "../src/a.c=src/a.c ../src/b.c=src/b.c", "src/a.c src/b.c"},
		{"Haskell by two tables", "./Shop/Cart.hs=Shop/Cart.hs /ci/Shop/Cart.hs=Shop/Cart.hs libraries/base/GHC/Base.hs", "Shop/Cart.hs"},
		{"Haskell packages", "src/A.hs=a/src/A.hs src/A2.hs=a/src/A2.hs lib/B.hs=b/lib/B.hs lib/B2.hs=b/lib/B2.hs", "a/src/A.hs a/src/A2.hs b/lib/B.hs b/lib/B2.hs"},
		{"OCaml's own list.ml", "shop.ml=shop.ml list.ml stdlib.ml", "shop.ml unused/list.ml"},
		{"Go with -trimpath", "x.org/app/main.go=main.go x.org/app/log/log.go=log/log.go log/log.go fmt/print.go", "main.go log/log.go"},
		{"crates", "/ci/src/main.rs=src/main.rs /ci/src/lib.rs=src/lib.rs /cargo/log/src/lib.rs", "src/main.rs src/lib.rs"},
		{"two paths fit a file", "/a/src/lib.rs /b/src/lib.rs", "src/lib.rs"},
		{"two files fit a path", "/ci/main.c", "old/main.c new/main.c"},
		{"the root beats more files", "/home/app/a.c=a.c /copy/a.c /copy/b.c", "a.c b.c"},
		{"a path out of the root", "/home/app/../secret", "a.c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var named []string
			want := map[string]string{}
			for _, field := range strings.Fields(c.named) {
				name, file, matches := strings.Cut(field, "=")
				if named = append(named, Clean(name)); matches {
					want[Clean(name)] = file
				}
			}
			if diff := cmp.Diff(want, Match(named, "/home/app", strings.Fields(c.offered))); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}
