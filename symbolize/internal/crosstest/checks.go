package crosstest

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

// Frames collects the frames of all of a file's instructions by their names.
func (b Build) Frames(ix *index.Index, code string, base symbolize.Address) map[string]symbolize.Frame {
	b.t.Helper()
	frames := map[string]symbolize.Frame{}
	for _, address := range b.Instructions(code) {
		for _, f := range oracle.Locate(b.t, ix, address-base).Frames {
			frames[f.Name] = f
		}
	}
	return frames
}

// Outermost is the function or variable at an address, or the zero frame.
func Outermost(t testing.TB, ix *index.Index, address symbolize.Address) (f symbolize.Frame) {
	t.Helper()
	if frames := oracle.Locate(t, ix, address).Frames; len(frames) > 0 {
		return frames[len(frames)-1]
	}
	return f
}

// Refused checks that a file is turned away at upload, for a cause that the message names.
func Refused(t testing.TB, content []byte, cause error, words string) {
	t.Helper()
	if _, err := formats.Identify(content); !errors.Is(err, cause) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want %q with %q", err, cause, words)
	}
}

// Survives checks that any bytes give an index, or an error of a known cause.
func Survives(t testing.TB, content []byte) {
	t.Helper()
	_, err := formats.LoadBytes(content)
	causes := []error{nil, symbolize.ErrDamaged, symbolize.ErrUnsupported, symbolize.ErrInvalid, symbolize.ErrTooLarge}
	if !slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) }) {
		t.Errorf("an error of no known cause: %v", err)
	}
}

// SurvivesDamage tries [Survives] on copies of a file that are cut off, or have a few bytes changed.
func SurvivesDamage(t testing.TB, content []byte) {
	t.Helper()
	var used []int // padding is most of a small file
	for i, b := range content {
		if b != 0 && b != 0xff {
			used = append(used, i)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		Survives(t, content[:random.IntN(len(content))])
		damaged := slices.Clone(content)
		for range 4 {
			damaged[used[random.IntN(len(used))]] = byte(random.Uint32())
		}
		Survives(t, damaged)
	}
}

// Fuzz runs [Survives] on variations of a file.
func Fuzz(f *testing.F, seed []byte) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) { Survives(t, content) })
}
