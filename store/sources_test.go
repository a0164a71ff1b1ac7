package store

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestASourceGoesWithItsLastBuild(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx, hash := t.Context(), strings.Repeat("ab", 32)
		ids := []symbolize.BuildID{"aaaaaaaa", "bbbbbbbb"}
		for _, id := range ids {
			add(t, s, string(id), symbolize.Identity{BuildID: id})
			testkit.Must(s.LinkSources(ctx, id, map[string]string{"a.c": hash}))
		}
		testkit.Check(s.PutSource(ctx, hash, []byte("text")))
		keptAfter := func(grace time.Duration) bool {
			testkit.Must(s.CollectOriginals(ctx, grace))
			testkit.Check(s.CollectSources(ctx, grace))
			_, err := s.Blobs.Size(ctx, SourceKey(hash))
			return err == nil
		}
		testkit.Check(s.DeleteBuild(ctx, string(ids[0])))
		if !keptAfter(-time.Hour) || testkit.Must(s.SourceHash(ctx, ids[1], "a.c")) != hash {
			t.Error("the other build lost its source")
		}
		testkit.Check(s.DeleteBuild(ctx, string(ids[1])))
		if !keptAfter(time.Hour) || keptAfter(-time.Hour) {
			t.Error("the source must go after the grace, and not before")
		}
	})
}

func TestSessionsAndUnsharedReportsExpire(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		for name, lifetime := range map[string]time.Duration{"live": time.Hour, "expired": -time.Hour} {
			testkit.Check(s.AddSession(ctx, HashToken(name), "", lifetime))
			testkit.Must(s.SaveReport(ctx, name, "me", lifetime, []byte("{}")))
			for range 2 { // before and after the collection
				_, sessionErr := s.FindSession(ctx, HashToken(name), TokenHash{})
				_, _, reportErr := s.SavedReport(ctx, name)
				if gone := lifetime < 0; errors.Is(sessionErr, model.ErrNotFound) != gone || errors.Is(reportErr, model.ErrNotFound) != gone {
					t.Errorf("%s: got %v and %v", name, sessionErr, reportErr)
				}
				testkit.Check(errors.Join(s.CollectSessions(ctx), s.CollectReports(ctx)))
			}
		}
		testkit.Check(s.KeepReport(ctx, "live"))
		testkit.Check(s.CollectReports(ctx))
		if saved, _, err := s.SavedReport(ctx, "live"); err != nil || !saved.ExpiresAt.IsZero() {
			t.Errorf("a shared report is %+v, %v", saved, err)
		}
	})
}
