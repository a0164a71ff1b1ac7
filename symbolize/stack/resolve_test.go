package stack_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

type shopLibrary struct{ shop *stack.Build }

func newShopLibrary(t testing.TB) shopLibrary {
	t.Helper()
	ix, err := formats.LoadBytes(testkit.Sample(t, "shop"))
	if err != nil {
		t.Fatal(err)
	}
	return shopLibrary{&stack.Build{ID: testkit.ShopID, Name: "shop", Index: ix}}
}

func (l shopLibrary) Open(_ context.Context, id string) (*stack.Build, error) {
	if id != testkit.ShopID {
		return nil, stack.ErrUnknownBuild
	}
	return l.shop, nil
}

func (l shopLibrary) resolve(t testing.TB, stacks string) (*stack.Report, error) {
	var request stack.Request
	body := `{"images": [{"build_id": "` + testkit.ShopID + `", "load_bias": "0x1000"}, {"name": "libz.so", "start": "0x9000", "end": "0xa000"}], "stacks": [` + stacks + `]}`
	if err := json.Unmarshal([]byte(body), &request); err != nil {
		return nil, err
	}
	return stack.Resolve(t.Context(), l, request)
}

// main begins at 0x40115d, where total ends, so the answer shows whether a step back was taken.
var roleCases = []struct{ stack, last string }{
	{`{"addresses": ["0x40215d"]}`, "main"},
	{`{"addresses": ["0x40215d"], "first_is_return": true}`, "total"},
	{`{"addresses": ["0x9000", "0x40215d"]}`, "total"},
	{`{"addresses": ["0x9000", "0x40215e"]}`, "main"},
	{`{"frames": [{"address": "0x40215d", "role": "moved"}]}`, "main"},
	{`{"frames": [{"address": "0x40215c", "role": "moved"}]}`, "total"},
	{`{"frames": [{"address": "0x9000", "signal_frame": true}, {"address": "0x40215d", "role": "caller"}]}`, "main"},
	{`{"frames": [{"address": "0x9000", "signal_frame": true}, {"address": "0x40215c", "role": "moved"}]}`, "main"},
	{`{"frames": [{"address": "0x1", "image": 1, "file_offset": 4445}]}`, "main"},
	{`{"frames": [{"address": "0x1", "image": 1, "link_address": "0x40115d", "role": "return"}]}`, "total"},
	{`{"frames": [{"address": "0x9001", "known": [{"name": "deflate"}], "tail_call": true, "found_by": "cfi", "line": 3}]}`, "deflate"},
}

func TestEachRoleStepsBackAsOftenAsItMust(t *testing.T) {
	library := newShopLibrary(t)
	for _, c := range roleCases {
		r, err := library.resolve(t, c.stack)
		if err != nil {
			t.Fatal(err)
		}
		entries := r.Stacks[0].Entries
		if frames := entries[len(entries)-1].Frames; len(frames) == 0 || frames[len(frames)-1].Name != c.last {
			t.Errorf("%s: got %+v, want %s", c.stack, frames, c.last)
		}
	}
}

// lastEntry resolves a request in which SHOP stands for the build's ID.
func (l shopLibrary) lastEntry(t *testing.T, body string) stack.Entry {
	t.Helper()
	var request stack.Request
	if err := json.Unmarshal([]byte(strings.ReplaceAll(body, "SHOP", testkit.ShopID)), &request); err != nil {
		t.Fatal(err)
	}
	r, err := stack.Resolve(t.Context(), l, request)
	if err != nil {
		t.Fatal(err)
	}
	return r.Stacks[0].Entries[len(r.Stacks[0].Entries)-1]
}

func TestEveryKindOfStackKeepsToItsProcess(t *testing.T) {
	library := newShopLibrary(t)
	for _, list := range []string{`"addresses": ["0x40115d"]`, `"cost_centres": ["0x40115d"]`, `"ocaml_entries": [2099375]`, `"events": [{"op": "enter", "id": "0x40115d"}]`} {
		e := library.lastEntry(t, `{"images": [{"build_id": "SHOP", "process": 1}, {"build_id": "SHOP", "process": 2}], "stacks": [{"process": 2, `+list+`}]}`)
		if e.Image != 2 {
			t.Errorf("%s was sought in image %d", list, e.Image)
		}
	}
}

func TestAnAddressInTwoImagesGetsNoLine(t *testing.T) {
	library := newShopLibrary(t)
	for second, want := range map[string]symbolize.Status{
		`"load_bias": "0x10"`:     symbolize.StatusUnmapped,
		`"load_bias": "0x100000"`: symbolize.StatusOK,
		`"name": "listed twice"`:  symbolize.StatusOK,
	} {
		e := library.lastEntry(t, `{"images": [{"build_id": "SHOP"}, {"build_id": "SHOP", `+second+`}], "stacks": [{"addresses": ["0x40115d"]}]}`)
		if e.Status != want {
			t.Errorf("%s: got %+v, want %s", second, e, want)
		}
	}
}

