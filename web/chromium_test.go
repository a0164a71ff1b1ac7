package web_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/wherefrom/wherefrom/internal/testkit"
)

// A browser is a tab of a new Chromium. An error in its console fails the test.
type browser struct {
	t      *testing.T
	ctx    context.Context
	server *testkit.Server
	axe    string
}

func newBrowser(t *testing.T, s *testkit.Server) *browser {
	t.Helper()
	program := testkit.Program(t, "chromium", "chromium-browser", "google-chrome")
	axe, err := os.ReadFile(os.Getenv("WHEREFROM_TEST_AXE"))
	if err != nil {
		testkit.Missing(t, "axe-core, whose axe.min.js WHEREFROM_TEST_AXE must name,")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopClock := context.WithTimeout(context.Background(), 4*time.Minute)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == "error" || message.IsException() {
				t.Errorf("the console has %s (%s)", message, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopProgram()
		stopClock()
		<-done
	})
	return &browser{t, ctx, s, string(axe)}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.server.URL + path))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.see(selector, "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) write(selector, keys string) {
	b.t.Helper()
	b.see(selector, "")
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

func (b *browser) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// see waits, across navigations, until an element that the selector finds has the text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`document.readyState == "complete" && [...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))`, selector, text)
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(20 * time.Millisecond) {
		if found, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script)); found { // it fails while a page is left
			return
		}
	}
	b.t.Fatalf("no %s has %q at %s", selector, text, b.eval(`location + "\n" + document.body.innerText`))
}

func (b *browser) signIn(token string) {
	b.t.Helper()
	b.write("#token", token+"\r")
	b.see(".site", "Sign out")
}

// audit checks the page by day at full width, and by night at a phone's, where it must not scroll sideways.
func (b *browser) audit() {
	b.t.Helper()
	b.eval(b.axe + `; ""`)
	for _, view := range []struct {
		scheme string
		width  int64
	}{{"dark", 390}, {"light", 1280}} {
		testkit.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
		}))
		b.do(chromedp.EmulateViewport(view.width, 900))
		findings := b.eval(`axe.run({preload: false, resultTypes: ["violations"]}).then(r => r.violations
			.filter(v => v.impact == "serious" || v.impact == "critical").map(v => v.id + ": " + v.nodes[0].html)
			.concat(document.documentElement.scrollWidth > innerWidth ? ["the page is too wide"] : []).join("\n"))`)
		if findings != "" {
			b.t.Errorf("%s, %s:\n%s", strings.TrimPrefix(b.eval("location.href"), b.server.URL), view.scheme, findings)
		}
	}
}
