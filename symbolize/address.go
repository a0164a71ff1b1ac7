package symbolize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// An Address is a place in a program. Unless something says otherwise, it is a link-time address.
type Address uint64

const hexDigits = "0123456789abcdef"

// ParseAddress reads hex digits in either case, with or without 0x.
func ParseAddress(text string) (Address, error) {
	digits := strings.TrimSpace(text)
	if len(digits) > 2 && digits[0] == '0' && digits[1]|0x20 == 'x' {
		digits = digits[2:]
	}
	value, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %.80q is not an address; give up to 16 hex digits, such as 0x417da8", ErrInvalid, strings.Clone(text))
	}
	return Address(value), nil
}

// AppendHex appends the address as 0x and lower-case digits.
func (a Address) AppendHex(dst []byte) []byte {
	dst = append(dst, "0x"...)
	for shift := (bits.Len64(uint64(a)|1) - 1) &^ 3; shift >= 0; shift -= 4 {
		dst = append(dst, hexDigits[a>>shift&15])
	}
	return dst
}

func (a Address) String() string { return string(a.AppendHex(nil)) }

// MarshalText gives the form of [Address.AppendHex].
func (a Address) MarshalText() ([]byte, error) { return a.AppendHex(nil), nil }

// UnmarshalText reads the forms of [ParseAddress].
func (a *Address) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAddress(string(text))
	return err
}

// UnmarshalJSON reads a string of hex digits, or an integer, which is taken exactly.
func (a *Address) UnmarshalJSON(data []byte) error {
	if len(data) >= 2 && data[0] == '"' && data[len(data)-1] == '"' {
		return a.UnmarshalText(data[1 : len(data)-1])
	}
	value, err := strconv.ParseUint(string(data), 10, 64)
	if err != nil {
		return fmt.Errorf("%w: %.80s is not an address; give a string of hex digits or a whole number below 2^64", ErrInvalid, data)
	}
	*a = Address(value)
	return nil
}

// An AddressList is a JSON array of addresses that decodes without reflection.
type AddressList []Address

// UnmarshalJSON splits at commas, which no valid address holds.
func (l *AddressList) UnmarshalJSON(data []byte) error {
	inner, isArray := bytes.CutPrefix(data, []byte("["))
	if !isArray {
		return json.Unmarshal(data, (*[]Address)(l))
	}
	inner = bytes.TrimSpace(bytes.TrimSuffix(inner, []byte("]")))
	*l = make(AddressList, 0, bytes.Count(inner, []byte(","))+1)
	for len(inner) > 0 {
		if address, rest, ok := cutUsual(inner); ok {
			*l, inner = append(*l, address), rest
			continue
		}
		var item []byte
		item, inner, _ = bytes.Cut(inner, []byte(","))
		var address Address
		if err := address.UnmarshalJSON(bytes.TrimSpace(item)); err != nil {
			return fmt.Errorf("%w (item %d of the list)", err, len(*l)+1)
		}
		*l = append(*l, address)
	}
	return nil
}

var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte(hexDigits, byte(c)))
	}
	return values
}()

// cutUsual reads an item and its comma in one pass, if it is spelled as [Address.AppendHex] spells it.
func cutUsual(list []byte) (a Address, rest []byte, ok bool) {
	if len(list) > 0 && list[0] == ' ' {
		list = list[1:]
	}
	if len(list) < 3 || string(list[:3]) != `"0x` {
		return 0, nil, false
	}
	end := 3
	for ; end < len(list) && digitValues[list[end]] < 16; end++ {
		a = a<<4 | Address(digitValues[list[end]])
	}
	if end == 3 || end > 3+16 || end+2 > len(list) || string(list[end:end+2]) != `",` {
		return 0, nil, false
	}
	return a, list[end+2:], true
}

// A Range is the addresses from Start up to, but not including, End.
type Range struct {
	Start Address `json:"start"`
	End   Address `json:"end"`
}

// Contains reports whether the address is in the range.
func (r Range) Contains(a Address) bool { return r.Start <= a && a < r.End }

// Size is the number of addresses in the range.
func (r Range) Size() uint64 { return uint64(r.End - r.Start) }

// Ranges is a short list of ranges, such as a file's code sections.
type Ranges []Range

// Contains reports whether any of the ranges holds the address.
func (rs Ranges) Contains(a Address) bool {
	for _, r := range rs {
		if r.Contains(a) {
			return true
		}
	}
	return false
}

// A FileOffset is a place in a file, which is how profilers and the kernel name code.
type FileOffset uint64

// A Segment says where the loader puts a part of a file.
type Segment struct {
	Address  Address    `json:"address"`
	Size     uint64     `json:"size"`
	Offset   FileOffset `json:"offset"`
	FileSize uint64     `json:"file_size"`
	Code     bool       `json:"code,omitempty"`
	Writable bool       `json:"writable,omitempty"`
}

// Range is the segment's link-time addresses.
func (s Segment) Range() Range { return Range{s.Address, s.Address + Address(s.Size)} }