// perf prints "[unknown]" for the words that a broken chain of frame pointers leads to.
func TestAFrameInNoMappingDoesNotPlaceAnImage(t *testing.T) {
	e := newShopLibrary(t).lastEntry(t, `{"images": [{"build_id": "SHOP", "infer_base": true}],
		"stacks": [{"frames": [{"image": 1, "file_offset": 4445}, {"address": "0x40118b", "role": "return"}]}]}`)
	if e.Status != symbolize.StatusUnmapped {
		t.Errorf("got %+v", e)
	}
}

func TestASmallNumberAmongOffsetsIsNoLinkTimeAddress(t *testing.T) {
	ix := testkit.Must(formats.LoadBytes(testkit.ReadFixture(t, "../report/testdata/ledger/ledger.xz"))) // position-independent
	library := shopLibrary{&stack.Build{ID: testkit.ShopID, Index: ix}}
	for first, want := range map[string]symbolize.Status{`"file_offset": 5129`: symbolize.StatusUnmapped, `"address": "0x1409"`: symbolize.StatusOK} {
		e := library.lastEntry(t, `{"images": [{"build_id": "SHOP"}], "stacks": [{"frames": [{"image": 1, `+first+`}, {"address": "0x14b3", "role": "return"}]}]}`)
		if e.Status != want {
			t.Errorf("after %s: got %+v, want %s", first, e, want)
		}
	}
}

func TestBadFramesAreRefused(t *testing.T) {
	library := newShopLibrary(t)
	for _, raw := range []string{`{}`, `{"frames": [{"image": 3}]}`, `{"frames": [{"role": "near"}]}`, `{"frames": [{"link_address": "0x1"}]}`} {
		if _, err := library.resolve(t, raw); !errors.Is(err, symbolize.ErrInvalid) {
			t.Errorf("%s gives %v", raw, err)
		}
	}
}

func TestJSONInPiecesIsTheSame(t *testing.T) {
	r, err := newShopLibrary(t).resolve(t, `{"addresses": [`+strings.Repeat(`"0x40213a", "0x40218b", `, 5000)+`"0x1"]}`)
	var pieces bytes.Buffer
	if err = errors.Join(err, r.WriteJSON(&pieces)); err != nil || pieces.String() != string(r.AppendJSON(nil))+"\n" {
		t.Errorf("%d bytes, %v", pieces.Len(), err)
	}
}

// FuzzResolve also holds the fast JSON to that of reflection.
func FuzzResolve(f *testing.F) {
	for _, c := range roleCases {
		f.Add(c.stack)
	}
	f.Add(`{"title": "a \"b\"", "weight": 2, "unit": "samples", "series": [{"seconds": 1.5, "bytes": 2}], "addresses": ["0x40213a", "0x40218b", "0x40218b", "0x40218b", "0x40218b", "0x5"]}`)
	f.Add(`{"ghc_words": ["0x40213a"]}, {"addresses": []}`)
	library := newShopLibrary(f)
	f.Fuzz(func(t *testing.T, stacks string) {
		r, err := library.resolve(t, stacks)
		if err != nil {
			return
		}
		r.AppendText(nil)
		slow, err := json.Marshal(r)
		var want, got json.RawMessage
		if err = errors.Join(err, canonical(slow, &want), canonical(r.AppendJSON(nil), &got)); err != nil || !bytes.Equal(want, got) {
			t.Error(err, cmp.Diff(string(want), string(got)))
		}
	})
}

// canonical spells JSON's escapes one way.
func canonical(data []byte, out *json.RawMessage) (err error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	*out, err = json.Marshal(value)
	return err
}

func BenchmarkProfile(b *testing.B) {
	library := newShopLibrary(b)
	request := stack.Request{Images: []stack.Image{{BuildID: testkit.ShopID}}, Stacks: make([]stack.Stack, 10000)}
	for i := range request.Stacks {
		for depth := range 30 {
			request.Stacks[i].Frames = append(request.Stacks[i].Frames, stack.Frame{Address: symbolize.Address(0x401127 + (i+depth*depth)%120), Role: stack.Return})
		}
	}
	for b.Loop() {
		r, err := stack.Resolve(b.Context(), library, request)
		if err != nil {
			b.Fatal(err)
		}
		if err := r.WriteJSON(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}

func TestASignalThatMayBeACallbackIsSaidToBeUncertain(t *testing.T) {
	for interrupted, want := range map[symbolize.Address]bool{testkit.ShopReturn: true, testkit.ShopReturn + 1: false} {
		raw := stack.Stack{Bare: true, Addresses: symbolize.AddressList{testkit.ShopReturn, 0x7f0000001110, interrupted, 0x7f000000224a, 0x7f0000002305}}
		r := testkit.Must(stack.Resolve(t.Context(), newShopLibrary(t), stack.Request{Images: []stack.Image{{BuildID: testkit.ShopID}}, Stacks: []stack.Stack{raw}}))
		if warned := strings.Contains(strings.Join(r.Warnings, " "), "called back"); warned != want || !r.Stacks[0].Entries[1].SignalFrame {
			t.Errorf("under %v: the warnings are %q", interrupted, r.Warnings)
		}
	}
}
