package unwind

import (
	"bytes"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// The call frame instructions, DW_CFA_*. The first three hold an operand in their low six bits.
const (
	cfaAdvanceLoc = 0x40
	cfaOffset     = 0x80
	cfaRestore    = 0xc0

	cfaNop                    = 0x00
	cfaSetLoc                 = 0x01
	cfaAdvanceLoc1            = 0x02
	cfaAdvanceLoc2            = 0x03
	cfaAdvanceLoc4            = 0x04
	cfaOffsetExtended         = 0x05
	cfaRestoreExtended        = 0x06
	cfaUndefined              = 0x07
	cfaSameValue              = 0x08
	cfaRegister               = 0x09
	cfaRememberState          = 0x0a
	cfaRestoreState           = 0x0b
	cfaDefCFA                 = 0x0c
	cfaDefCFARegister         = 0x0d
	cfaDefCFAOffset           = 0x0e
	cfaDefCFAExpression       = 0x0f
	cfaExpression             = 0x10
	cfaOffsetExtendedSF       = 0x11
	cfaDefCFASF               = 0x12
	cfaDefCFAOffsetSF         = 0x13
	cfaValOffset              = 0x14
	cfaValOffsetSF            = 0x15
	cfaValExpression          = 0x16
	cfaNegateRAStateWithPC    = 0x2c
	cfaNegateRAState          = 0x2d
	cfaArgsSize               = 0x2e
	cfaNegativeOffsetExtended = 0x2f
)

// An interpreter runs call frame instructions, and gives the table a row wherever the address moves on.
type interpreter struct {
	machine *machine
	table   *tableWriter

	cie        *cie
	rule       rule
	remembered []rule
}

// run adds one function's rows.
func (in *interpreter) run(f *fde) {
	in.cie, in.remembered = f.cie, in.remembered[:0]
	c := f.cie.section.Cursor
	if f.cie.initial == nil {
		in.rule = rule{cfa: recipe{how: unknown}}
		in.rule.registers[slotStack] = recipe{how: sum, base: baseCFA}
		f.cie.initial = new(in.rule)
		in.execute(cursor.Cursor{Data: f.cie.instructions, BigEndian: c.BigEndian}, symbolize.Range{})
		*f.cie.initial = in.rule
	}
	in.rule = *f.cie.initial
	c.Data, c.Pos = c.Data[:f.end], f.start
	in.execute(c, f.Range)
}

func (in *interpreter) execute(c cursor.Cursor, code symbolize.Range) {
	at, r := code.Start, &in.rule
	for c.Left() > 0 {
		var advance uint64
		switch op := c.U8(); {
		case op == cfaNop:
		case op == cfaDefCFAOffset:
			r.cfa.offset = int32(c.Uleb())
		case op >= cfaRestore:
			in.restore(uint64(op - cfaRestore))
		case op >= cfaOffset:
			in.set(uint64(op-cfaOffset), in.fromCFA(saved, int64(c.Uleb())))
		case op >= cfaAdvanceLoc:
			advance = uint64(op-cfaAdvanceLoc) * in.cie.codeAlign
		case op >= cfaAdvanceLoc1 && op <= cfaAdvanceLoc4:
			advance = c.Uint(1<<(op-cfaAdvanceLoc1)) * in.cie.codeAlign
		case op == cfaSetLoc:
			advance = uint64(in.cie.section.pointer(&c, in.cie.encoding) - at)
		case !in.executeRare(op, &c):
			r.cfa, c.Pos = recipe{how: unknown}, len(c.Data)
		}
		if advance >= uint64(code.End-at) && advance > 0 {
			break
		}
		if advance > 0 {
			in.table.addRow(at, r)
			at += symbolize.Address(advance)
		}
	}
	if at < code.End {
		in.table.addRow(at, r)
	}
}

// executeRare reports whether it knows the instruction.
func (in *interpreter) executeRare(op byte, c *cursor.Cursor) bool {
	r := &in.rule
	switch op {
	case cfaRememberState:
		in.remembered = append(in.remembered, *r)
	case cfaRestoreState:
		last := len(in.remembered) - 1
		if last < 0 {
			return false
		}
		*r, in.remembered = in.remembered[last], in.remembered[:last]
	case cfaDefCFA:
		r.cfa, r.addend = recipe{sum, uint16(c.Uleb()), int32(c.Uleb())}, 0
	case cfaDefCFASF:
		r.cfa, r.addend = recipe{sum, uint16(c.Uleb()), int32(c.Sleb() * in.cie.dataAlign)}, 0
	case cfaDefCFARegister:
		r.cfa.how, r.cfa.base, r.addend = sum, uint16(c.Uleb()), 0
	case cfaDefCFAOffsetSF:
		r.cfa.offset = int32(c.Sleb() * in.cie.dataAlign)
	case cfaDefCFAExpression:
		r.cfa, r.addend = cfaRecipe(c.Sub(int(c.Uleb())))
	case cfaOffsetExtended:
		in.set(c.Uleb(), in.fromCFA(saved, int64(c.Uleb())))
	case cfaOffsetExtendedSF:
		in.set(c.Uleb(), in.fromCFA(saved, c.Sleb()))
	case cfaNegativeOffsetExtended:
		in.set(c.Uleb(), in.fromCFA(saved, -int64(c.Uleb())))
	case cfaValOffset:
		in.set(c.Uleb(), in.fromCFA(sum, int64(c.Uleb())))
	case cfaValOffsetSF:
		in.set(c.Uleb(), in.fromCFA(sum, c.Sleb()))
	case cfaRestoreExtended:
		in.restore(c.Uleb())
	case cfaUndefined:
		in.set(c.Uleb(), recipe{how: undefined})
	case cfaSameValue:
		in.set(c.Uleb(), recipe{how: unchanged})
	case cfaRegister:
		in.set(c.Uleb(), recipe{how: sum, base: uint16(c.Uleb())})
	case cfaExpression, cfaValExpression:
		in.set(c.Uleb(), registerRecipe(c.Sub(int(c.Uleb())), op == cfaExpression))
	case cfaArgsSize:
		c.Uleb()
	case cfaNegateRAState, cfaNegateRAStateWithPC: // a walk strips the signature from every return address
	default:
		return false
	}
	return true
}

func (in *interpreter) fromCFA(how uint16, factored int64) recipe {
	return recipe{how, baseCFA, int32(factored * in.cie.dataAlign)}
}

// slot is -1 for a register that rules do not restore.
func (in *interpreter) slot(register uint64) int {
	switch register {
	case in.cie.returnColumn:
		return slotReturn
	case uint64(in.machine.frame):
		return slotFrame
	case uint64(in.machine.stack):
		return slotStack
	case uint64(in.machine.base):
		return slotBase
	}
	return -1
}

func (in *interpreter) set(register uint64, r recipe) {
	if slot := in.slot(register); slot >= 0 {
		in.rule.registers[slot] = r
	}
}

func (in *interpreter) restore(register uint64) {
	if slot := in.slot(register); slot >= 0 {
		in.rule.registers[slot] = in.cie.initial.registers[slot]
	}
}

// The operations of an expression, DW_OP_*.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConstu     = 0x10
	opConsts     = 0x11
	opMinus      = 0x1c
	opPlus       = 0x22
	opPlusUconst = 0x23
	opLit0       = 0x30
	opBreg0      = 0x70
)

