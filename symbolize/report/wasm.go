package report

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

var wasmFramePatterns = sync.OnceValue(func() []*regexp.Regexp {
	const offset = `0x(?P<offset>[0-9a-fA-F]{1,16})`
	return []*regexp.Regexp{
		// V8:          at shop.total (https://example.com/shop.wasm:wasm-function[3]:0x1a2)
		// Firefox:     total@https://example.com/shop.wasm:wasm-function[3]:0x1a2
		regexp.MustCompile(`(?P<module>[^\s(@]*):wasm-function\[\d+\]:` + offset + `\)?(?: \{)?$`),
		// DevTools:    $total @ shop.wasm:0x1a2
		regexp.MustCompile(`(?:^at |\(|@ )(?P<module>[^\s(@]*\.wasm[^\s(@:]*|[0-9a-f]{8}):` + offset + `\)?$`),
		// Wasmtime:    1:  0x1a2 - shop.wasm!total
		regexp.MustCompile(`^(?:\d+:\s+)+` + offset + ` - (?P<module><unknown>|[\w.-]+)!`),
	}
})

// parseWasm reads the stack traces of WebAssembly engines. All of them give the offset in the module of
// the instruction itself, for a caller too. JavaScript's frames have no address, and are passed over.
func parseWasm(t *text) (*Parsed, error) {
	p, images := &Parsed{}, map[string]int{}
	title, inStack, offsetless := "", false, false
	for i, line := range t.lines {
		module, offset, isFrame := wasmFrame(line)
		if !isFrame {
			offsetless = offsetless || strings.HasSuffix(line, "@[wasm code]")
			if line != "" && !strings.HasPrefix(line, "at ") && !strings.Contains(line, "@") {
				title, inStack = line, false
			}
			continue
		}
		if !inStack {
			if !strings.Contains(title, "Error") && !strings.Contains(title, "wasm") { // some other line of a log
				title = ""
			}
			p.Stacks, inStack = append(p.Stacks, stack.Stack{Title: title}), true
		}
		if images[module] == 0 {
			p.Images = append(p.Images, stack.Image{Name: wasmModuleName(module)})
			images[module] = len(p.Images)
		}
		s := &p.Stacks[len(p.Stacks)-1]
		s.Frames = append(s.Frames, stack.Frame{Address: offset, Link: &offset, Image: images[module], Line: i + 1})
	}
	switch {
	case len(p.Stacks) > 0:
		return p, nil
	case offsetless:
		return nil, fmt.Errorf("%w: Safari's WebAssembly frames hold no offsets; send a trace from Chrome, Firefox, Node.js or Wasmtime", symbolize.ErrInvalid)
	}
	return nil, nil
}

func wasmFrame(line string) (module string, offset symbolize.Address, ok bool) {
	if !strings.Contains(line, ":0x") && !strings.Contains(line, "!") {
		return "", 0, false
	}
	for _, pattern := range wasmFramePatterns() {
		if m := pattern.FindStringSubmatch(line); m != nil {
			offset, err := symbolize.ParseAddress(m[pattern.SubexpIndex("offset")])
			return m[pattern.SubexpIndex("module")], offset, err == nil
		}
	}
	return "", 0, false
}

// wasmModuleName finds the file's name in a module's URL. For one that was compiled from bytes, V8 makes
// up a URL of any name that the module has and a hash, and Firefox names the call that compiled it.
func wasmModuleName(url string) string {
	name, _, _ := strings.Cut(url, "?")
	if name = path.Base(name); url == "" || url == "<unknown>" || strings.HasPrefix(name, "WebAssembly.") {
		return ""
	}
	const hashDigits = 8
	if at := len(name) - hashDigits; at >= 0 && strings.Trim(name[at:], "0123456789abcdef") == "" {
		return strings.TrimSuffix(name[:at], "-")
	}
	return name
}
