package history_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/history"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

type oneBuild struct{ *index.Index }

func (b oneBuild) Open(context.Context, string) (*stack.Build, error) {
	return &stack.Build{ID: "0123abcd", Index: b.Index}, nil
}

func resolve(t *testing.T, provenance, events []byte) *stack.Report {
	t.Helper()
	ix := oracle.LoadBytes(t, provenance)
	request := stack.Request{Images: []stack.Image{{BuildID: "0123abcd"}}, Stacks: make([]stack.Stack, 1)}
	if err := json.Unmarshal(events, &request.Stacks[0].Events); err != nil {
		t.Fatal(err)
	}
	report, err := stack.Resolve(t.Context(), oneBuild{ix}, request)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func backTrace(t *testing.T, dir string) string {
	t.Helper()
	return string(resolve(t, testkit.ReadFixture(t, dir+"/map.jsonl"), testkit.ReadFixture(t, dir+"/events.json")).AppendText(nil))
}

func TestTheTextIsSMLNJs(t *testing.T) {
	for _, name := range []string{"callbacks", "clusters", "handlers", "self-loop", "tail-chain", "trigger"} {
		dir := "testdata/" + name
		if diff := cmp.Diff(string(testkit.ReadFixture(t, dir+"/expected.txt")), backTrace(t, dir)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestThePlugInInTheDocs(t *testing.T) {
	const page = "../../docs/provenance-maps.md"
	sml, dir := testkit.Program(t, "sml"), t.TempDir()
	for i, source := range testkit.CodeBlocks(t, page, "sml") {
		if err := os.WriteFile(filepath.Join(dir, []string{"recorder.sml", "parity.sml", "run.sml"}[i]), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	testkit.Run(t, dir, sml, "run.sml")
	if got := backTrace(t, dir); got == "" || !strings.Contains(string(testkit.ReadFixture(t, page)), got) {
		t.Errorf("the page does not show\n%s", got)
	}
}

func TestStepsOfAnotherRuntime(t *testing.T) {
	report := resolve(t, []byte(`{"address": 0, "name": "main", "span": {"file": "a.ss", "line": 1, "column": 2, "end_column": 5}}
		{"address": 1, "name": "ping", "span": {"file": "a.ss", "line": 7}}
		{"address": 2, "name": "pong"}`), []byte(`[{"op": "enter", "id": 0}, {"op": "nopush", "id": 0},
		{"op": "enter", "id": 1}, {"op": "enter", "id": 2}, {"op": "enter", "id": 1}, {"op": "push", "id": 9}, {"op": "enter", "id": "0x9"}]`))
	want := `CALL   ???
          (from: ???)
     / pong
GOTO-\ a.ss:7: ping
          (from: a.ss:1.2-1.6: main)
CALL   a.ss:1.2-1.6: main
          (from: ???)
`
	if diff := cmp.Diff(want, string(report.AppendText(nil))); diff != "" {
		t.Error(diff)
	}
	var decoded stack.Report
	if err := json.Unmarshal(report.AppendJSON(nil), &decoded); err != nil {
		t.Fatal(err)
	}
	trace := decoded.Stacks[0]
	if loop := trace.History.Steps[1]; loop.Kind != "GOTO" || !loop.Loop || loop.Start != 1 || loop.Length != 2 || loop.From.Frames[0].Name != "main" {
		t.Errorf("the loop is %+v", loop)
	}
	for i, want := range []bool{false, false, false, true} {
		if trace.Entries[i].TailCall != want {
			t.Errorf("entry %d: tail_call is not %v", i, want)
		}
	}
}

func TestABadEventIsNamed(t *testing.T) {
	for last, want := range map[string]string{
		`{"op": "return", "to": 0}`:  `event 2 (counting from 0) undoes nothing: a return undoes a push, but its "to" is event 0, whose op is save`,
		`{"op": "restore", "to": 1}`: "a restore undoes a save",
		`{"op": "return", "to": 2}`:  "not the index of an earlier event",
		`{"op": "return", "to": -1}`: "not the index of an earlier event",
		`{"op": "return"}`:           `a return needs "to"`,
		`{"op": "enter"}`:            "event 2 (counting from 0) has no id",
		`{"op": "leave"}`:            `has the op "leave"`,
	} {
		var events []history.Event
		if err := json.Unmarshal([]byte(`[{"op": "save"}, {"op": "push", "id": 0}, `+last+`]`), &events); err != nil {
			t.Fatal(err)
		}
		if _, err := history.Replay(events); !errors.Is(err, symbolize.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want one that says %q", last, err, want)
		}
	}
}

// slowReplay follows SML/NJ's rules to the letter: it folds at every event, and copies the whole state.
func slowReplay(events []history.Event) (result []history.Frame) {
	type state struct {
		frames  []history.Frame // outermost first, each oldest first
		pending *symbolize.Address
	}
	now, before := state{frames: []history.Frame{nil}}, make([]state, len(events))
	for i, e := range events {
		before[i], now.frames = now, slices.Clone(now.frames)
		switch top := &now.frames[len(now.frames)-1]; e.Op {
		case history.Push:
			now = state{append(now.frames, nil), e.ID}
		case history.NoPush:
			now.pending = e.ID
		case history.Return:
			now = state{frames: before[*e.To].frames}
		case history.Restore:
			now = before[*e.To]
		case history.Enter:
			k, stage := len(*top), history.Stage{Members: []symbolize.Address{*e.ID}, From: now.pending}
			if at := slices.IndexFunc(*top, func(s history.Stage) bool { return slices.Contains(s.Members, *e.ID) }); at >= 0 {
				k, stage = at, history.Stage{Loop: true, From: (*top)[at].From}
				for _, s := range slices.Backward((*top)[at:]) {
					stage.Members = append(stage.Members, s.Members...)
				}
			}
			*top, now.pending = append(slices.Clone((*top)[:k]), stage), nil
		}
	}
	for _, frame := range slices.Backward(now.frames) {
		if frame = slices.Clone(frame); len(frame) > 0 {
			slices.Reverse(frame)
			result = append(result, frame)
		}
	}
	return result
}

func TestReplayFollowsTheRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ops := []history.Op{history.Enter, history.Enter, history.Enter, history.Enter, history.Push, history.NoPush, history.Save, history.Return, history.Restore}
		var events []history.Event
		undoable := map[history.Op][]int{}
		for _, op := range rapid.SliceOfN(rapid.SampledFrom(ops), 20, 200).Draw(t, "ops") {
			e := history.Event{Op: op, ID: new(symbolize.Address(rapid.IntRange(0, 7).Draw(t, "id")))}
			switch op {
			case history.Push:
				undoable[history.Return] = append(undoable[history.Return], len(events))
			case history.Save:
				undoable[history.Restore] = append(undoable[history.Restore], len(events))
			case history.Return, history.Restore:
				if len(undoable[op]) == 0 {
					continue
				}
				e.To = new(rapid.SampledFrom(undoable[op]).Draw(t, "to"))
			}
			events = append(events, e)
		}
		got, err := history.Replay(events)
		if diff := cmp.Diff(slowReplay(events), got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

// unwindingChain enters functions one after another, and then each again from the last to the first, so
// that a loop grows by one member at a time. A replay that searched or copied would take hours over it.
func unwindingChain(count int) []history.Event {
	events := make([]history.Event, count)
	for i := range events {
		events[i] = history.Event{Op: history.Enter, ID: new(symbolize.Address(min(i, count-1-i)))}
	}
	return events
}

func TestAMillionEvents(t *testing.T) {
	frames, err := history.Replay(unwindingChain(1_000_000))
	if err != nil || len(frames) != 1 || len(frames[0]) != 1 || len(frames[0][0].Members) != 500_000 {
		t.Fatalf("got %d frames and %v, want one loop of all functions", len(frames), err)
	}
}

func BenchmarkReplay(b *testing.B) {
	events := unwindingChain(1_000_000)
	for b.Loop() {
		if _, err := history.Replay(events); err != nil {
			b.Fatal(err)
		}
	}
}
