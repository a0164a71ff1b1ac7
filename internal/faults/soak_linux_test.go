package faults

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

var (
	soakTime   = flag.Duration("soak", 0, "run TestSoak's mixed load for this long")
	soakBuilds = flag.Int("soak-builds", 10_000, "the builds that TestSoak starts with")
)

// seed stores builds as an upload does, but without a request or a process for each.
func seed(t *testing.T, backend testkit.Backend, count int) {
	st, dir := openStore(t, backend, t.TempDir()), t.TempDir()
	stop := testkit.Must(st.StartWorkers(4, func(ctx context.Context, task *store.Task) error {
		var out bytes.Buffer
		summary := testkit.Must(formats.Index(&out, []string{filepath.Join(dir, string(task.BuildID))}, formats.Options{}))
		file := testkit.Must(index.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len())))
		return st.Finish(ctx, task, store.Outcome{Index: file, FormatVersion: index.FormatVersion, Contents: model.ContentsOf(&summary, int64(out.Len()))})
	}))
	defer stop()
	var seeding errgroup.Group
	seeding.SetLimit(4)
	for build := range shop(count) {
		seeding.Go(func() error {
			content := build.file(t, "shop")
			file := store.NewFile{
				Name: "shop", SHA256: hashOf(content), Size: int64(len(content)), Identities: testkit.Must(formats.Identify(content)),
				Labels: model.Labels{Project: fmt.Sprint("project", build/10), Version: fmt.Sprint(build)},
			}
			testkit.Check(os.WriteFile(filepath.Join(dir, build.id()), content, 0o600))
			testkit.Check(st.PutOriginal(t.Context(), file.SHA256, bytes.NewReader(content), file.Size))
			_, err := st.AddFile(t.Context(), file)
			return err
		})
	}
	testkit.Check(seeding.Wait())
	for testkit.Must(st.Backlog(t.Context())) != (store.Backlog{}) {
		time.Sleep(200 * time.Millisecond)
	}
}

// soak is a mixed load on two replicas. The second keeps being killed; the first shows whether memory stays flat.
type soak struct {
	t        *testing.T
	replicas [2]*testkit.Server
	clients  [2]atomic.Pointer[client.Client]

	mu sync.Mutex
	// kept must answer for good, and deleted never again.
	kept, deleted []shop

	last                                                  atomic.Int64
	lookups, listings, uploads, cutOff, kills, childKills atomic.Int64
}

func (s *soak) anyClient() *client.Client { return s.clients[rand.IntN(2)].Load() }

// judge lets a request be cut off by a kill or told to come back, and nothing else.
func (s *soak) judge(counter *atomic.Int64, err error) bool {
	switch status := statusOf(err); {
	case err == nil:
		counter.Add(1)
	case errors.Is(err, errWrongAnswer), status != 0 && status != http.StatusServiceUnavailable:
		s.t.Error(err)
	default:
		s.cutOff.Add(1)
		time.Sleep(20 * time.Millisecond)
	}
	return err == nil
}

func (s *soak) lookUp() {
	s.mu.Lock()
	build := s.kept[rand.IntN(len(s.kept))]
	s.mu.Unlock()
	s.judge(&s.lookups, build.lookUp(s.t.Context(), s.anyClient()))
}

func (s *soak) list() {
	project := rand.IntN(*soakBuilds / 10)
	list, err := s.anyClient().Builds(s.t.Context(), model.BuildFilter{Labels: model.Labels{Project: fmt.Sprint("project", project)}})
	if s.judge(&s.listings, err) && (len(list.Builds) != 10 || list.Builds[0].Labels[0].Project != fmt.Sprint("project", project)) {
		s.t.Errorf("project%d lists %+v", project, list.Builds)
	}
}

