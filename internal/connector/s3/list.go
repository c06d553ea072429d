package s3

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/connector/folder"
)

// A page is one answer to ListObjectsV2, which holds up to a thousand objects in the order of their keys.
type page struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	EncodingType          string
	IsTruncated           bool
	NextContinuationToken string
	Contents              []struct {
		Key, ETag    string
		Size         int64
		LastModified time.Time
	}
}

// Objects reads every page, or fails: the oldest object may be on any of them.
func (b bucket) Objects(dir string) (objects []fs.FileInfo, _ error) {
	prefix := strings.TrimPrefix(strings.TrimSuffix(dir, "/")+"/", "/")
	// Keys are asked for with escapes, since XML cannot hold every character.
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}, "delimiter": {"/"}, "encoding-type": {"url"}}
	for {
		var p page
		err := b.do(request{method: http.MethodGet, query: query}, func(resp *http.Response) error { return decode(resp, &p) })
		if errors.Is(err, fs.ErrNotExist) { // S3 would have said that there is no such bucket.
			return nil, errNotS3
		} else if err != nil {
			return nil, err
		}
		for _, entry := range p.Contents {
			key := entry.Key
			if p.EncodingType == "url" {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, errNotS3
				}
			}
			// Consoles mark a folder with an object whose key is the prefix itself.
			if base, ok := strings.CutPrefix(key, prefix); ok && base != "" && !strings.Contains(base, "/") {
				objects = append(objects, folder.Info{Base: base, Bytes: entry.Size, Changed: entry.LastModified, Version: unquote(entry.ETag)})
			}
		}
		if !p.IsTruncated {
			return objects, nil
		}
		if p.NextContinuationToken == "" || p.NextContinuationToken == query.Get("continuation-token") {
			return nil, errNotS3
		}
		query.Set("continuation-token", p.NextContinuationToken)
	}
}

func (b bucket) List(dir string) (names []string, _ error) {
	objects, err := b.Objects(dir)
	for _, info := range objects {
		names = append(names, info.Name())
	}
	return names, err
}
