// Package model holds the plain types and the error categories that the store,
// the server, the pages and the client share.
package model

import (
	"errors"
	"fmt"
)

// The categories of error, beside those of package symbolize. The server maps
// each to one HTTP status.
var (
	ErrUnauthenticated = errors.New("no valid token")
	ErrForbidden       = errors.New("not allowed")
	ErrNotFound        = errors.New("not found")
	ErrConflict        = errors.New("conflict")
	// ErrIndexing means that a build is known, but has no index yet.
	ErrIndexing = errors.New("still indexing")
	// ErrBusy means that too many requests of the kind are running.
	ErrBusy = errors.New("busy")
	// ErrUnavailable means that the same request may succeed later.
	ErrUnavailable = errors.New("unavailable")
)

// Errorf is fmt.Errorf for an error that belongs to a category, whose own text
// stays out of the message.
func Errorf(category error, format string, args ...any) error {
	return categorized{category, fmt.Errorf(format, args...)}
}

type categorized struct{ category, err error }

func (e categorized) Error() string   { return e.err.Error() }
func (e categorized) Unwrap() []error { return []error{e.category, e.err} }

// Outage is a failure of something that the service depends on. Its cause may
// name hosts and accounts, so users are told only the part.
type Outage struct {
	Part  string // such as "the database"
	Cause error
}

func (e *Outage) Error() string   { return e.Part + " is unavailable: " + e.Cause.Error() }
func (e *Outage) Unwrap() []error { return []error{ErrUnavailable, e.Cause} }

// Problem is an error as the API sends it (RFC 9457).
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }
