package web_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"html"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

type file struct {
	name    string
	content []byte
}

func (u user) drop(files ...file) answer {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, f := range files {
		testkit.Must(testkit.Must(form.CreateFormFile("file", f.name)).Write(f.content))
	}
	_ = form.Close()
	return u.send(http.MethodPost, "/upload", &body, "Content-Type", form.FormDataContentType())
}

func (u user) ask(text string) answer {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_, _ = form.WriteField("q", text), form.Close()
	return u.send(http.MethodPost, "/search", &body, "Content-Type", form.FormDataContentType())
}

// follow goes where the first link does whose markup matches the pattern after its href.
func (u user) follow(from answer, pattern string) answer {
	u.t.Helper()
	found := regexp.MustCompile(`href="([^"]+)"` + pattern).FindStringSubmatch(from.body)
	if found == nil {
		u.t.Fatalf("%s has no link %s:\n%.6000s", from.Request.URL, pattern, from.body)
	}
	return u.get(html.UnescapeString(found[1]))
}

func TestTheBoxAndTheDropZone(t *testing.T) {
	t.Parallel()
	s := serve(t)
	u := signIn(t, s, s.Token)

	// The report comes first, and names no build.
	glibc := fmt.Sprintf("./shop[%#x]\n./shop[%#x]\n", testkit.ShopInlined+1, testkit.ShopReturn)
	u.drop(file{"crash.log", []byte(glibc)}, file{"shop", testkit.Sample(t, "shop")}).want(t, http.StatusOK, "Stack trace", "shop.c:24")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	testkit.Must(packer.Write(testkit.Sample(t, "shop.debug")))
	_ = packer.Close()
	u.drop(file{"shop.debug.gz", packed.Bytes()}).want(t, http.StatusOK, "<b>shop.debug</b>")
	u.drop(file{"notes.txt", []byte("hello")}).want(t, http.StatusUnprocessableEntity, "stack found")
	u.drop(file{"a.log", []byte(glibc)}, file{"b.log", []byte(glibc)}).want(t, http.StatusBadRequest, "b.log")

	for text, want := range map[string][2]string{
		" " + strings.ToUpper(testkit.ShopID) + "\r\n": {shopPage, "Code by module"},
		testkit.ShopID + " 40113A":                     {shopPage + "/addresses/0x40113a", "shop.c:11:24"},
		testkit.ShopID + " total":                      {shopPage + "/symbols", "shop.c:14"},
		"0x40113a":                                     {"/search", "shop.c:11:24"},
		"TOTAL":                                        {"/search", "shop.c:14"},
		"total const struct":                           {"/search", "shop.c:14"},
		testkit.ShopID[:8]:                             {"/search", "<b>shop</b>"},
		strings.Repeat("ab", 20):                       {"/search", "No build has this ID"},
		strings.ReplaceAll(shopCrash, "\n", "\r\n"):    {"/reports/", "shop.c:11:24"},
	} {
		got := u.ask(text)
		if got.want(t, http.StatusOK, want[1]); !strings.HasPrefix(got.Request.URL.Path, want[0]) {
			t.Errorf("%q led to %s, want %s", text, got.Request.URL, want[0])
		}
	}

	asking := u.ask(glibc)
	asking.want(t, http.StatusOK, "Which build was running?", "does not say which build")
	chosen := u.follow(asking, `><b>shop</b>`)
	chosen.want(t, http.StatusOK, "shop.c:24")
	u.follow(chosen, `>0x40118b<`).want(t, http.StatusOK, "shop.c:24", "return_address=true")

	u.get(shopPage+"/addresses/xyz").want(t, http.StatusBadRequest, "not an address")
	u.get(shopPage+"/addresses/0x1").want(t, http.StatusOK, "No function or variable")
	u.get("/builds/0123456789").want(t, http.StatusNotFound, "0123456789")
	u.get("/nowhere").want(t, http.StatusNotFound, "no page")
}

func TestSharedReportImproves(t *testing.T) {
	t.Parallel()
	testkit.EachBackend(t, func(t *testing.T, backend testkit.Backend) {
		s := testkit.Serve(t, backend)
		u := signIn(t, s, s.Token)
		pasted := u.ask(shopCrash)
		pasted.want(t, http.StatusOK, "never uploaded", `id="share"`)
		path := pasted.Request.URL.Path
		u.post(path+"/share", nil).want(t, http.StatusOK, `id="shared"`)

		uploadShop(t, s)
		u.get(path).want(t, http.StatusOK, "shop.c:11:24", "shop.c:17:16", "<mark>*</mark>")
		raw := u.get("/api/v1" + path + "?context=1")
		raw.want(t, http.StatusOK, `"first_line":10`, "item->price * item->count")
		if strings.Contains(raw.body, "hunter2") || strings.Contains(u.get("/api/v1"+path+"?format=text").body, "hunter2") {
			t.Error("the log around the crash was kept")
		}
		u.post(path+"/delete", nil).want(t, http.StatusOK)
		u.get(path).want(t, http.StatusNotFound)
	})
}

