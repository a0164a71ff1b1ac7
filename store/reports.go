package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
)

// SaveReport keeps a report's encoded stacks for a while, or with no lifetime until it is deleted.
func (s *Store) SaveReport(ctx context.Context, id, by string, lifetime time.Duration, stacks []byte) (*model.SavedReport, error) {
	saved := &model.SavedReport{ID: id, Path: model.ReportPath(id), SavedBy: by, SavedAt: now()}
	if lifetime != 0 {
		saved.ExpiresAt = saved.SavedAt.Add(lifetime)
	}
	_, err := s.exec(ctx, `INSERT INTO saved_reports (id, stacks, saved_by, saved_at, expires_at) VALUES ($1, $2, $3, $4, $5)`,
		id, stacks, by, saved.SavedAt, sql.NullTime{Time: saved.ExpiresAt, Valid: lifetime != 0})
	return saved, err
}

const liveReport = `id = $1 AND (expires_at IS NULL OR expires_at > $2)`

var errNoReport = model.Errorf(model.ErrNotFound, "there is no such report; it was deleted, or was not shared and has expired")

// SavedReport returns a report and its encoded stacks.
func (s *Store) SavedReport(ctx context.Context, id string) (saved *model.SavedReport, stacks []byte, err error) {
	err = eachRow(ctx, s.reader, `SELECT stacks, saved_by, saved_at, expires_at FROM saved_reports WHERE `+liveReport,
		[]any{id, now()}, func(r row) error {
			saved = &model.SavedReport{ID: id, Path: model.ReportPath(id)}
			var expiry sql.NullTime
			err := r.Scan(&stacks, &saved.SavedBy, &saved.SavedAt, &expiry)
			saved.SavedAt, saved.ExpiresAt = saved.SavedAt.UTC(), expiry.Time.UTC()
			return err
		})
	if err == nil && saved == nil {
		err = errNoReport
	}
	return saved, stacks, err
}

// KeepReport keeps a report until it is deleted.
func (s *Store) KeepReport(ctx context.Context, id string) error {
	return s.changeReport(ctx, `UPDATE saved_reports SET expires_at = NULL`, id)
}

// DeleteReport deletes a saved report.
func (s *Store) DeleteReport(ctx context.Context, id string) error {
	return s.changeReport(ctx, `DELETE FROM saved_reports`, id)
}

func (s *Store) changeReport(ctx context.Context, statement, id string) error {
	changed, err := s.exec(ctx, statement+` WHERE `+liveReport, id, now())
	if err == nil && !changed {
		err = errNoReport
	}
	return err
}

// CollectReports deletes the reports that have expired.
func (s *Store) CollectReports(ctx context.Context) error {
	_, err := s.exec(ctx, `DELETE FROM saved_reports WHERE expires_at <= $1`, now())
	return err
}
