// Package s3 takes messages from the objects in an S3 bucket, and delivers messages as objects there.
// The rules are those of package folder: this package only makes a bucket into a [folder.Volume].
//
// It makes its few kinds of request through package httpclient, which sends each once. An S3 library
// would repeat requests, look for credentials of its own accord, and slow the start of every process.
package s3

import (
	"cmp"
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

const name = "s3"

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name: name,
		Source: connector.SourceRole{
			Doc:     "Takes the objects that appear under a prefix in an S3 bucket.",
			New:     func() connector.SourceSettings { return new(SourceSettings) },
			Dialect: sourceDialect(),
		},
		Destination: connector.DestinationRole{
			Doc:          "Writes each message to an object in an S3 bucket.",
			New:          func() connector.DestinationSettings { return new(DestinationSettings) },
			Dialect:      sinkDialect(),
			TemplateKeys: []string{"name"},
		},
		Resource: connector.ResourceRole{
			Doc:  "A prefix in an S3 bucket, whose objects scripts read, write, list and remove.",
			New:  func() connector.ResourceSettings { return new(ResourceSettings) },
			Kind: message.FolderResource,
		},
	}
}

// SourceSettings configure an S3 source.
type SourceSettings struct {
	Server
	folder.Taking
	Poll    time.Duration `key:"poll" default:"5s" doc:"How often to list the objects."`
	DoneDir string        `key:"done_dir" doc:"The prefix in the bucket where an object goes once its messages are stored: by default done inside prefix; off leaves it in place."`
}

func (s *SourceSettings) folder() folder.Source {
	source := folder.Source{Type: name, Volume: &volume{Server: &s.Server}, Dir: dirOf(s.Prefix), DoneDir: s.DoneDir, Poll: s.Poll, Taking: s.Taking}
	if s.DoneDir != "" && !folder.IsOff(s.DoneDir) {
		source.DoneDir = dirOf(s.DoneDir)
	}
	return source
}

// Check implements [setting.Checker].
func (s *SourceSettings) Check() error {
	return cmp.Or(s.check(), checkPrefix("done_dir", s.DoneDir), s.folder().Check())
}

// Footprint implements [connector.SourceSettings].
func (s *SourceSettings) Footprint() connector.Footprint { return s.folder().Footprint() }

// NewSource implements [connector.SourceSettings].
func (s *SourceSettings) NewSource(env connector.Env) (connector.Source, error) {
	return s.folder().New(env), nil
}

// Folders implements [connector.FolderUser].
func (s *SourceSettings) Folders(string, message.Format) []connector.Folder {
	return underPrefix(s.folder().Folders())
}

// DestinationSettings configure an S3 destination.
type DestinationSettings struct {
	Server
	Name         payload.Template `key:"name" doc:"The object's name within prefix, in which {{PATH}} takes a value from the message; by default as for a file destination."`
	IfExists     folder.IfExists  `key:"if_exists" default:"fail" doc:"What happens if the name is taken: fail or replace. An object cannot be appended to."`
	ContentType  string           `key:"content_type" doc:"The objects' media type; by default the message's own."`
	StorageClass string           `key:"storage_class" doc:"The objects' storage class, such as STANDARD_IA; by default the bucket's."`
	ACL          string           `key:"acl" doc:"The objects' canned access list, such as bucket-owner-full-control; by default, none."`
}

func (s *DestinationSettings) folder() folder.Destination {
	v := &volume{Server: &s.Server, stamps: map[string]string{"Content-Type": s.ContentType, "X-Amz-Storage-Class": s.StorageClass, "X-Amz-Acl": s.ACL}}
	return folder.Destination{Volume: v, Dir: dirOf(s.Prefix), Name: s.Name, Writing: folder.Writing{IfExists: s.IfExists}}
}

// Check implements [setting.Checker].
func (s *DestinationSettings) Check() error {
	switch cmp.Or(s.IfExists, folder.Fail) {
	case folder.Fail, folder.Replace:
		return cmp.Or(s.check(), s.folder().Check())
	case folder.Append:
		return setting.Errorf("if_exists", "S3 cannot append to an object; write fail or replace, and give each message a name of its own")
	}
	return setting.Errorf("if_exists", "%q is not a choice; write fail or replace", s.IfExists)
}

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(env connector.Env) (connector.Destination, error) {
	return s.folder().New(env), nil
}

// Replies implements [connector.Replier].
func (*DestinationSettings) Replies() connector.ReplyKinds { return connector.NoReplies }

// Folders implements [connector.FolderUser].
func (s *DestinationSettings) Folders(filename string, format message.Format) []connector.Folder {
	return underPrefix(s.folder().Folders(filename, format))
}

// Placeholders implements [connector.Templated].
func (s *DestinationSettings) Placeholders() []connector.Placeholder {
	return s.folder().Placeholders()
}

// Locate implements [connector.Templated].
func (s *DestinationSettings) Locate(req connector.Request) (string, error) {
	return s.folder().Locate(req)
}

// ResourceSettings configure an S3 resource.
type ResourceSettings struct{ Server }

// Check implements [setting.Checker].
func (s *ResourceSettings) Check() error { return s.check() }

// NewResource implements [connector.ResourceSettings].
func (s *ResourceSettings) NewResource(env connector.Env) (connector.Resource, error) {
	return folder.Resource{Volume: &volume{Server: &s.Server}, Dir: dirOf(s.Prefix)}.New(env), nil
}

// underPrefix has errors about folders name the key prefix, which here takes the place of dir.
func underPrefix(folders []connector.Folder) []connector.Folder {
	for i, f := range folders {
		if f.Key == "dir" {
			folders[i].Key = "prefix"
		}
	}
	return folders
}
