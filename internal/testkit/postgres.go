package testkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// postgresProgram finds initdb, which Debian keeps off the PATH.
func postgresProgram(t testing.TB) string {
	t.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(debian)
	return Program(t, append([]string{"initdb"}, debian...)...)
}

func postgresURL(address, database string) string {
	return "postgres://postgres@" + address + "/" + database + "?sslmode=disable"
}

func execSQL(url, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// SQL runs statements in the back end's Postgres database.
func (b Backend) SQL(t testing.TB, statements string) {
	t.Helper()
	if err := execSQL(b.DatabaseURL, statements); err != nil {
		t.Fatal(err)
	}
}

// Postgres is a running server that trusts every user.
type Postgres struct {
	Address string

	program, dir string
	running      *process
}

// OwnPostgres starts a server that no other test uses.
func OwnPostgres(t testing.TB) *Postgres {
	t.Helper()
	p, err := newPostgres(postgresProgram(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Crash)
	return p
}

// URL leads to the database that every server has.
func (p *Postgres) URL() string { return postgresURL(p.Address, "postgres") }

func newPostgres(initdb string) (*Postgres, error) {
	dir, err := sharedDir("postgres-" + rand.Text())
	if err != nil {
		return nil, err
	}
	ports, err := freePortPairs(1)
	if err != nil {
		return nil, err
	}
	create := exec.Command(initdb, "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", dir)
	create.Dir = dir
	if err := withoutRoot(create); err != nil {
		return nil, err
	}
	if out, err := create.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	p := &Postgres{Address: "127.0.0.1:" + strconv.Itoa(ports[0]), program: filepath.Join(filepath.Dir(initdb), "postgres"), dir: dir}
	return p, p.Start()
}

// Start runs the server again after Crash, on the same port.
func (p *Postgres) Start() (err error) {
	host, port, _ := net.SplitHostPort(p.Address)
	serve := exec.Command(p.program, "-D", p.dir, "-h", host, "-p", port, "-k", "", "-F", "-N", "300")
	serve.Dir = p.dir
	if err := withoutRoot(serve); err != nil {
		return err
	}
	if p.running, err = startProcess(serve, p.dir+".log"); err != nil {
		return err
	}
	return p.running.waitUntil(func() bool { return execSQL(p.URL(), "SELECT 1") == nil })
}

// Crash ends the server without a checkpoint, so that it must recover from its log.
func (p *Postgres) Crash() { p.running.stop(syscall.SIGQUIT) }

func startPostgres(initdb string) (string, error) {
	p, err := newPostgres(initdb)
	if err != nil {
		return "", err
	}
	afterAllTests(p.Crash)
	return p.Address, nil
}
