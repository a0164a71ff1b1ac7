package calls

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Read stores what a program's code says about calls. It passes the addresses that may follow
// one to visit, in order and some at a time.
func Read(b *index.Builder, p *object.Program, visit func([]symbolize.Address)) {
	pieces := Code(p)
	if !readsCode(&b.Summary) || len(pieces) == 0 {
		return
	}
	last := pieces[len(pieces)-1]
	extent := symbolize.Range{Start: pieces[0].Address, End: last.Address + symbolize.Address(len(last.Data))}
	records := b.SortedRecords(tableCode)
	var returns []symbolize.Address
	write := func(n int) {
		visit(returns[:n])
		writeAddresses(records, returns[:n])
		returns = slices.Delete(returns, 0, n)
	}
	for _, piece := range pieces {
		for start, end := range p.Executable.Sweep(piece.Data) {
			const usualBytesPerCall = 32
			returns = bulk.Grow(returns, (end-start)/usualBytesPerCall)
			if rest := (Piece{piece.Address + symbolize.Address(start), piece.Data[start:]}); p.Arch == "aarch64" {
				returns = appendARM64Returns(returns, rest, end-start)
			} else {
				returns = appendX86Returns(returns, rest, end-start, extent)
			}
			// The last few may still change places with the next stretch's first.
			write(max(len(returns)/perRecord-1, 0) * perRecord)
		}
	}
	write(len(returns))
}

// A Piece is machine code at its link-time address.
type Piece struct {
	Address symbolize.Address
	Data    []byte
}

// Code lists the executable's machine code, in order and without overlaps.
func Code(p *object.Program) (pieces []Piece) {
	if p.Executable == nil {
		return nil
	}
	memory := object.Memory{Segments: p.Executable.Segments}
	var end symbolize.Address
	for _, r := range slices.SortedFunc(slices.Values(p.Code), func(a, b symbolize.Range) int { return cmp.Compare(a.Start, b.Start) }) {
		if data := memory.At(r.Start); len(data) > 0 && r.Start >= end && r.Start < r.End {
			pieces, end = append(pieces, Piece{r.Start, data[:min(uint64(len(data)), r.Size())]}), r.End
		}
	}
	return pieces
}

// appendARM64Returns finds BL, BLR and BLR's forms with pointer authentication, in the first size bytes.
func appendARM64Returns(returns []symbolize.Address, code Piece, size int) []symbolize.Address {
	for i := 0; i+4 <= size; i += 4 {
		if w := binary.LittleEndian.Uint32(code.Data[i:]); w>>26 == 0b100101 || w&0xfefff000 == 0xd63f0000 {
			returns = append(returns, code.Address+symbolize.Address(i+4))
		}
	}
	return returns
}

// appendX86Returns finds the bytes that read as a call: E8 with a target inside the extent, and FF /2. It does
// not know where instructions begin, so it finds every call and a few more. It tests eight places at a time.
func appendX86Returns(returns []symbolize.Address, code Piece, size int, extent symbolize.Range) []symbolize.Address {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	zeroBytes := func(w uint64) uint64 { return ^((w&low7 + low7) | w | low7) }
	for i := 0; i < size; i += 8 {
		var window *[16]byte
		if rest := code.Data[i:]; len(rest) >= len(window) {
			window = (*[16]byte)(rest)
		} else {
			window = new([16]byte)
			copy(window[:], rest)
		}
		opcodes, next := binary.LittleEndian.Uint64(window[:]), binary.LittleEndian.Uint64(window[1:])
		for hits := zeroBytes(opcodes^0xe8*ones) | zeroBytes(^opcodes|(next&(0x38*ones)^0x10*ones)); hits != 0; hits &= hits - 1 {
			at := bits.TrailingZeros64(hits) >> 3 & 7
			after := code.Address + symbolize.Address(i+at)
			if window[at] == 0xff {
				after += indirectCallSize(window[at+1], window[at+2])
			} else if after += 5; !extent.Contains(after + symbolize.Address(int32(binary.LittleEndian.Uint32(window[at+1:])))) {
				continue
			}
			returns = append(returns, after)
			// A short call may be read inside a longer one.
			for n := len(returns) - 1; n > 0 && returns[n] < returns[n-1]; n-- {
				returns[n], returns[n-1] = returns[n-1], returns[n]
			}
		}
	}
	return returns
}

func indirectCallSize(modRM, sib byte) symbolize.Address {
	mode, base := modRM>>6, modRM&7
	size := [4]symbolize.Address{2, 3, 6, 2}[mode]
	if mode != 3 && base == 4 {
		size, base = size+1, sib&7
	}
	if mode == 0 && base == 5 {
		size += 4
	}
	return size
}
