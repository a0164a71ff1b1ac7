package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// parseRequest reads a [stack.Request] as JSON, the only form that GHC's stack words, OCaml's entries and call histories have.
func parseRequest(_ context.Context, in *input) (*Parsed, error) {
	data := bytes.TrimSpace(bytes.TrimPrefix(in.data, []byte("\ufeff")))
	var probe struct{ Images, Stacks []struct{} }
	if !bytes.HasPrefix(data, []byte("{")) || len(data) > DefaultMaxText || json.Unmarshal(data, &probe) != nil || probe.Images == nil || len(probe.Stacks) == 0 {
		return nil, nil
	}
	// A value of two bytes can take hundreds once it is decoded.
	if limit := DefaultMaxText / bytesPerLine; bytes.Count(data, []byte(",")) > limit {
		return nil, fmt.Errorf("%w: a report in JSON may have %d values; split it", symbolize.ErrTooLarge, limit)
	}
	p := &Parsed{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt load_bias would give plausible wrong lines
	if err := decoder.Decode(&p.Request); err != nil {
		return nil, fmt.Errorf("%w: the JSON has images and stacks, but not as they must be: %.200s", symbolize.ErrInvalid, err)
	}
	return p, nil
}
