package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

func (b *bench) s3Row(ctx context.Context) ([]line, error) {
	server, err := b.startMinIO(ctx)
	if err != nil {
		return nil, err
	}
	return b.againstLibrary(ctx, libraryTrial{connector: "S3", library: "minio-go", system: server, messages: 500})
}

// A minioServer is an [outsideSystem] whose places are buckets. Like Sluice, the library moves what it has taken to done.
type minioServer struct {
	client          *minio.Client
	address, secret string
	objects         int
}

const minioUser = "bench"

func (b *bench) startMinIO(ctx context.Context) (*minioServer, error) {
	home, _ := os.UserHomeDir() // Without one, the program is not found there.
	program, err := findProgram("minio", filepath.Join(home, ".cache/sluice/minio/bin/minio"))
	if err != nil {
		return nil, err
	}
	dir, dirErr := b.folder("minio")
	port, portErr := freePort()
	s := &minioServer{address: fmt.Sprint("127.0.0.1:", port), secret: rand.Text()}
	s.client, err = minio.New(s.address, &minio.Options{Creds: credentials.NewStaticV4(minioUser, s.secret, ""), Region: "us-east-1", MaxRetries: 1})
	if err := errors.Join(dirErr, portErr, err); err != nil {
		return nil, err
	}
	cmd := server(dir, program, "server", "--quiet", "--address", s.address, "data")
	cmd.Env = append(cmd.Environ(), "HOME="+dir, "MINIO_ROOT_USER="+minioUser, "MINIO_ROOT_PASSWORD="+s.secret,
		"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off")
	_, err = b.start(ctx, cmd, func(ctx context.Context) bool { _, err := s.client.ListBuckets(ctx); return err == nil })
	return s, err
}

func (s *minioServer) login(bucket string) string {
	return fmt.Sprintf("endpoint: \"http://%s\", access_key: %s, secret_key: %s, bucket: %s", s.address, minioUser, s.secret, bucket)
}

func (s *minioServer) source(bucket string) string {
	return "s3: {" + s.login(bucket) + ", stable_for: off}"
}

func (s *minioServer) destination(bucket string) string { return "s3: {" + s.login(bucket) + "}" }

func (s *minioServer) open(ctx context.Context, bucket string) error {
	return s.client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
}

func (s *minioServer) put(ctx context.Context, bucket string, batches [][][]byte, sent func() error) error {
	return putEach(batches, sent, func(body []byte) error {
		s.objects++
		_, err := s.client.PutObject(ctx, bucket, fmt.Sprintf("%09d", s.objects), bytes.NewReader(body), int64(len(body)), minio.PutObjectOptions{})
		return err
	})
}

func (s *minioServer) take(ctx context.Context, bucket string, _ int, keep func([]byte) error) error {
	for _, listed := range slices.Collect(s.client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{})) {
		if listed.Key == "done/" {
			continue
		}
		object, err := s.client.GetObject(ctx, bucket, listed.Key, minio.GetObjectOptions{})
		if err = errors.Join(listed.Err, err); err != nil {
			return err
		}
		if err := keepAll(object, keep); err != nil {
			return err
		}
		if _, err := s.client.CopyObject(ctx, minio.CopyDestOptions{Bucket: bucket, Object: "done/" + listed.Key}, minio.CopySrcOptions{Bucket: bucket, Object: listed.Key}); err != nil {
			return err
		}
		if err := s.client.RemoveObject(ctx, bucket, listed.Key, minio.RemoveObjectOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// putEach is an [outsideSystem]'s put for a library that sends one message at a time.
func putEach(batches [][][]byte, sent func() error, put func(body []byte) error) error {
	for _, batch := range batches {
		for _, body := range batch {
			if err := put(body); err != nil {
				return err
			}
		}
		if err := sent(); err != nil {
			return err
		}
	}
	return nil
}

// keepAll reads a download to its end, closes it, and keeps it as one message.
func keepAll(download io.ReadCloser, keep func([]byte) error) error {
	body, err := io.ReadAll(download)
	if err = errors.Join(err, download.Close()); err != nil {
		return err
	}
	return keep(body)
}
