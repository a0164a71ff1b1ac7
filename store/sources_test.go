package store

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestASourceGoesWithItsLastBuild(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx, hash := t.Context(), strings.Repeat("ab", 32)
		ids := []symbolize.BuildID{"aaaaaaaa", "bbbbbbbb"}
		for _, id := range ids {
			add(t, s, string(id), symbolize.Identity{BuildID: id})
			must(s.LinkSources(ctx, id, map[string]string{"a.c": hash}))
		}
		check(s.PutSource(ctx, hash, []byte("text")))
		keptAfter := func(grace time.Duration) bool {
			must(s.CollectOriginals(ctx, grace))
			check(s.CollectSources(ctx, grace))
			_, err := s.Blobs.Size(ctx, SourceKey(hash))
			return err == nil
		}
		check(s.DeleteBuild(ctx, string(ids[0])))
		if !keptAfter(-time.Hour) || must(s.SourceHash(ctx, ids[1], "a.c")) != hash {
			t.Error("the other build lost its source")
		}
		check(s.DeleteBuild(ctx, string(ids[1])))
		if !keptAfter(time.Hour) || keptAfter(-time.Hour) {
			t.Error("the source must go after the grace, and not before")
		}
	})
}

func TestSessionsAndUnsharedReportsExpire(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		for name, lifetime := range map[string]time.Duration{"live": time.Hour, "expired": -time.Hour} {
			check(s.AddSession(ctx, HashToken(name), "", lifetime))
			must(s.SaveReport(ctx, name, "me", lifetime, []byte("{}")))
			for range 2 { // before and after the collection
				_, sessionErr := s.FindSession(ctx, HashToken(name), TokenHash{})
				_, _, reportErr := s.SavedReport(ctx, name)
				if gone := lifetime < 0; errors.Is(sessionErr, model.ErrNotFound) != gone || errors.Is(reportErr, model.ErrNotFound) != gone {
					t.Errorf("%s: got %v and %v", name, sessionErr, reportErr)
				}
				check(errors.Join(s.CollectSessions(ctx), s.CollectReports(ctx)))
			}
		}
		check(s.KeepReport(ctx, "live"))
		check(s.CollectReports(ctx))
		if saved, _, err := s.SavedReport(ctx, "live"); err != nil || !saved.ExpiresAt.IsZero() {
			t.Errorf("a shared report is %+v, %v", saved, err)
		}
	})
}
