package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// parseApple reads an Apple crash report, as .ips JSON or as text. Console shows both, one after the other.
func parseApple(t *text) (*Parsed, error) {
	if appleFramesAtMost(t.lines) > t.maxLines {
		return nil, tooLarge(int64(t.maxLines), "frames")
	}
	r, err := readIPS(t.lines)
	if r == nil {
		r = readAppleText(t.lines)
	}
	if !slices.ContainsFunc(r.threads, func(t appleThread) bool { return len(t.Frames) > 0 }) {
		return nil, cmp.Or(err, otherAppleReport(t.lines))
	}
	// What went wrong comes first: an exception's backtrace, then the thread that crashed.
	slices.SortStableFunc(r.threads, func(a, b appleThread) int { return cmp.Compare(b.role, a.role) })
	p := &Parsed{Request: stack.Request{Images: r.images}}
	for _, t := range r.threads {
		if t.role == threadCrashed && r.exception != "" {
			t.Title += ": " + clipTitle(r.exception)
		}
		if len(t.Frames) > 0 {
			p.Stacks = append(p.Stacks, t.Stack)
		}
	}
	return p, nil
}

// appleFramesAtMost bounds the frames of the two forms that can have many on a line: JSON, and an exception's addresses.
func appleFramesAtMost(lines []string) (frames int) {
	objects, isIPS := 0, false
	for _, line := range lines {
		objects, isIPS = objects+strings.Count(line, "{"), isIPS || strings.Contains(line, `"imageOffset"`)
		if strings.HasPrefix(line, "(0x") {
			for range strings.FieldsSeq(line) {
				frames++
			}
		}
	}
	if isIPS {
		return max(frames, objects)
	}
	return frames
}

// otherAppleReport refuses what comes in the same files as a crash, and whose numbers would pass for addresses.
func otherAppleReport(lines []string) error {
	if len(lines) > 0 && (strings.Contains(lines[0], `"bug_type"`) || strings.HasPrefix(lines[0], "panic(cpu ")) {
		return fmt.Errorf("%w: this Apple report lists no threads of a crashed program; kernel panics, jetsam events and resource reports are not read", ErrNoStack)
	}
	return nil
}

type appleReport struct {
	exception string
	images    []stack.Image
	threads   []appleThread
}

type threadRole uint8

const (
	threadOther threadRole = iota
	threadCrashed
	threadException // not a thread, but where an exception was thrown
)

type appleThread struct {
	stack.Stack
	role threadRole
	// inlined holds what the report says of inlined frames, which share the address of the next that is not.
	inlined []symbolize.Frame
}

func newAppleThread(number, name string, crashed bool) appleThread {
	t := appleThread{Stack: stack.Stack{Title: "Thread " + number}}
	if name != "" {
		t.Title += " (" + clipTitle(name) + ")"
	}
	if crashed {
		t.Title, t.role = t.Title+" crashed", threadCrashed
	}
	return t
}

func newExceptionThread() appleThread {
	return appleThread{Stack: stack.Stack{Title: "Last exception backtrace"}, role: threadException}
}

func (t *appleThread) add(f stack.Frame, symbol string, span symbolize.Span, inlined bool) {
	if symbol != "" {
		known := told(names.FromSignature(symbol), symbolize.Span{})
		if known.Inlined = inlined; span.Line != 0 {
			known.Span = span
		}
		t.inlined = append(t.inlined, known)
	}
	if inlined {
		return
	}
	if len(t.Frames) > 0 || t.role == threadException {
		f.Role = stack.Return
	}
	if symbol != "" {
		f.Known = t.inlined
	}
	t.Frames, t.inlined = append(t.Frames, f), nil
}

// addImage gives the image's number, counted from 1.
func (r *appleReport) addImage(uuid, name string, base, end symbolize.Address) int {
	image := stack.Image{BuildID: symbolize.NormalizeAlias(uuid), Name: name, Base: &base, Start: &base}
	if end > base {
		image.End = &end
	}
	r.images = append(r.images, image)
	return len(r.images)
}

type ipsFrame struct {
	ImageIndex  int
	ImageOffset uint64
	Symbol      string
	SourceFile  string
	SourceLine  uint32
	Inline      bool
}

// An ipsBody is the second JSON value of an .ips file. The first is a line of metadata.
type ipsBody struct {
	Exception              struct{ Type, Signal string }
	LastExceptionBacktrace []ipsFrame
	Threads                []struct {
		Name, Queue string
		Triggered   bool
		Frames      []ipsFrame
	}
	UsedImages []struct {
		UUID, Name, Path string
		Base, Size       uint64
	}
}

