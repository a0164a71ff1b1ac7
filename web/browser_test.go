package web_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// The parts share one server and one browser, which take longer to start than the parts to run.
func TestInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, serve(t))
	for _, part := range []struct {
		name string
		run  func(*browser)
	}{
		{"from an empty server to a shared crash", fromEmptyToShared},
		{"markup stays text", markupStaysText},
		{"kinds of report", kindsOfReport},
		{"without JavaScript", withoutJavaScript},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(&browser{t, b.ctx, b.server, b.axe}) })
	}
}

func fromEmptyToShared(b *browser) {
	b.open("/")
	b.audit()
	b.signIn(b.server.Token)
	b.see("main", "No builds yet")
	b.audit()

	b.eval(`const bar = document.querySelector(".progress");
		new MutationObserver(() => { if (!bar.hidden) sessionStorage.progress = bar.textContent }).observe(bar, {childList: true, subtree: true}); ""`)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{writeFile(b.t, b.t.TempDir(), "shop", testkit.Sample(b.t, "shop"))}))
	b.see(".note", "No sources were uploaded")
	if got := b.eval(`sessionStorage.progress ?? ""`); !strings.HasPrefix(got, "Reading") {
		b.t.Errorf("the progress bar ended at %q", got)
	}
	b.see(".treemap", "shop.c")
	b.audit()
	uploadShop(b.t, b.server)

	// By keyboard alone, and with no Enter before the results.
	testkit.Must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}))
	b.do(chromedp.KeyEvent("tota"))
	b.see("#view h1", "1 symbol")
	if got := b.eval("location.pathname + location.search"); got != shopPage+"/symbols?q=tota" {
		b.t.Errorf("the search is at %s", got)
	}
	b.audit()
	b.do(chromedp.KeyEvent(kb.ArrowDown + kb.Enter))
	b.see(".frame .source", "int total(")

	b.open(shopPage + "/addresses/0x40113a")
	if got := b.eval(`[...document.querySelectorAll(".frame h2, .frame mark")].map(e => e.textContent).join(" ")`); got != "cost * total cost" {
		b.t.Errorf("got the frames and their marks %q", got)
	}
	b.see(".symbols [aria-current]", "total")
	b.see(".command", b.server.URL+"/api/v1"+shopPage+"/addresses/0x40113a")
	b.audit()
	b.click(".record a")
	b.see(".line:target", "item->price * item->count")
	b.audit()

	b.open("/")
	b.write("[data-live] [name=project]", "other")
	b.see("#view", "No build matches")
	b.click("#q")
	testkit.Must(chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: shopCrash}))
	b.click(".ask button")
	b.see("details[open] .hit", "item->price * item->count")
	b.see(".call:has(.inlined)", "cost")
	b.click("#share")
	b.see("#shared", "")
	b.audit()
	link := b.eval(`document.querySelector("[data-copy]").dataset.copy`)

	b.open("/tokens")
	b.write("#name", "on call\r")
	b.see("#created", "on call")
	b.audit()
	token := b.eval(`document.querySelector("#created code").textContent`)
	b.click(".site nav button")
	b.see("h1", "Sign in")
	b.do(chromedp.Navigate(link))
	b.signIn(token)
	b.see("details[open] .hit", "item->price * item->count")

	b.click(".site nav button")
	b.signIn(b.server.Token)
	b.open("/tokens")
	b.click(".confirm summary")
	b.click(".confirm button")
	b.see("main", "There are no tokens")
}

func markupStaysText(b *browser) {
	const markup = `"'><img src=x onerror=console.error(1)><script>console.error(2)</script>{{.}}&amp;`
	const fileName = `<img src=x onerror=console.error(3)>&#.c`
	dir := b.t.TempDir()
	writeFile(b.t, dir, fileName, []byte("</pre></code>\n"+markup+"\n"))
	frame := symbolize.Frame{
		Name: markup, Symbol: markup, Module: markup, Type: markup, Kind: markup,
		Span: symbolize.Span{File: fileName, Line: 2, Column: 4, EndLine: 2, EndColumn: 7},
	}
	entry := testkit.Must(json.Marshal(struct {
		symbolize.Frame
		Address int `json:"address"`
		Size    int `json:"size"`
	}{frame, 16, 16}))
	id := upload(b.t, b.server, writeFile(b.t, dir, "<i>map", append(entry, '\n')), dir)
	reportOf := func(s stack.Stack) string {
		s.Title, s.Addresses = markup, symbolize.AddressList{16}
		return share(b.t, b.server.Client, stacksOf(symbolize.BuildID(id), s))
	}
	build := "/builds/" + id
	for _, page := range [][2]string{
		{"/", "<i>map"},
		{"/search?q=" + url.QueryEscape(markup), markup},
		{build, "<i>map"},
		{build + "/symbols?module=" + url.QueryEscape(markup), markup},
		{build + "/modules", markup},
		{build + "/files", fileName},
		{build + "/source?path=" + url.QueryEscape(fileName), "</pre></code>\n" + markup},
		{reportOf(stack.Stack{}), markup},
		{reportOf(stack.Stack{Weight: 1, Unit: markup}), markup},
		{reportOf(stack.Stack{Weight: 1, Series: []stack.Sample{{Bytes: 1}}}), markup},
		{build + "/addresses/0x10", markup},
	} {
		b.open(page[0])
		b.see("main", page[1])
		if made := b.eval(`document.querySelector("main :is(img, script, i)")?.outerHTML ?? ""`); made != "" {
			b.t.Errorf("%s made %s", page[0], made)
		}
	}
	if got := b.eval(`[...document.querySelectorAll("mark")].map(e => e.textContent).join("")`); got != "<img" {
		b.t.Errorf("columns 4 to 7 are marked as %q", got)
	}
	b.audit()
	b.click(".record a")
	b.see(".line:target", markup)
}

