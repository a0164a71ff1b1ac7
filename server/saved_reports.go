package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize/report"
)

// unsharedLifetime is how long a report that was pasted or dropped keeps its page, unless it is shared.
const unsharedLifetime = 24 * time.Hour

// SaveReport keeps a report's raw stacks, and nothing else of the log or the core that they came from.
func (s *Service) SaveReport(ctx context.Context, parsed *report.Parsed, by string, shared bool) (*model.SavedReport, error) {
	var packed bytes.Buffer
	packer := s2.NewWriter(&packed, s2.WriterBetterCompression())
	if err := errors.Join(json.NewEncoder(packer).Encode(parsed), packer.Close()); err != nil {
		return nil, fmt.Errorf("encode the report: %w", err)
	}
	lifetime := unsharedLifetime
	if shared {
		lifetime = 0
	}
	return s.store.SaveReport(ctx, strings.ToLower(rand.Text()), by, lifetime, packed.Bytes())
}

// SavedReport returns a report as SaveReport was given it.
func (s *Service) SavedReport(ctx context.Context, id string) (*model.SavedReport, *report.Parsed, error) {
	if err := checkReportID(id); err != nil {
		return nil, nil, err
	}
	saved, packed, err := s.store.SavedReport(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	parsed := &report.Parsed{}
	if err := json.NewDecoder(s2.NewReader(bytes.NewReader(packed))).Decode(parsed); err != nil {
		return nil, nil, fmt.Errorf("decode the report %s: %v", id, err)
	}
	return saved, parsed, nil
}

func checkReportID(id string) error { return model.CheckText("the report's ID", id) }

// ShareReport keeps a saved report until it is deleted.
func (s *Service) ShareReport(ctx context.Context, id string) error {
	if err := checkReportID(id); err != nil {
		return err
	}
	return s.store.KeepReport(ctx, id)
}

// DeleteReport deletes a saved report, for the token that saved it or an admin.
func (s *Service) DeleteReport(ctx context.Context, id string, by *model.Token) error {
	if err := checkReportID(id); err != nil {
		return err
	}
	saved, _, err := s.store.SavedReport(ctx, id)
	if err != nil {
		return err
	}
	if !saved.DeletableBy(by) {
		return model.Errorf(model.ErrForbidden, "only the token %q, which sent this report, or an admin may delete it", saved.SavedBy)
	}
	return s.store.DeleteReport(ctx, id)
}
