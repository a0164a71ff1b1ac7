package dwarf

// A tag is a DW_TAG code.
type tag uint16

const (
	tagArrayType             tag = 0x01
	tagClassType             tag = 0x02
	tagEnumerationType       tag = 0x04
	tagFormalParameter       tag = 0x05
	tagPointerType           tag = 0x0f
	tagReferenceType         tag = 0x10
	tagStructureType         tag = 0x13
	tagSubroutineType        tag = 0x15
	tagTypedef               tag = 0x16
	tagUnionType             tag = 0x17
	tagUnspecifiedParameters tag = 0x18
	tagInlinedSubroutine     tag = 0x1d
	tagModule                tag = 0x1e
	tagPtrToMemberType       tag = 0x1f
	tagSubrangeType          tag = 0x21
	tagBaseType              tag = 0x24
	tagConstType             tag = 0x26
	tagSubprogram            tag = 0x2e
	tagVariable              tag = 0x34
	tagVolatileType          tag = 0x35
	tagRestrictType          tag = 0x37
	tagNamespace             tag = 0x39
	tagPartialUnit           tag = 0x3c
	tagRvalueReferenceType   tag = 0x42
	tagAtomicType            tag = 0x47
	tagCallSite              tag = 0x48
	tagGNUParameterPack      tag = 0x4108
	tagGNUCallSite           tag = 0x4109
)

// An attr numbers the attributes that are read, so that an entry can keep their values in an array.
type attr uint8

const (
	atIgnored attr = iota
	atName
	atLinkageName
	atLowPC
	atHighPC
	atRanges
	atOrigin
	atSpecification
	atType
	atDeclFile
	atDeclLine
	atDeclColumn
	atCallFile
	atCallLine
	atCallColumn
	atExternal
	atDeclaration
	atArtificial
	atPrototyped
	atLocation
	atByteSize
	atCount
	atUpperBound
	atContainingType
	atSignature
	atVector
	atIsResult
	atTrampoline
	atReturnPC
	atCallPC
	atTailCall
	atLanguage
	atStmtList
	atCompDir
	atStrOffsetsBase
	atAddrBase
	atRngListsBase
	atSplitRangesBase
	atSplitID
	atSplitName
	attrCount
)

const codeSibling = 0x01

var standardAttrs = [...]attr{
	0x02: atLocation, 0x03: atName, 0x0b: atByteSize, 0x10: atStmtList, 0x11: atLowPC, 0x12: atHighPC,
	0x13: atLanguage, 0x1b: atCompDir, 0x1d: atContainingType, 0x27: atPrototyped, 0x2f: atUpperBound,
	0x31: atOrigin, 0x34: atArtificial, 0x37: atCount, 0x39: atDeclColumn, 0x3a: atDeclFile, 0x3b: atDeclLine,
	0x3c: atDeclaration, 0x3f: atExternal, 0x47: atSpecification, 0x49: atType, 0x4b: atIsResult, 0x55: atRanges,
	0x56: atTrampoline, 0x57: atCallColumn, 0x58: atCallFile, 0x59: atCallLine, 0x69: atSignature,
	0x6e: atLinkageName, 0x72: atStrOffsetsBase, 0x73: atAddrBase, 0x74: atRngListsBase, 0x76: atSplitName, 0x7d: atReturnPC,
	0x7f: atOrigin, 0x81: atCallPC, 0x82: atTailCall,
}

// attrOf maps a DW_AT code. A vendor's attribute shares the place of the standard one that replaced it.
func attrOf(code uint64) attr {
	if code < uint64(len(standardAttrs)) {
		return standardAttrs[code]
	}
	switch code {
	case 0x2007: // MIPS_linkage_name
		return atLinkageName
	case 0x2107: // GNU_vector
		return atVector
	case 0x2115: // GNU_tail_call
		return atTailCall
	case 0x2130: // GNU_dwo_name
		return atSplitName
	case 0x2131: // GNU_dwo_id
		return atSplitID
	case 0x2132: // GNU_ranges_base
		return atSplitRangesBase
	case 0x2133: // GNU_addr_base
		return atAddrBase
	}
	return atIgnored
}

// A language is a family of DW_LANG codes that spell names and types alike.
type language uint8

const (
	langUnstated language = iota // as in the partial units of dwz
	langC
	langCpp
	langRust
	langGo
	langAssembly
	langOther
)

func languageOf(code uint64) language {
	switch code {
	case 0x01, 0x02, 0x0c, 0x10, 0x1d, 0x2c, 0x3e: // C89, C, C99, Objective-C, C11, C17, C23
		return langC
	case 0x04, 0x11, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a: // C++, Objective-C++, C++03 to C++23
		return langCpp
	case 0x1c:
		return langRust
	case 0x16:
		return langGo
	case 0x31, 0x8001:
		return langAssembly
	}
	return langOther
}