func TestSourcesStayInTheirRoot(t *testing.T) {
	t.Parallel()
	s := serve(t)
	outside := t.TempDir()
	root := filepath.Join(outside, "root")
	if err := os.Mkdir(root, 0o700); err != nil {
		t.Fatal(err)
	}
	secret := writeFile(t, outside, "secret.c", []byte("secret\n"))
	writeFile(t, root, "own.c", []byte("\ufeffone\r\ntwo\r\nthree\r\n"))
	writeFile(t, root, "unnamed.c", []byte("unnamed\n"))
	for name, target := range map[string]string{"out.c": secret, "up": "..", "alias.c": "own.c"} {
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Skip(err)
		}
	}
	var symbols bytes.Buffer
	for i, path := range []string{"own.c", "alias.c", "out.c", "up/secret.c", "../secret.c", secret} {
		fmt.Fprintf(&symbols, `{"address": %d, "name": "f", "span": {"file": %q, "line": 2}}`+"\n", i+1, path)
	}
	id := upload(t, s, writeFile(t, outside, "map.jsonl", symbols.Bytes()), root)

	u, api := signIn(t, s, s.Token), "/api/v1/builds/"+id
	u.get(api+"/sources").want(t, http.StatusOK, `"total":6,"uploaded":2`)
	if stored := testkit.Must(filepath.Glob(filepath.Join(s.DataDir, "objects", "sources", "*", "*"))); len(stored) != 1 {
		t.Errorf("got the objects %q, want own.c alone, and once", stored)
	}
	u.get(api+"/addresses/2?context=1").want(t, http.StatusOK, `"source":{"first_line":1,"lines":["one","two","three"]}`)
	u.get(api+"/addresses/1?context=0&format=text").want(t, http.StatusOK, ">     2 | two\n")
	u.get(api+"/addresses/1?context=51").want(t, http.StatusBadRequest, "0 to 50")
	u.send(http.MethodPost, api+"/resolve?context=0", strings.NewReader(`{"addresses": [1, 3]}`)).want(t, http.StatusOK, `"lines":["two"]`, "out.c")
	if plain := u.get(api + "/addresses/1"); strings.Contains(plain.body, "source") {
		t.Errorf("got source that was not asked for: %s", plain.body)
	}
}

// manySymbols is a provenance map in which each address has its own function, module and file.
func manySymbols(n int) []byte {
	var symbols bytes.Buffer
	for i := range n {
		fmt.Fprintf(&symbols, `{"address": %d, "size": 1, "name": "f%d", "module": "M%[2]d", "span": {"file": "m%[2]d.c", "line": 1}}`+"\n", i+1, i)
	}
	return symbols.Bytes()
}

func stacksOf(build symbolize.BuildID, stacks ...stack.Stack) []byte {
	return testkit.Must(json.Marshal(stack.Request{Images: []stack.Image{{BuildID: string(build)}}, Stacks: stacks}))
}

func TestPagesDoNotGrowWithTheirInput(t *testing.T) {
	t.Parallel()
	s := serve(t)
	u := signIn(t, s, s.Token)
	pagesFor := func(n int) []string {
		id := s.MustUpload("map.jsonl", manySymbols(n)).ID
		var deep stack.Stack
		var threads, profile, heap []stack.Stack
		for i := range n {
			one := symbolize.AddressList{symbolize.Address(i + 1)}
			deep.Addresses = append(deep.Addresses, one[0])
			threads = append(threads, stack.Stack{Addresses: one})
			profile = append(profile, stack.Stack{Addresses: one, Weight: 1, Unit: "samples"})
			heap = append(heap, stack.Stack{Addresses: one, Weight: 8, Unit: "bytes", Series: []stack.Sample{{Seconds: float64(i), Bytes: 8}}})
		}
		build := "/builds/" + string(id)
		return []string{
			build, build + "/symbols", build + "/modules", build + "/files", build + "/addresses/9",
			share(t, s.Client, stacksOf(id, deep)), share(t, s.Client, stacksOf(id, threads...)),
			share(t, s.Client, stacksOf(id, profile...)), share(t, s.Client, stacksOf(id, heap...)),
		}
	}
	small, large := pagesFor(1000), pagesFor(10000)
	for i := range small {
		before, after := u.get(small[i]), u.get(large[i])
		if after.want(t, http.StatusOK); len(after.body) > len(before.body)*5/4 {
			t.Errorf("page %d, %s: ten times the input took it from %d to %d bytes", i, large[i], len(before.body), len(after.body))
		}
	}
	u.follow(u.get(large[1]), `>Next<`).want(t, http.StatusOK, "51–100 of 10,000", "<b>f50</b>")
}
