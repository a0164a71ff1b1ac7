package ghc

// A ClosureType is the type field of an info table.
type ClosureType uint8

// The closure types that the decoders tell apart. The numbers are those of the runtime's ClosureTypes.h.
const (
	constr        ClosureType = 1
	constrNoCAF   ClosureType = 7
	fun           ClosureType = 8
	funStatic     ClosureType = 14
	thunk         ClosureType = 15
	thunkStatic   ClosureType = 21
	thunkSelector ClosureType = 22
	indStatic     ClosureType = 28

	RetBCO          ClosureType = 29
	RetSmall        ClosureType = 30
	RetBig          ClosureType = 31
	RetFun          ClosureType = 32
	UpdateFrame     ClosureType = 33
	CatchFrame      ClosureType = 34
	UnderflowFrame  ClosureType = 35
	StopFrame       ClosureType = 36
	stackObject     ClosureType = 53
	AtomicallyFrame ClosureType = 55
	CatchRetryFrame ClosureType = 56
	CatchSTMFrame   ClosureType = 57
	AnnFrame        ClosureType = 65

	lastType = AnnFrame
)

var typeNames = [lastType + 1]string{
	1: "CONSTR", "CONSTR_1_0", "CONSTR_0_1", "CONSTR_2_0", "CONSTR_1_1", "CONSTR_0_2", "CONSTR_NOCAF",
	"FUN", "FUN_1_0", "FUN_0_1", "FUN_2_0", "FUN_1_1", "FUN_0_2", "FUN_STATIC",
	"THUNK", "THUNK_1_0", "THUNK_0_1", "THUNK_2_0", "THUNK_1_1", "THUNK_0_2", "THUNK_STATIC", "THUNK_SELECTOR",
	"BCO", "AP", "PAP", "AP_STACK", "IND", "IND_STATIC",
	"RET_BCO", "RET_SMALL", "RET_BIG", "RET_FUN", "UPDATE_FRAME", "CATCH_FRAME", "UNDERFLOW_FRAME", "STOP_FRAME",
	"BLOCKING_QUEUE", "BLACKHOLE", "MVAR_CLEAN", "MVAR_DIRTY", "TVAR", "ARR_WORDS",
	"MUT_ARR_PTRS_CLEAN", "MUT_ARR_PTRS_DIRTY", "MUT_ARR_PTRS_FROZEN_DIRTY", "MUT_ARR_PTRS_FROZEN_CLEAN",
	"MUT_VAR_CLEAN", "MUT_VAR_DIRTY", "WEAK", "PRIM", "MUT_PRIM", "TSO", "STACK", "TREC_CHUNK",
	"ATOMICALLY_FRAME", "CATCH_RETRY_FRAME", "CATCH_STM_FRAME", "WHITEHOLE",
	"SMALL_MUT_ARR_PTRS_CLEAN", "SMALL_MUT_ARR_PTRS_DIRTY", "SMALL_MUT_ARR_PTRS_FROZEN_DIRTY", "SMALL_MUT_ARR_PTRS_FROZEN_CLEAN",
	"COMPACT_NFDATA", "CONTINUATION", "ANN_FRAME",
}

// String gives the runtime's name for the type, or nothing if it has none.
func (t ClosureType) String() string {
	if t > lastType {
		return ""
	}
	return typeNames[t]
}

func (t ClosureType) isConstructor() bool { return constr <= t && t <= constrNoCAF }
func (t ClosureType) isFunction() bool    { return fun <= t && t <= funStatic }
func (t ClosureType) isThunk() bool       { return thunk <= t && t <= thunkSelector }

func (t ClosureType) isFrame() bool {
	return RetBCO <= t && t <= StopFrame || AtomicallyFrame <= t && t <= CatchSTMFrame || t == AnnFrame
}

// isCompiled reports whether the compiler makes tables of this type. Only the runtime has the others.
func (t ClosureType) isCompiled() bool { return t <= thunkSelector || t == RetSmall || t == RetBig }

// canBeStatic reports whether a closure in a file's data can have this type.
func (t ClosureType) canBeStatic() bool {
	return t.isConstructor() || t == funStatic || t == thunkStatic || t == indStatic
}
