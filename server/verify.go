package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

var verifyOrder = []model.Kind{model.KindOriginal, model.KindSource, model.KindIndex, model.KindReport}

// Verify checks the next things in the store, for a few seconds so that no proxy
// gives up on it. A cursor is a kind and the last ID that was checked.
func (s *Service) Verify(ctx context.Context, dryRun bool, after string) (*model.Verified, error) {
	const step, stepTime = 500, 5 * time.Second
	name, last, _ := strings.Cut(after, ":")
	kind := cmp.Or(model.Kind(name), verifyOrder[0])
	place := slices.Index(verifyOrder, kind)
	if place < 0 || model.CheckText("", last) != nil {
		return nil, badCursor(after)
	}
	ids, err := s.store.List(ctx, kind, last, step)
	if err != nil {
		return nil, err
	}
	verified := &model.Verified{Checked: map[model.Kind]int{}, Faults: []model.Fault{}}
	start := time.Now()
	for i, id := range ids {
		if err := s.check(ctx, kind, id, !dryRun); errors.Is(err, symbolize.ErrDamaged) {
			s.log.Error().Str("kind", string(kind)).Str("id", id).Err(err).Msg("found damage")
			verified.Faults = append(verified.Faults, model.Fault{Kind: kind, ID: id, Detail: err.Error(), Rebuilding: kind == model.KindIndex && !dryRun})
		} else if err != nil {
			return nil, err
		}
		verified.Checked[kind]++
		if i == step-1 || time.Since(start) > stepTime {
			verified.Next = string(kind) + ":" + id
			return verified, nil
		}
	}
	if place+1 < len(verifyOrder) {
		verified.Next = string(verifyOrder[place+1]) + ":"
	}
	return verified, nil
}

func badCursor(after string) error {
	return model.Errorf(symbolize.ErrInvalid, "after=%.160q is not a cursor; pass the `next` of the page before", after)
}

// check fails with symbolize.ErrDamaged for a fault. What was deleted meanwhile has none.
func (s *Service) check(ctx context.Context, kind model.Kind, id string, mend bool) (err error) {
	switch kind {
	case model.KindOriginal:
		err = s.store.CheckOriginal(ctx, id, mend)
	case model.KindSource:
		err = s.store.CheckSource(ctx, id, mend)
	case model.KindIndex:
		err = s.checkIndex(ctx, id, mend)
	case model.KindReport:
		err = s.checkReport(ctx, id)
	}
	if errors.Is(err, model.ErrNotFound) {
		return nil
	}
	return err
}

func (s *Service) checkIndex(ctx context.Context, id string, mend bool) error {
	found, err := s.store.FindIndex(ctx, id, 0)
	if err != nil || found.IndexID == 0 {
		return err
	}
	opened, fault := index.Open(found.Directory, s.store.BlockSource(found.IndexID), s.library.blocks)
	if fault == nil {
		fault = opened.Verify(ctx)
	}
	if fault == nil || errors.Is(fault, model.ErrUnavailable) {
		return fault
	}
	if errors.Is(fault, store.ErrIndexGone) {
		if now, err := s.store.FindIndex(ctx, id, found.IndexID); err != nil || now.IndexID != found.IndexID {
			return err
		}
		fault = errors.New("blocks are missing")
	}
	if !mend {
		return model.Errorf(symbolize.ErrDamaged, "the index of %s is bad (%v); `wherefrom verify` rebuilds it", found.Name, fault)
	}
	if discarded, err := s.store.DiscardIndex(ctx, found); err != nil || !discarded {
		return err
	}
	return model.Errorf(symbolize.ErrDamaged, "the index of %s was bad (%v), and is being rebuilt", found.Name, fault)
}

// checkReport relies on the checksums of the compressed stream.
func (s *Service) checkReport(ctx context.Context, id string) error {
	saved, packed, err := s.store.SavedReport(ctx, id)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, s2.NewReader(bytes.NewReader(packed))); err != nil {
		return model.Errorf(symbolize.ErrDamaged, "the report that %s saved cannot be read (%v); restore it from a backup, or delete it", saved.SavedBy, err)
	}
	return nil
}