func cfaRecipe(c cursor.Cursor) (r recipe, addend int32) {
	// Linkers give all of a PLT one expression: rsp + 8 + ((rip & 15) >= N) << 3.
	const pltBefore, pltAfter = "\x77\x08\x80\x00\x3f\x1a", "\x2a\x33\x24\x22"
	if rest, ok := bytes.CutPrefix(c.Data, []byte(pltBefore)); ok && len(rest) > 0 && string(rest[1:]) == pltAfter {
		return recipe{plt, x86.stack, 8}, int32(rest[0]) - opLit0
	}
	if r, addend = reduce(c); r.base == baseCFA {
		return recipe{how: unknown}, 0
	}
	return r, addend
}

// registerRecipe reads an expression that gives a register's value, or with isAddress, where that was saved.
func registerRecipe(c cursor.Cursor, isAddress bool) recipe {
	r, addend := reduce(c)
	switch {
	case addend != 0, isAddress && r.how != sum:
		return recipe{how: unknown}
	case isAddress:
		r.how = saved
	}
	return r
}

// reduce brings an expression to the form base + offset, or word(base + offset) + addend. That covers
// what compilers write for realigned stacks, and runtimes for switching stacks.
func reduce(c cursor.Cursor) (r recipe, addend int32) {
	r = recipe{how: sum, base: baseCFA}
	var operand, add int32
	hasOperand := false
	for c.Left() > 0 {
		add = 0
		switch op := c.U8(); {
		case hasOperand && op == opPlus:
			add, hasOperand = operand, false
		case hasOperand && op == opMinus:
			add, hasOperand = -operand, false
		case hasOperand:
			return recipe{how: unknown}, 0
		case op >= opBreg0 && op < opBreg0+32 && c.Pos == 1:
			r.base, add = uint16(op-opBreg0), int32(c.Sleb())
		case op == opDeref && r.how == sum:
			r.how = saved
		case op == opPlusUconst:
			add = int32(c.Uleb())
		case op >= opLit0 && op < opLit0+32:
			operand, hasOperand = int32(op-opLit0), true
		case op == opConst1u:
			operand, hasOperand = int32(c.U8()), true
		case op == opConstu:
			operand, hasOperand = int32(c.Uleb()), true
		case op == opConsts:
			operand, hasOperand = int32(c.Sleb()), true
		default:
			return recipe{how: unknown}, 0
		}
		if r.how == sum {
			r.offset += add
		} else {
			addend += add
		}
	}
	if hasOperand {
		return recipe{how: unknown}, 0
	}
	return r, addend
}
