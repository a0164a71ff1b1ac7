package server

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

func (a *api) lookupRoutes() {
	a.route(http.MethodGet, "/builds/{id}/addresses/{address}", readers, a.getAddress)
	a.route(http.MethodPost, "/builds/{id}/resolve", readers, a.postResolve)
	a.route(http.MethodGet, "/builds/{id}/symbols", readers, a.getSymbols)
	a.route(http.MethodPost, "/stacks", readers, a.postStacks)
}

func (a *api) getAddress(w *reply, r *http.Request) error {
	address, err := symbolize.ParseAddress(pathParam(r, "address"))
	q := queryOf(r)
	request := model.ResolveRequest{
		Addresses:       symbolize.AddressList{address},
		ReturnAddresses: q.flag("return_address", q.flag("return_addresses", false)), // the latter is resolve's spelling
		LoadBias:        q.address("load_bias"),
	}
	context := q.context()
	if err := cmp.Or(err, q.err); err != nil {
		return err
	}
	locations, err := a.Resolve(r.Context(), pathParam(r, "id"), request)
	if err != nil {
		return err
	}
	location := locations.At(0)
	if context != noContext {
		if err := a.newQuoter(context).quote(r.Context(), pathParam(r, "id"), location.Frames); err != nil {
			return err
		}
	}
	return w.send(http.StatusOK, location)
}

func (a *api) postResolve(w *reply, r *http.Request) error {
	var request model.ResolveRequest
	err := readBody(r, a.settings.Lookup.bodyLimit(), func(body []byte) (err error) {
		request, err = decodeResolve(body)
		return err
	})
	q := queryOf(r)
	context := q.context()
	if err := cmp.Or(err, q.err); err != nil {
		return err
	}
	if q.Has("load_bias") || q.Has("return_address") || q.Has("return_addresses") {
		return model.Errorf(symbolize.ErrInvalid, "this route takes load_bias and return_addresses in the body, not in the query")
	}
	locations, err := a.Resolve(r.Context(), pathParam(r, "id"), request)
	if err != nil {
		return err
	}
	if context != noContext {
		quoted, err := a.quoteLocations(r.Context(), pathParam(r, "id"), locations, context)
		if err != nil {
			return err
		}
		return w.send(http.StatusOK, quoted)
	}
	w.setType(typeJSON)
	if w.text {
		return locations.WriteText(w)
	}
	return locations.WriteJSON(w)
}

// decodeResolve reads a leading list of addresses itself, since encoding/json
// would scan it twice more, and leaves it whatever follows or looks wrong.
func decodeResolve(body []byte) (model.ResolveRequest, error) {
	var request model.ResolveRequest
	if list, rest, ok := cutAddresses(body); ok && request.Addresses.UnmarshalJSON(list) == nil {
		if string(rest) == "}" {
			return request, nil
		}
		if more, ok := bytes.CutPrefix(rest, []byte(",")); ok {
			body = append([]byte("{"), more...)
		}
	}
	full := struct { // only this copy moves to the heap
		model.ResolveRequest
		LoadBias *symbolize.Address `json:"load_bias"` // which may be null
	}{ResolveRequest: request}
	if err := decodeLookup(body, &full); err != nil {
		return request, err
	}
	if full.Addresses == nil {
		return request, model.Errorf(symbolize.ErrInvalid, `the body has no addresses; send {"addresses": ["0x417da8"]}`)
	}
	if request = full.ResolveRequest; full.LoadBias != nil {
		request.LoadBias = *full.LoadBias
	}
	return request, nil
}

// cutAddresses splits a body that begins {"addresses": [ after the first ].
func cutAddresses(body []byte) (list, rest []byte, ok bool) {
	for _, token := range [...]string{"{", `"addresses"`, ":"} {
		if body, ok = bytes.CutPrefix(bytes.TrimSpace(body), []byte(token)); !ok {
			return nil, nil, false
		}
	}
	end := bytes.IndexByte(body, ']') + 1
	return bytes.TrimSpace(body[:end]), bytes.TrimSpace(body[end:]), end > 0
}

func (a *api) getSymbols(w *reply, r *http.Request) error {
	q := queryOf(r)
	search := index.SearchQuery{
		Text: q.Get("q"), Kind: q.Get("kind"), Module: q.Get("module"), File: q.Get("file"),
		Offset: q.count("after"), Limit: q.count("limit"),
	}
	if q.err != nil {
		return q.err
	}
	list, err := a.Symbols(r.Context(), pathParam(r, "id"), search)
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, list)
}

func (a *api) postStacks(w *reply, r *http.Request) error {
	var request stack.Request
	q := queryOf(r)
	context := q.context()
	err := readBody(r, a.settings.Lookup.bodyLimit(), func(body []byte) error { return decodeLookup(body, &request) })
	if err := cmp.Or(q.err, err); err != nil {
		return err
	}
	if request.Stacks == nil {
		return model.Errorf(symbolize.ErrInvalid, `the body has no stacks; send {"images": [{"build_id": "…"}], "stacks": [{"addresses": ["0x417da8"]}]}`)
	}
	report, err := a.Stacks(r.Context(), request)
	if err != nil {
		return err
	}
	if err := a.QuoteReport(r.Context(), report, context); err != nil {
		return err
	}
	if w.text {
		return w.send(http.StatusOK, report)
	}
	w.setType(typeJSON)
	return report.WriteJSON(w)
}
