package testkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Backend is an empty store. The zero value is the embedded one.
type Backend struct{ DatabaseURL, S3Endpoint, S3Bucket, S3Prefix string }

// The keys of the tests' S3 server.
const (
	S3AccessKey = "wherefrom"
	S3SecretKey = "only-for-tests"
)

// Env returns the settings that point a server at the back end.
func (b Backend) Env() []string {
	return []string{
		"WHEREFROM_DATABASE_URL=" + b.DatabaseURL, "WHEREFROM_S3_ENDPOINT=" + b.S3Endpoint, "WHEREFROM_S3_BUCKET=" + b.S3Bucket,
		"WHEREFROM_S3_PREFIX=" + b.S3Prefix, "AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey,
	}
}

// EachBackend runs a test on the embedded store and on Postgres with S3, in parallel.
func EachBackend(t *testing.T, test func(*testing.T, Backend)) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, Backend{})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, PostgresAndS3(t))
	})
}

// PostgresAndS3 returns a new database and an unused prefix, on servers that the package's tests share.
func PostgresAndS3(t testing.TB) Backend {
	t.Helper()
	initdb, weed := postgresProgram(t), Program(t, "weed")
	var starting sync.WaitGroup
	starting.Go(func() { postgres.once.Do(func() { postgres.address, postgres.err = startPostgres(initdb) }) })
	seaweed.once.Do(func() { seaweed.address, seaweed.err = startSeaweed(weed) })
	starting.Wait()
	if postgres.err != nil || seaweed.err != nil {
		t.Fatalf("start Postgres: %v\nstart SeaweedFS: %v", postgres.err, seaweed.err)
	}
	name := "test" + strings.ToLower(rand.Text())
	if err := execSQL(postgresURL(postgres.address, "postgres"), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return Backend{postgresURL(postgres.address, name), "http://" + seaweed.address, sharedBucket, name}
}

// SeaweedFS gives each bucket volumes of its own, and a small disk has room for few.
const sharedBucket = "wherefrom"

var postgres, seaweed struct {
	once    sync.Once
	address string
	err     error
}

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

func startPostgres(initdb string) (string, error) {
	dir, err := sharedDir("postgres")
	if err != nil {
		return "", err
	}
	ports, err := freePortPairs(1)
	if err != nil {
		return "", err
	}
	port := strconv.Itoa(ports[0])
	create := exec.Command(initdb, "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", dir)
	serve := exec.Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-N", "300")
	for _, cmd := range []*exec.Cmd{create, serve} {
		cmd.Dir = dir
		if err := withoutRoot(cmd); err != nil {
			return "", err
		}
	}
	if out, err := create.CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb: %w\n%s", err, out)
	}
	running, err := startProcess(serve, dir+".log")
	if err != nil {
		return "", err
	}
	afterAllTests(func() { running.stop(os.Interrupt) })
	address := "127.0.0.1:" + port
	return address, running.waitUntil(func() bool { return execSQL(postgresURL(address, "postgres"), "SELECT 1") == nil })
}

func startSeaweed(weed string) (string, error) {
	dir, err := sharedDir("seaweedfs")
	if err != nil {
		return "", err
	}
	args := []string{
		"mini", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-admin.ui=false", "-webdav=false", "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
	}
	services := []string{"s3", "master", "volume", "filer", "admin"}
	ports, err := freePortPairs(len(services))
	if err != nil {
		return "", err
	}
	for i, service := range services {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[i]))
		afterAllTests(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[i]+grpcPortOffset)) })
	}
	cmd := exec.Command(weed, args...)
	cmd.Dir, cmd.Env = dir, []string{
		"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey, "HOME=" + dir,
		"WEED_MASTER_VOLUME_GROWTH_COPY_1=1", // one volume for a bucket, not seven
	}
	running, err := startProcess(cmd, dir+".log")
	if err != nil {
		return "", err
	}
	afterAllTests(func() { running.stop(os.Kill) })
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	s3, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(S3AccessKey, S3SecretKey, ""), MaxRetries: 1})
	if err != nil {
		return "", err
	}
	// It takes one object at once, and the next only when its master has warmed up, 15 s after the start.
	stored := 0
	return address, running.waitUntil(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = s3.MakeBucket(ctx, sharedBucket, minio.MakeBucketOptions{})
		if _, err := s3.PutObject(ctx, sharedBucket, "ready", strings.NewReader("ready"), 5, minio.PutObjectOptions{}); err == nil {
			stored++
		}
		return stored == 2
	})
}
