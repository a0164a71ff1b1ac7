package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3Settings say where the originals go. The keys come from AWS_ACCESS_KEY_ID
// and AWS_SECRET_ACCESS_KEY.
type S3Settings struct {
	Endpoint string `env:"WHEREFROM_S3_ENDPOINT" placeholder:"URL" help:"S3 endpoint, with keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without it, originals go to the data directory."`
	Bucket   string `env:"WHEREFROM_S3_BUCKET" placeholder:"NAME" help:"S3 bucket, made if missing."`
	Prefix   string `env:"WHEREFROM_S3_PREFIX" placeholder:"PATH" help:"A folder in the bucket, if that is shared."`
	Region   string `env:"WHEREFROM_S3_REGION" placeholder:"NAME" help:"S3 region. Without it, the endpoint is asked."`

	Timeout      time.Duration `env:"WHEREFROM_S3_TIMEOUT" default:"15s" help:"How long S3 may stay silent, in each of three tries."`
	CloudRole    bool          `env:"WHEREFROM_S3_CLOUD_ROLE" help:"Take the S3 keys from the machine's or pod's AWS role, which asks the cloud's metadata service."`
	RoleEndpoint string        `env:"WHEREFROM_S3_ROLE_ENDPOINT" placeholder:"URL" help:"Where to ask for the role's keys, if not at AWS's own address."`
}

// Files up to this size go in one request; larger ones in parts of this size.
const s3PartSize = 256 << 20

type bucket struct {
	client *minio.Client
	name   string
	prefix string
	region string
	// unchecked says that the bucket may be missing.
	unchecked atomic.Bool
}

func openBucket(ctx context.Context, settings S3Settings, log *slog.Logger) (Blobs, error) {
	if settings.Endpoint == "" || settings.Bucket == "" {
		return nil, errors.New("set both WHEREFROM_S3_ENDPOINT and WHEREFROM_S3_BUCKET, or neither")
	}
	endpoint, err := url.Parse(settings.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("WHEREFROM_S3_ENDPOINT must be a URL without a path, like https://s3.eu-west-1.amazonaws.com")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = impatientDialer(settings.Timeout)
	keys := credentials.NewEnvAWS()
	if settings.CloudRole {
		keys = credentials.NewIAM(settings.RoleEndpoint)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:           keys,
		Secure:          secure,
		Transport:       transport,
		Region:          settings.Region,
		TrailingHeaders: true,
		MaxRetries:      3,
	})
	if err != nil {
		return nil, fmt.Errorf("WHEREFROM_S3_ENDPOINT: %w", err)
	}
	b := &bucket{client: client, name: settings.Bucket, prefix: strings.Trim(settings.Prefix, "/"), region: settings.Region}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := b.ensure(ctx); err != nil {
		// A refusal means wrong settings. An outage must not keep lookups from starting.
		if status := minio.ToErrorResponse(err).StatusCode; status >= 300 && status < 500 && status != http.StatusTooManyRequests {
			return nil, fmt.Errorf("open the bucket %s at %s: %w", settings.Bucket, endpoint.Host, err)
		}
		b.unchecked.Store(true)
		log.Warn("the object store is unavailable; until it is back, only lookups work", "error", err)
	}
	return b, nil
}

// prepare catches up on what an outage at the start left undone.
func (b *bucket) prepare(ctx context.Context) error {
	if !b.unchecked.Load() {
		return nil
	}
	err := b.ensure(ctx)
	if err == nil {
		b.unchecked.Store(false)
	}
	return blobError(b.name, err, false)
}

// ensure makes the bucket if it is missing.
func (b *bucket) ensure(ctx context.Context) error {
	exists, err := b.client.BucketExists(ctx, b.name)
	if err != nil || exists {
		return err
	}
	if err = b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{Region: b.region}); err != nil {
		// Another replica may have made it meanwhile.
		if exists, _ = b.client.BucketExists(ctx, b.name); exists {
			return nil
		}
	}
	return err
}

// impatientDialer makes connections that fail once nothing has moved for so
// long. A bound on the whole request would be too short for a large file.
func impatientDialer(timeout time.Duration) func(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil || timeout <= 0 {
			return conn, err
		}
		return impatientConn{conn, timeout}, nil
	}
}

type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // if this fails, so does the read
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

func (b *bucket) object(key string) string { return path.Join(b.prefix, key) }

func s3Error(key string, err error) error {
	return blobError(key, err, minio.ToErrorResponse(err).Code == minio.NoSuchKey)
}

// Put guards the content with a trailing CRC-32C. Signing it would cost both
// sides another pass of SHA-256.
func (b *bucket) Put(ctx context.Context, key string, content io.ReaderAt, size int64) error {
	if err := b.prepare(ctx); err != nil {
		return err
	}
	_, err := b.client.PutObject(ctx, b.name, b.object(key), io.NewSectionReader(content, 0, size), size, minio.PutObjectOptions{
		DisableContentSha256: true,
		PartSize:             s3PartSize,
	})
	return s3Error(key, err)
}

func (b *bucket) Size(ctx context.Context, key string) (int64, error) {
	if err := b.prepare(ctx); err != nil {
		return 0, err
	}
	info, err := b.client.StatObject(ctx, b.name, b.object(key), minio.StatObjectOptions{})
	return info.Size, s3Error(key, err)
}

func (b *bucket) Open(ctx context.Context, key string) (Blob, error) {
	object, err := b.client.GetObject(ctx, b.name, b.object(key), minio.GetObjectOptions{})
	if err != nil {
		return nil, s3Error(key, err)
	}
	// GetObject sends nothing, and a failure should show before a reply has begun.
	if _, err := object.Stat(); err != nil {
		_ = object.Close()
		return nil, s3Error(key, err)
	}
	return object, nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	return s3Error(key, b.client.RemoveObject(ctx, b.name, b.object(key), minio.RemoveObjectOptions{}))
}
