package testkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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
	seaweed.once.Do(func() { seaweed.address, seaweed.err = startSeaweed(weed, seaweedArgs, seaweedEnv) })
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

var (
	seaweedArgs = []string{"mini", "-admin.ui=false", "-webdav=false", "-s3.port.iceberg=0"}
	seaweedEnv  = map[string]string{
		"AWS_ACCESS_KEY_ID": S3AccessKey, "AWS_SECRET_ACCESS_KEY": S3SecretKey,
		"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1", // one volume for a bucket, not seven
	}
)

// OwnSeaweed runs `weed` with these arguments, but on loopback, free ports and a new directory. It returns the address of S3.
func OwnSeaweed(t testing.TB, args []string, env map[string]string) string {
	t.Helper()
	address, err := startSeaweed(Program(t, "weed"), args, env)
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func startSeaweed(weed string, args []string, env map[string]string) (string, error) {
	dir, err := sharedDir("s3-" + rand.Text()[:8])
	if err != nil {
		return "", err
	}
	// Of two values for a flag, the later wins.
	args = slices.Concat(args, []string{
		"-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
	})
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
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	running, err := startProcess(cmd, dir+".log")
	if err != nil {
		return "", err
	}
	afterAllTests(func() { running.stop(os.Kill) })
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	s3, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], ""), MaxRetries: 1})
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
