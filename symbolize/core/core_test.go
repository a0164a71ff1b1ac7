package core_test

import (
	"errors"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/core"
)

// The fixture is the first 64 KB of a kernel's core, and the values are what gdb and eu-unstrip read in the whole of it.
const fixture = "testdata/orderd.core.xz"

func TestKernelCore(t *testing.T) {
	c, err := core.Open(testkit.ReadFixture(t, fixture))
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Threads) != 3 || c.Threads[0].ID != 3289 || c.Threads[0].Registers.PC != 0x7f7ef8a2f110 || c.Threads[2].Registers.PC != 0x7f7ef88c9d4b {
		t.Errorf("the threads are %+v", c.Threads)
	}
	if c.Cause() != "SIGSEGV at 0x18" || c.FullSize == 0 || c.Images[0].BuildID != "f922eb222f7b3cdfc5d1a1800774baefda4b64fb" {
		t.Errorf("got %q, a size of %d and %+v", c.Cause(), c.FullSize, c.Images)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(testkit.ReadFixture(f, fixture))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := core.Open(data)
		if err != nil && !errors.Is(err, symbolize.ErrDamaged) && !errors.Is(err, symbolize.ErrUnsupported) {
			t.Fatal(err)
		}
		if c != nil {
			c.Word(c.Threads[0].Registers.PC)
			c.Cause()
		}
	})
}
