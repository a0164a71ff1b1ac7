package msvc

import (
	"strconv"
	"strings"
)

// A Type is a C or C++ type, spelled as gdb spells it. It is kept as the text on either side of the
// place where a declaration's name would stand, as that is where each derived type adds to it.
type Type struct {
	left, right string
	pointer     bool // qualifiers follow it
	suffixed    bool // a pointer to it needs parentheses
}

// Named is a type that has a name.
func Named(name string) Type { return Type{left: name} }

func (t Type) String() string { return t.left + t.right }

// Len is the length of the type's text.
func (t Type) Len() int { return len(t.left) + len(t.right) }

// Qualified adds const and volatile.
func (t Type) Qualified(isConst, isVolatile bool) Type {
	var words string
	switch {
	case isConst && isVolatile:
		words = "const volatile"
	case isConst:
		words = "const"
	case isVolatile:
		words = "volatile"
	default:
		return t
	}
	switch {
	case t.pointer && !strings.HasSuffix(strings.TrimSpace(t.left), words):
		t.left = strings.TrimSpace(t.left) + " " + words
	case !t.pointer && !strings.HasPrefix(t.left, words+" "):
		t.left = words + " " + t.left
	}
	return t
}

// Pointer is a pointer or reference to the type. The operator is *, &, && or Class::*.
func (t Type) Pointer(operator string) Type {
	if t.suffixed {
		return Type{left: t.spaced() + "(" + operator, right: ")" + t.right, pointer: true}
	}
	return Type{left: t.spaced() + operator, right: t.right, pointer: true}
}

// Array is an array of the type. A length of 0 is an unknown one.
func (t Type) Array(length uint64) Type {
	bound := "[]"
	if length > 0 {
		bound = "[" + strconv.FormatUint(length, 10) + "]"
	}
	return Type{left: t.spaced(), right: bound + t.right, pointer: t.pointer, suffixed: true}
}

// Function is a function that returns the type.
func (t Type) Function(parameters []string) Type {
	list := "void"
	if len(parameters) > 0 {
		list = strings.Join(parameters, ", ")
	}
	return Type{left: t.spaced(), right: "(" + list + ")" + t.right, suffixed: true}
}

func (t Type) spaced() string {
	if t.left == "" || strings.IndexByte("*& ", t.left[len(t.left)-1]) >= 0 {
		return t.left
	}
	return t.left + " "
}