// upload sends a new build, some as two files to any replicas, and deletes some again.
func (s *soak) upload() {
	build := shop(s.last.Add(1))
	if build%3 == 0 {
		s.judge(&s.uploads, put(s.t, s.anyClient(), "shop.stripped", build.file(s.t, "shop.stripped"), false))
	}
	// A lookup may be right to lack lines while only the stripped file is indexed, so those wait.
	wait := build%3 == 0 || build%2 == 0
	if !s.judge(&s.uploads, build.upload(s.t, s.anyClient(), wait)) {
		return
	}
	list := &s.kept
	if build%10 == 1 {
		if list = &s.deleted; !s.judge(new(atomic.Int64), s.anyClient().DeleteBuild(s.t.Context(), build.id())) {
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, build)
}

func (s *soak) kill() {
	if rand.IntN(2) == 0 {
		s.replicas[1].Kill()
		s.replicas[1].Start()
		s.clients[1].Store(s.replicas[1].As(testkit.AdminToken))
		s.kills.Add(1)
		return
	}
	for range 200 {
		if pids := indexers(s.replicas[0]); len(pids) > 0 && syscall.Kill(pids[0], syscall.SIGKILL) == nil {
			s.childKills.Add(1)
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func median[T ~int64](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("skipped: the long mixed load runs with -soak=10m")
	}
	large, small := testkit.PostgresAndS3(t), testkit.PostgresAndS3(t)
	start := time.Now()
	seed(t, large, *soakBuilds)
	seed(t, small, 10)
	t.Logf("seeded %d builds in %s", *soakBuilds, time.Since(start).Round(time.Second))

	s := &soak{t: t}
	for i := range s.replicas {
		// The cache is too small for the builds, so that it must evict.
		s.replicas[i] = testkit.Serve(t, large, "WHEREFROM_CACHE_SIZE=16MiB")
		s.clients[i].Store(s.replicas[i].As(testkit.AdminToken))
	}
	for build := range shop(*soakBuilds) {
		s.kept = append(s.kept, build)
	}
	s.last.Store(int64(*soakBuilds))
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 16
	end := time.Now().Add(*soakTime)
	var load sync.WaitGroup
	repeat := func(pause time.Duration, do func()) {
		load.Go(func() {
			for time.Now().Before(end) && !t.Failed() {
				time.Sleep(pause)
				do()
			}
		})
	}
	for range 4 {
		repeat(0, s.lookUp)
	}
	repeat(20*time.Millisecond, s.list)
	repeat(200*time.Millisecond, s.upload)
	repeat(200*time.Millisecond, s.upload)
	repeat(7*time.Second, s.kill)
	var resident []model.Size
	repeat(time.Second, func() { resident = append(resident, memory(s.replicas[0], "VmRSS")) })
	load.Wait()
	t.Logf("%s: %d lookups, %d listings, %d uploads, %d deletions; %d requests cut off or told to retry; killed %d servers and %d indexers",
		*soakTime, s.lookups.Load(), s.listings.Load(), s.uploads.Load(), len(s.deleted), s.cutOff.Load(), s.kills.Load(), s.childKills.Load())
	if t.Failed() {
		return
	}

	quarter := len(resident) / 4
	second, last := median(resident[quarter:2*quarter]), median(resident[3*quarter:])
	t.Logf("resident memory by quarter: %s, %s, %s, %s", median(resident[:quarter]), second, median(resident[2*quarter:3*quarter]), last)
	if last > second*5/4 {
		t.Error("memory is not flat")
	}
	testkit.Eventually(t, "every job is done", func() bool { return metric(t, s.replicas[0], "wherefrom_index_queue") == 0 })
	for _, build := range s.kept {
		wantOK(t, build.lookUp(t.Context(), s.anyClient()))
	}
	for _, build := range s.deleted {
		wantProblem(t, build.lookUp(t.Context(), s.anyClient()), 404, "no build")
	}
	wantCommand(t, s.replicas[0], true, "verify", "faults: 0")
	t.Logf("all %d acknowledged builds answer rightly, and verify finds no fault", len(s.kept))
	s.replicas[1].Kill()
	compareTimes(t, testkit.Serve(t, small), s.replicas[0])
}

// compareTimes takes turns between a store of ten builds and the large one.
func compareTimes(t *testing.T, small, large *testkit.Server) {
	list := func(filter model.BuildFilter) func(*client.Client, shop) error {
		return func(c *client.Client, _ shop) error {
			_, err := c.Builds(t.Context(), filter)
			return err
		}
	}
	lookUp := func(c *client.Client, build shop) error { return build.lookUp(t.Context(), c) }
	measures := []struct {
		name string
		do   func(*client.Client, shop) error
	}{
		{"first lookup in a build", lookUp},
		{"repeated lookup", lookUp},
		{"listing of the newest ten", list(model.BuildFilter{Limit: 10})},
		{"listing of a project's ten", list(model.BuildFilter{Labels: model.Labels{Project: "project0"}})},
	}
	times := make([][2][]time.Duration, len(measures))
	for range 20 {
		for side, s := range []*testkit.Server{small, large} {
			s.Stop()
			s.Start()
			time.Sleep(200 * time.Millisecond) // for the pass of tidying at the start
			first := shop(side * rand.IntN(*soakBuilds-9))
			for m, measure := range measures {
				for build := first; build < first+10; build++ {
					start := time.Now()
					wantOK(t, measure.do(s.Client, build))
					times[m][side] = append(times[m][side], time.Since(start))
				}
			}
		}
	}
	for m, measure := range measures {
		few, many := median(times[m][0]), median(times[m][1])
		t.Logf("%-27s ten builds %9s, %d builds %9s: %.2fx", measure.name, few, *soakBuilds, many, float64(many)/float64(few))
		if many > 2*few {
			t.Errorf("%s takes more than twice as long", measure.name)
		}
	}
}