// readIPS gives nil for a text that holds no whole .ips body, and an error too if it holds a part of one.
func readIPS(lines []string) (*appleReport, error) {
	last := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"imageOffset"`) })
	tries := 4
	var cause error
	for i, line := range lines[:last+1] {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		var body ipsBody
		err := json.NewDecoder(strings.NewReader(strings.Join(lines[i:], "\n"))).Decode(&body)
		if err == nil && len(body.Threads) > 0 {
			return body.report(), nil
		}
		if cause, tries = cmp.Or(cause, err), tries-1; tries == 0 {
			break
		}
	}
	if cause != nil {
		return nil, fmt.Errorf("%w: the .ips crash report is not whole JSON (%v); send the file as it was saved", symbolize.ErrInvalid, cause)
	}
	return nil, nil
}

func (body *ipsBody) report() *appleReport {
	r := &appleReport{exception: body.Exception.Type}
	if body.Exception.Signal != "" {
		r.exception += " (" + body.Exception.Signal + ")"
	}
	numbers := make([]int, len(body.UsedImages))
	for i, image := range body.UsedImages {
		if strings.Trim(image.UUID, "0-") != "" { // an image of zeros holds the addresses that are in none
			numbers[i] = r.addImage(image.UUID, cmp.Or(image.Path, image.Name), symbolize.Address(image.Base), symbolize.Address(image.Base+image.Size))
		}
	}
	add := func(t appleThread, frames []ipsFrame) {
		for _, f := range frames {
			frame := stack.Frame{Address: symbolize.Address(f.ImageOffset)}
			if f.ImageIndex >= 0 && f.ImageIndex < len(numbers) {
				frame.Image = numbers[f.ImageIndex]
				frame.Address += symbolize.Address(body.UsedImages[f.ImageIndex].Base)
			}
			t.add(frame, f.Symbol, symbolize.Span{File: f.SourceFile, Line: f.SourceLine}, f.Inline)
		}
		r.threads = append(r.threads, t)
	}
	add(newExceptionThread(), body.LastExceptionBacktrace)
	for i, t := range body.Threads {
		add(newAppleThread(strconv.Itoa(i), cmp.Or(t.Name, t.Queue), t.Triggered), t.Frames)
	}
	return r
}

var (
	// Thread 0 Crashed:: Dispatch queue: com.apple.main-thread
	appleHeading = pattern(`^Thread (\d+)( Crashed| name)?:+\s*(?:Dispatch queue: )?(.*)$`)
	// 3   Shop   0x0000000102a34f10 0x102a30000 + 20240
	appleFrame = pattern(`^(\d+)\s+(\S.*?)\s+0x([0-9a-fA-F]{1,16})\b\s*(.*)$`)
	// Cart.total() + 52 (Cart.swift:17) [inlined]
	applePlace = pattern(`^(.*?)(?: \+ (\d+))?(?: \(([^()]*):(\d+)(?::\d+)?\))?( \[inlined\])?$`)
	// 0x102a30000 - 0x102a3ffff Shop arm64  <b6356bad2e313cba9e4fe12daca0d204> /var/containers/Shop.app/Shop
	appleImage = pattern(`^0x([0-9a-fA-F]{1,16})\s*-\s*0x([0-9a-fA-F]{1,16})\s+\+?(\S+).*<([0-9a-fA-F-]{32,36})>\s*(.*)$`)
)

// An appleTextReader reads the text form, in which the images follow the threads.
type appleTextReader struct {
	appleReport
	threadNames map[string]string
	// unlisted numbers the images that only frames name, as in a report whose end was not pasted.
	unlisted map[symbolize.Address]int
	listed   bool
}

func readAppleText(lines []string) *appleReport {
	isHeading := func(line string) bool {
		return strings.HasPrefix(line, "Thread ") && strings.Contains(line, " Crashed:") ||
			line == "Binary Images:" || line == "Last Exception Backtrace:" || strings.HasPrefix(line, "Exception Type:")
	}
	if !slices.ContainsFunc(lines, isHeading) {
		return &appleReport{}
	}
	r := &appleTextReader{threadNames: map[string]string{}, unlisted: map[symbolize.Address]int{}}
	for _, line := range lines {
		if m := appleImage().FindStringSubmatch(line); m != nil && strings.Trim(m[4], "0-") != "" {
			r.addImage(m[4], cmp.Or(m[5], m[3]), appleAddress(m[1]), appleAddress(m[2])+1)
			r.listed = true
		}
	}
	for i, line := range lines {
		r.readLine(line, i+1)
	}
	return &r.appleReport
}

// appleAddress reads digits that a pattern has matched.
func appleAddress(digits string) symbolize.Address {
	address, _ := symbolize.ParseAddress(digits)
	return address
}

func (r *appleTextReader) readLine(line string, number int) {
	if exception, found := strings.CutPrefix(line, "Exception Type:"); found {
		r.exception = strings.TrimSpace(exception)
	} else if line == "Last Exception Backtrace:" || strings.HasPrefix(line, "Application Specific Backtrace") {
		r.threads = append(r.threads, newExceptionThread())
	} else if m := appleHeading().FindStringSubmatch(line); m != nil && m[2] == " name" {
		r.threadNames[m[1]] = m[3]
	} else if m != nil {
		r.threads = append(r.threads, newAppleThread(m[1], cmp.Or(m[3], r.threadNames[m[1]]), m[2] != ""))
	} else if len(r.threads) > 0 {
		r.readFrames(line, number)
	}
}

func (r *appleTextReader) readFrames(line string, number int) {
	t := &r.threads[len(r.threads)-1]
	if t.role == threadException && strings.HasPrefix(line, "(0x") { // as iOS writes it, before Xcode has been at it
		for word := range strings.FieldsSeq(strings.Trim(line, "()")) {
			if address, err := symbolize.ParseAddress(word); err == nil {
				t.add(stack.Frame{Address: address, Line: number}, "", symbolize.Span{}, false)
			}
		}
		return
	}
	m := appleFrame().FindStringSubmatch(line)
	if m == nil {
		return
	}
	frame, module, place := stack.Frame{Address: appleAddress(m[3]), Line: number}, m[2], applePlace().FindStringSubmatch(m[4])
	symbol := place[1]
	offset, _ := strconv.ParseUint(place[2], 10, 64)
	sourceLine, _ := strconv.ParseUint(place[4], 10, 32)
	if symbol == module || module == "???" || symbol == "???" || strings.HasPrefix(symbol, "0x") { // the offset is from the image's base
		if base := frame.Address - symbolize.Address(offset); !r.listed && module != "???" && place[2] != "" {
			if r.unlisted[base] == 0 {
				r.unlisted[base] = r.addImage("", module, base, 0)
			}
			frame.Image = r.unlisted[base]
		}
		symbol = ""
	}
	t.add(frame, symbol, symbolize.Span{File: place[3], Line: uint32(sourceLine)}, place[5] != "")
}
