package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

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
}

// Files up to this size go in one request; larger ones in parts of this size.
const s3PartSize = 256 << 20

type bucket struct {
	client *minio.Client
	name   string
	prefix string
}

func openBucket(ctx context.Context, settings S3Settings) (Blobs, error) {
	if settings.Endpoint == "" || settings.Bucket == "" {
		return nil, errors.New("set both WHEREFROM_S3_ENDPOINT and WHEREFROM_S3_BUCKET, or neither")
	}
	endpoint, err := url.Parse(settings.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("WHEREFROM_S3_ENDPOINT must be a URL without a path, like https://s3.eu-west-1.amazonaws.com")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:           credentials.NewEnvAWS(),
		Secure:          endpoint.Scheme == "https",
		Region:          settings.Region,
		TrailingHeaders: true,
		MaxRetries:      3,
	})
	if err != nil {
		return nil, fmt.Errorf("WHEREFROM_S3_ENDPOINT: %w", err)
	}
	exists, err := client.BucketExists(ctx, settings.Bucket)
	if err == nil && !exists {
		if err = client.MakeBucket(ctx, settings.Bucket, minio.MakeBucketOptions{Region: settings.Region}); err != nil {
			// Another replica may have made it meanwhile.
			if exists, _ = client.BucketExists(ctx, settings.Bucket); exists {
				err = nil
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the bucket %s at %s: %w", settings.Bucket, endpoint.Host, err)
	}
	return &bucket{client, settings.Bucket, strings.Trim(settings.Prefix, "/")}, nil
}

func (b *bucket) object(key string) string { return path.Join(b.prefix, key) }

func s3Error(key string, err error) error {
	return blobError(key, err, minio.ToErrorResponse(err).Code == minio.NoSuchKey)
}

// Put guards the content with a trailing CRC-32C. Signing it would cost both
// sides another pass of SHA-256.
func (b *bucket) Put(ctx context.Context, key string, content io.ReaderAt, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, b.object(key), io.NewSectionReader(content, 0, size), size, minio.PutObjectOptions{
		DisableContentSha256: true,
		PartSize:             s3PartSize,
	})
	return s3Error(key, err)
}

func (b *bucket) Size(ctx context.Context, key string) (int64, error) {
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