func kindsOfReport(b *browser) {
	t, s := b.t, b.server
	const haskell = "../symbolize/ghc/testdata/9.10/"
	s.MustUpload("example", testkit.ReadFixture(t, haskell+"example.xz"))
	b.open(share(t, s.Client, testkit.ReadFixture(t, haskell+"example.json.xz")))
	b.see(".call .badge", "RET_SMALL")
	b.see(".call .payload.pointer", "0x")
	b.audit()

	ledger := s.MustUpload("ledger", testkit.ReadFixture(t, haskell+"ledger.xz"))
	b.open(share(t, s.Client, testkit.ReadFixture(t, haskell+"ledger.hp.xz"), "build_id", string(ledger.ID)))
	b.see(".chart polygon", "")
	b.see("tr:has(.swatch)", ".hs:")
	b.audit()

	id := s.MustUpload("map.jsonl", manySymbols(5)).ID
	exact := func(weight int64, addresses ...symbolize.Address) stack.Stack {
		s := stack.Stack{Weight: weight, Unit: "samples"}
		for _, address := range addresses {
			s.Frames = append(s.Frames, stack.Frame{Address: address})
		}
		return s
	}
	b.open(share(t, s.Client, stacksOf(id, exact(6, 2, 1), exact(1, 4, 3, 1), exact(1, 3, 1))))
	b.see(".flame a:has(> svg[width='75.000%']) title", "f1: 6 samples, 75.0%")
	b.audit()
	b.click(".flame a:has(> svg[width='25.000%']) rect")
	b.see(".flame a:has(> svg[width='50.000%']) title", "f3: 1 samples, 12.5%")

	recursion := exact(0, 1, 2, 3, 2, 3, 2, 3, 4, 99)
	recursion.Frames[7].TailCall = true
	loop := `{"op": "enter", "id": 1}, {"op": "nopush", "id": 5}, {"op": "enter", "id": 2}, {"op": "nopush", "id": 5}, {"op": "enter", "id": 1}`
	b.open(share(t, s.Client, fmt.Appendf(nil, `{"images": [{"build_id": %q}], "stacks": [%s, {"events": [%s]}, {"addresses": []}]}`,
		id, testkit.Must(json.Marshal(recursion)), loop)))
	b.see(".banner", "2 frames, 3 times in a row")
	b.see(".call:has(.tail)", "f3")
	b.see(".unresolved", "0x63")
	b.see(".banner", "Loop of 2 functions")
	b.see(".trace", "no frames")
	b.audit()

	b.open("/")
	b.eval(fmt.Sprintf(`const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File([%q], "crash.log"));
		document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true})); ""`, shopCrash))
	b.see(".trace", "AddressSanitizer")

	for _, path := range []string{"/search?q=shop", "/builds/" + string(id) + "/files"} {
		b.open(path)
		b.audit()
	}
}

func withoutJavaScript(b *browser) {
	testkit.Must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	b.open("/")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{writeFile(b.t, b.t.TempDir(), "shop.debug", testkit.Sample(b.t, "shop.debug"))}))
	b.click(".drop > button") // the script hides it
	b.see("td", "shop.debug")
	b.write("#q", "total\r")
	b.click(".symbols .name")
	b.see(".frame .source", "int total(")

	b.open("/")
	b.write("#q", strings.ReplaceAll(shopCrash, "\n", "\r"))
	b.click(".ask button")
	b.click("li:nth-child(2) > details > summary")
	b.see("details[open] .hit", "printf")
}
