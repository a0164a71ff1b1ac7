package stack

import (
	"context"
	"encoding/binary"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
)

// CodeBytes is a stretch of a process's code. A frame's address is that of Bytes[At].
type CodeBytes struct {
	Bytes []byte `json:"bytes"`
	At    int    `json:"at"`
}

const (
	directCallSize = 5 // e8 and a distance
	maxCallSize    = 7 // ff /2 with an index and a displacement
)

// judgeCode compares the calls in the bytes with the build's, which is all that an index keeps of code.
func (st *step) judgeCode(ctx context.Context) error {
	if st.Code == nil || !st.linked || len(st.Code.Bytes) <= maxCallSize {
		return nil
	}
	code, start := st.Code.Bytes, st.link-symbolize.Address(st.Code.At)
	ends := make([]symbolize.Address, len(code)-maxCallSize+1)
	for i := range ends {
		ends[i] = start + symbolize.Address(maxCallSize+i)
	}
	verdicts, err := calls.FollowCall(ctx, st.image.build.Index, ends)
	if err != nil {
		return err
	}
	for i, end := range ends {
		before, inBuild := code[i:maxCallSize+i], st.image.summary().Code
		last := before[maxCallSize-directCallSize:]
		direct := last[0] == 0xe8 && inBuild.Contains(end+symbolize.Address(int32(binary.LittleEndian.Uint32(last[1:]))))
		witness := &step{Frame: &Frame{Address: st.Address + end - st.link}, link: end, linked: true}
		switch {
		case verdicts[i] == calls.Yes && direct:
			st.image.fit.count(witness, "")
		case verdicts[i] == calls.Yes && last[0] != 0xe8 && !mayEndIndirectCall(before), verdicts[i] == calls.No && direct && inBuild.Contains(end-directCallSize):
			st.image.fit.count(witness, "has other code before it")
		}
	}
	return nil
}

func mayEndIndirectCall(code []byte) bool {
	for i := range len(code) - 1 {
		if code[i] == 0xff && code[i+1]&0x38 == 0x10 {
			return true
		}
	}
	return false
}
