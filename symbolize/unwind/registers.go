package unwind

// Registers are a thread's registers at one frame, by their DWARF numbers. The zero value knows none.
type Registers struct {
	PC     uint64
	values [32]uint64
	known  uint32
}

// Set gives a register a value. It ignores one that is not a general register.
func (r *Registers) Set(number int, value uint64) {
	if number >= 0 && number < len(r.values) {
		r.values[number], r.known = value, r.known|1<<number
	}
}

func (r *Registers) get(number uint16) (value uint64, known bool) {
	if int(number) >= len(r.values) {
		return 0, false
	}
	return r.values[number], r.known>>number&1 != 0
}

// PC stands for the program counter in a [Layout], and Skip for a word that unwinding does not need.
const (
	PC   = -1
	Skip = -2
)

// A Layout lists the DWARF number of each word in which a kernel saves registers.
type Layout []int

// Set gives a value to the register in word i of a layout.
func (l Layout) Set(r *Registers, i int, value uint64) {
	switch {
	case i >= len(l):
	case l[i] == PC:
		r.PC = value
	default:
		r.Set(l[i], value)
	}
}

// ARM64Layout is x0 to x30, sp and pc, which is how Linux saves them everywhere.
var ARM64Layout = Layout{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC}

// Memory is as much of a process's memory as was captured.
type Memory interface {
	// Word reads eight bytes.
	Word(address uint64) (value uint64, captured bool)
}
