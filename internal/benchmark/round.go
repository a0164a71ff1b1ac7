package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
)

const (
	batchSize  = 100_000
	stackDepth = 30
	mebibyte   = 1 << 20
)

// symcacheScript prints its own time, which leaves out Python's start.
const symcacheScript = `
import sys, time
from symbolic.debuginfo import Archive
began = time.perf_counter()
cache = next(Archive.open(sys.argv[1]).iter_objects()).make_symcache()
with open(sys.argv[2], "wb") as file:
    cache.dump_into(file)
print(time.perf_counter() - began)
`

// wrkScript sends the lines of a file as request bodies, round and round.
const wrkScript = `
local prepared, turn = {}, 0
function init(args)
  for line in io.lines(args[1]) do table.insert(prepared, wrk.format("POST", nil, nil, line)) end
end
function request()
  turn = turn % #prepared + 1
  return prepared[turn]
end
`

// A round is one turn of each program on one file. After its first error, its steps do nothing.
type round struct {
	*benchmark
	ctx       context.Context
	file, dir string
	addresses []string
	err       error
}

// inRound runs some steps in a new round, and gives what they measured.
func inRound[T any](ctx context.Context, b *benchmark, file string, steps func(*round) []T) ([]T, error) {
	dir, err := os.MkdirTemp("", "wherefrom-benchmark-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	r := &round{benchmark: b, ctx: ctx, file: file, dir: dir}
	r.addresses, r.err = drawAddresses(file, batchSize)
	measured := steps(r)
	return measured, r.err
}

func (r *round) compare() []cost {
	costs := r.convert()
	return append(costs, r.serve(costs[0].peer)...)
}

func (r *round) do(step func() error) {
	if r.err == nil {
		r.err = step()
	}
}

func (r *round) time(step func() error) float64 {
	start := time.Now()
	r.do(step)
	return time.Since(start).Seconds()
}

func (r *round) path(name string) string { return filepath.Join(r.dir, name) }

func (r *round) size(name string) (size float64) {
	r.do(func() error {
		info, err := os.Stat(r.path(name))
		if err == nil {
			size = float64(info.Size()) / mebibyte
		}
		return err
	})
	return size
}

func (r *round) number(text string) (value float64) {
	r.do(func() (err error) {
		value, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		return err
	})
	return value
}

// run gives a whole process's seconds and peak MiB. GNU time measures that, as a direct child would inherit this process's peak.
func (r *round) run(input string, output io.Writer, command ...string) (seconds, peak float64) {
	cmd := exec.CommandContext(r.ctx, "/usr/bin/time", append([]string{"-f", "%M", "-o", r.path("peak")}, command...)...)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader(input), output, &complaints, append(os.Environ(), "DEBUGINFOD_URLS=")
	seconds = r.time(func() error {
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w: %.500s", command[0], err, &complaints)
		}
		return nil
	})
	kibibytes, _ := os.ReadFile(r.path("peak")) // if it is missing, it is no number
	return seconds, r.number(string(kibibytes)) / 1024
}

func (r *round) convert() []cost {
	seconds, peak := r.run("", nil, r.Gsymutil, "--convert", r.file, "-o", r.path("gsym"), "--quiet")
	size := r.size("gsym")
	if r.Python != "" {
		var said strings.Builder
		_, theirPeak := r.run("", &said, r.Python, "-c", symcacheScript, r.file, r.path("symcache"))
		seconds, peak, size = min(seconds, r.number(said.String())), min(peak, theirPeak), min(size, r.size("symcache"))
	}
	ourSeconds, ourPeak := r.run("", nil, r.Wherefrom, "index", r.file, "-o", r.path("index"))
	return []cost{{"index time", seconds, ourSeconds}, {"index memory", peak, ourPeak}, {"index size", size, r.size("index")}}
}

func (r *round) serve(conversion float64) []cost {
	var content []byte
	r.do(func() (err error) {
		content, err = os.ReadFile(r.file)
		return err
	})
	api, stop := r.startServer()
	var id string
	upload := r.time(func() error {
		result, status, err := api.Upload(r.ctx, model.Upload{Name: filepath.Base(r.file)}, bytes.NewReader(content), int64(len(content)), true)
		if err != nil {
			return err
		}
		if id = string(result.Builds[0].ID); status == http.StatusOK {
			return fmt.Errorf("the store has build %s already; use an empty one", id)
		}
		_, err = api.AwaitBuild(r.ctx, id)
		return err
	})
	stop()
	if r.err != nil {
		return nil
	}

	api, stop = r.startServer()
	defer stop()
	resolve := func(addresses []string) float64 {
		body := bodyOf(addresses)
		return r.time(func() error {
			return api.Copy(r.ctx, io.Discard, client.Request{Method: http.MethodPost, Path: client.Path("builds", id, "resolve"), Body: bytes.NewReader(body)})
		})
	}
	coldPeer, _ := r.run(strings.Join(r.addresses[:stackDepth], "\n"), nil, r.Symbolizer, "--obj="+r.file)
	cold := resolve(r.addresses[:stackDepth])
	suffix := " " + r.path("gsym") + "\n"
	batchPeer, _ := r.run(strings.Join(r.addresses, suffix)+suffix, nil, r.Gsymutil, "--addresses-from-stdin")
	costs := []cost{
		{"upload to ready", conversion, upload}, {"cold stack", coldPeer, cold},
		{"first batch", batchPeer, resolve(r.addresses)}, {"batch", batchPeer, resolve(r.addresses)}, {"stacks", batchPeer, r.stacks(api, id)},
	}
	r.do(func() error { return api.DeleteBuild(r.ctx, id) })
	return costs
}

func bodyOf(addresses []string) []byte {
	body, _ := json.Marshal(struct { // strings always encode
		Addresses []string `json:"addresses"`
	}{addresses})
	return body
}

// stacks is the seconds that the batch would take at the rate that 16 connections sustain.
func (r *round) stacks(api *client.Client, id string) float64 {
	var bodies []byte
	for stack := range slices.Chunk(r.addresses[:batchSize/stackDepth*stackDepth], stackDepth) {
		bodies = append(append(bodies, bodyOf(stack)...), '\n')
	}
	r.do(func() error { return os.WriteFile(r.path("bodies"), bodies, 0o600) })
	r.do(func() error { return os.WriteFile(r.path("wrk.lua"), []byte(wrkScript), 0o600) })
	var said strings.Builder
	r.run("", &said, "wrk", "-t1", "-c16", "-d3s", "-s", r.path("wrk.lua"), "-H", "Authorization: Bearer "+api.Token,
		api.URL+"/api/v1/builds/"+id+"/resolve", "--", r.path("bodies"))
	rate := regexp.MustCompile(`Requests/sec:(.*)`).FindStringSubmatch(said.String())
	if rate == nil || strings.Contains(said.String(), "Non-2xx") || strings.Contains(said.String(), "Socket errors") {
		r.do(func() error { return fmt.Errorf("requests failed under load:\n%s", &said) })
		return 0
	}
	return batchSize / (r.number(rate[1]) * stackDepth)
}
