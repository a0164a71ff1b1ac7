package uploader

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Progress shows how an upload goes: with bars on a terminal, and with plain lines in a log.
type Progress struct {
	Out      io.Writer
	Terminal bool

	mu   sync.Mutex
	bar  *progressbar.ProgressBar
	done int64
}

// begin starts a step of so many bytes or builds.
func (p *Progress) begin(step string, total int64, bytes bool) (end func()) {
	switch {
	case total == 0:
	case p.Terminal:
		options := []progressbar.Option{
			progressbar.OptionSetWriter(p.Out), progressbar.OptionSetDescription(step), progressbar.OptionShowCount(),
			progressbar.OptionShowBytes(bytes), progressbar.OptionUseIECUnits(true), progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(100 * time.Millisecond), progressbar.OptionSetRenderBlankState(true),
		}
		p.bar, p.done = progressbar.NewOptions64(total, options...), 0
	case bytes:
		p.Println(fmt.Sprintf("%s %s", step, model.Size(total)))
	default:
		p.Println(fmt.Sprintf("%s %s", step, Count(int(total), "build")))
	}
	return func() {
		p.clear()
		p.bar = nil
	}
}

func (p *Progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *Progress) add(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done += n; p.bar != nil {
		_ = p.bar.Set64(min(p.done, p.bar.GetMax64()-1)) // a full bar would not go back for a retry
	}
}

// An attempt counts the bytes that are written to it as sent.
type attempt struct {
	progress *Progress
	written  int64
}

func (a *attempt) Write(data []byte) (int, error) {
	a.written += int64(len(data))
	a.progress.add(int64(len(data)))
	return len(data), nil
}

func (a *attempt) takeBack() { a.progress.add(-a.written) }

func (p *Progress) sent(file *pairing.File) {
	if !p.Terminal {
		p.Println(fmt.Sprintf("sent %s (%s)", file.Path, model.Size(file.Size)))
	}
}

// Println prints a line above the bar.
func (p *Progress) Println(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	_, _ = fmt.Fprintln(p.Out, symbolize.Printable(line))
}

// Count writes "1 file" or "2 files".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }
