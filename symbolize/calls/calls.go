// Package calls keeps what a build says about its calls: which addresses follow one, which tells a true
// return address from a false one, and where tail calls lead, which restores the frames that they removed.
//
// Its tables are:
//
//	calls.code      return addresses that the code's bytes allow; a record is a key and the distances to those after it
//	calls.listed    the same from debug information, for a build whose code was not read
//	calls.targets   records of (distance from the last return address, target), for calls that may go on by a tail call
//	calls.tails     by a function's entry: (return address less the entry, target) for each of its tail calls
//	calls.parts     by the end of a function's split-off part: the function's entry
//	calls.exports   by the hash of a shared library's function's name: its entry
package calls

import (
	"context"
	"encoding/binary"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

const (
	tableCode    = "calls.code"
	tableListed  = "calls.listed"
	tableTargets = "calls.targets"
	tableTails   = "calls.tails"
	tableParts   = "calls.parts"
	tableExports = "calls.exports"
)

// perRecord is how many addresses share a record, and so how many a lookup may have to step over.
const perRecord = 256

// A Verdict says whether an address follows a call.
type Verdict uint8

// The verdicts.
const (
	Unknown Verdict = iota
	Yes
	No
)

// FollowCall says of each link-time address whether the instruction before it is a call.
//
// Only the code's bytes can say No, since debug information lists just some calls. A few addresses that
// stand in a stack as return addresses follow no call: a signal trampoline, runtime.goexit, the
// instruction that Go's runtime.sigpanic interrupted, and GHC's continuations.
func FollowCall(ctx context.Context, ix *index.Index, addresses []symbolize.Address) (verdicts []Verdict, err error) {
	defer cursor.Catch(&err, "the index's calls")
	table, absent := ix.Table(tableCode), No
	if !readsCode(ix.Summary()) {
		table, absent = ix.Table(tableListed), Unknown
	}
	keys := make([]uint64, len(addresses))
	for i, address := range addresses {
		keys[i] = uint64(address)
	}
	cursor.Check(table.Prefetch(ctx, keys...))
	verdicts = make([]Verdict, len(keys))
	var first, before, at uint64 // the record's key, and the last two addresses read from it
	var c cursor.Cursor
	for i, key := range keys {
		record, found, err := table.Floor(ctx, key)
		cursor.Check(err)
		if i == 0 || record.Key != first || key <= before { // ascending keys go on where the last one stopped
			first, before, at, c = record.Key, record.Key, record.Key, cursor.Cursor{Data: record.Value}
		}
		for at < key && c.Left() > 0 {
			before, at = at, at+c.Uleb()
		}
		if verdicts[i] = absent; found && at == key {
			verdicts[i] = Yes
		}
	}
	return verdicts, nil
}

// readsCode reports whether a build's return addresses come from its code.
func readsCode(s *index.Summary) bool {
	return s.HasCode && (s.Arch == "x86_64" || s.Arch == "aarch64")
}

// writeAddresses stores sorted addresses.
func writeAddresses(records *index.SortedRecords, addresses []symbolize.Address) {
	var value []byte
	for len(addresses) > 0 {
		n := min(perRecord, len(addresses))
		value = value[:0]
		for i := 1; i < n; i++ {
			value = binary.AppendUvarint(value, uint64(addresses[i]-addresses[i-1]))
		}
		records.Add(uint64(addresses[0]), value)
		addresses = addresses[n:]
	}
}
