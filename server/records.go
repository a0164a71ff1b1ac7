package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Records returns the next build, or after the builds the next saved report, and at the end the tokens.
func (s *Service) Records(ctx context.Context, after string) (*model.Records, error) {
	switch kind, last, _ := strings.Cut(after, ":"); {
	case model.CheckText("", last) != nil:
	case kind == "" || kind == "build":
		build, next, err := s.store.NextBuildRecord(ctx, last)
		if build == nil {
			return &model.Records{Next: "report:"}, err
		}
		return &model.Records{Builds: []model.BuildRecord{*build}, Next: "build:" + next}, err
	case kind == "report":
		return s.nextReportRecord(ctx, last)
	case kind == "token":
		tokens, err := s.store.TokenRecords(ctx)
		return &model.Records{Tokens: tokens}, err
	}
	return nil, badCursor(after)
}

func (s *Service) nextReportRecord(ctx context.Context, after string) (*model.Records, error) {
	ids, err := s.store.List(ctx, model.KindReport, after, 1)
	if len(ids) == 0 {
		return &model.Records{Next: "token:"}, err
	}
	page := &model.Records{Next: "report:" + ids[0]}
	saved, stacks, err := s.store.SavedReport(ctx, ids[0])
	if err == nil {
		page.Reports = []model.ReportRecord{{SavedReport: *saved, Stacks: stacks}}
	} else if !errors.Is(err, model.ErrNotFound) {
		return nil, err
	}
	return page, nil
}

// Restore adds another server's records. Their builds' files must have been uploaded.
func (s *Service) Restore(ctx context.Context, records model.Records) (*model.Restored, error) {
	if err := checkRecords(records); err != nil {
		return nil, err
	}
	restored := &model.Restored{Wanted: []string{}}
	for _, build := range records.Builds {
		missing, err := s.store.RestoreBuild(ctx, build)
		if err != nil {
			return nil, err
		}
		restored.Wanted = slices.AppendSeq(restored.Wanted, maps.Keys(missing))
	}
	for _, report := range records.Reports {
		if err := s.store.RestoreReport(ctx, report); err != nil {
			return nil, err
		}
	}
	var conflicts error
	for _, token := range records.Tokens {
		conflicts = errors.Join(conflicts, s.store.RestoreToken(ctx, token))
	}
	return restored, conflicts
}

func checkRecords(records model.Records) (err error) {
	need := func(holds bool, what string) {
		if !holds {
			err = cmp.Or(err, model.Errorf(symbolize.ErrInvalid, "a record needs %s; send it as GET /records gave it", what))
		}
	}
	isText := func(text string) bool { return text != "" && model.CheckText("", text) == nil }
	for _, build := range records.Builds {
		need(isText(string(build.ID)) && !build.CreatedAt.IsZero() && !build.LastUsedAt.IsZero(), "a build ID and its times")
		for _, labels := range build.Labels {
			err = cmp.Or(err, labels.Check())
		}
		for _, name := range build.Names {
			need(isText(name), "plain names")
		}
		for _, file := range build.Files {
			need(isSHA256(file.SHA256), "each file's SHA-256")
		}
		for _, source := range build.Sources {
			need(isSHA256(source.SHA256) && storablePath(source.Path), "each source's path and SHA-256")
		}
	}
	for _, report := range records.Reports {
		need(isText(report.ID) && isText(report.SavedBy) && len(report.Stacks) > 0, "a report's ID, author and stacks")
	}
	for _, token := range records.Tokens {
		need(isText(token.Name) && token.Scope.Valid() && len(token.SHA256) == sha256.Size, "a token's name, scope and hash")
	}
	return err
}

func isSHA256(text string) bool {
	digest, _ := hex.DecodeString(text)
	return len(digest) == sha256.Size && hex.EncodeToString(digest) == text
}

// OpenObject opens an original, even a rejected one, or a source. Unlike a download, it is no use of a build.
func (s *Service) OpenObject(ctx context.Context, kind model.Kind, sha256 string) (store.Blob, error) {
	switch {
	case !isSHA256(sha256):
		return nil, model.Errorf(symbolize.ErrInvalid, "%.80q is not a SHA-256; give 64 lower-case hex digits", sha256)
	case kind == model.KindOriginal:
		return s.store.Blobs.Open(ctx, store.OriginalKey(sha256))
	case kind == model.KindSource:
		return s.store.Blobs.Open(ctx, store.SourceKey(sha256))
	}
	return nil, model.Errorf(symbolize.ErrInvalid, "%.40q is neither original nor source", kind)
}
