// Package sftp takes messages from the files in a folder on an SFTP server, and
// delivers messages as files there. The rules are those of package folder: this
// package only makes a server into a [folder.Volume].
package sftp

import (
	"cmp"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

const name = "sftp"

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name: name,
		Source: connector.SourceRole{
			Doc: "Takes the files that appear in a folder on an SFTP server.",
			New: func() connector.SourceSettings { return new(SourceSettings) },
		},
		Destination: connector.DestinationRole{
			Doc:          "Writes each message to a file on an SFTP server.",
			New:          func() connector.DestinationSettings { return new(DestinationSettings) },
			TemplateKeys: []string{"name"},
		},
		Resource: connector.ResourceRole{
			Doc:  "A folder on an SFTP server, whose files scripts read, write, list and remove.",
			New:  func() connector.ResourceSettings { return new(ResourceSettings) },
			Kind: message.FolderResource,
		},
	}
}

// SourceSettings configure an SFTP source.
type SourceSettings struct {
	Server
	Dir string `key:"dir" required:"true" doc:"The folder on the server to take files from; without a leading slash it is within the login's own."`
	folder.Taking
	Poll    time.Duration `key:"poll" default:"1m" doc:"How often to look at the server."`
	DoneDir string        `key:"done_dir" doc:"The folder on the server where a file goes once its messages are stored: by default done inside dir; off leaves it in place."`
}

func (s *SourceSettings) folder() folder.Source {
	return folder.Source{Type: name, Volume: newVolume(&s.Server, false), Dir: s.Dir, DoneDir: s.DoneDir, Poll: s.Poll, Taking: s.Taking}
}

// Check implements [setting.Checker].
func (s *SourceSettings) Check() error { return cmp.Or(s.check(), s.folder().Check()) }

// Footprint implements [connector.SourceSettings].
func (s *SourceSettings) Footprint() connector.Footprint { return s.folder().Footprint() }

// NewSource implements [connector.SourceSettings].
func (s *SourceSettings) NewSource(env connector.Env) (connector.Source, error) {
	return s.folder().New(env), nil
}

// DestinationSettings configure an SFTP destination.
type DestinationSettings struct {
	Server
	Dir           string           `key:"dir" required:"true" doc:"The folder on the server to write to, which must exist; without a leading slash it is within the login's own."`
	Name          payload.Template `key:"name" doc:"The file's name, with any subfolders, in which {{PATH}} takes a value from the message; by default as for a file destination."`
	AllowUnsynced bool             `key:"allow_unsynced" doc:"Accepts a server that cannot sync a file to its disk, where a power cut may lose one that counts as delivered."`
	folder.Writing
}

func (s *DestinationSettings) folder() folder.Destination {
	return folder.Destination{Volume: newVolume(&s.Server, s.AllowUnsynced), Dir: s.Dir, Name: s.Name, Writing: s.Writing}
}

// Check implements [setting.Checker].
func (s *DestinationSettings) Check() error { return cmp.Or(s.check(), s.folder().Check()) }

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(env connector.Env) (connector.Destination, error) {
	return s.folder().New(env), nil
}

func (s *DestinationSettings) String() string { return s.folder().Volume.Address(s.Dir) }

// ResourceSettings configure an SFTP resource.
type ResourceSettings struct {
	Server
	Dir           string `key:"dir" required:"true" doc:"The folder on the server that scripts reach, which must exist; without a leading slash it is within the login's own."`
	AllowUnsynced bool   `key:"allow_unsynced" doc:"Accepts a server that cannot sync a file to its disk, where a power cut may lose one that was written."`
	folder.ResourceWriting
}

func (s *ResourceSettings) folder() folder.Resource {
	return folder.Resource{Volume: newVolume(&s.Server, s.AllowUnsynced), Dir: s.Dir, ResourceWriting: s.ResourceWriting}
}

// Check implements [setting.Checker].
func (s *ResourceSettings) Check() error { return cmp.Or(s.check(), s.folder().Check()) }

// NewResource implements [connector.ResourceSettings].
func (s *ResourceSettings) NewResource(env connector.Env) (connector.Resource, error) {
	return s.folder().New(env), nil
}

func (s *ResourceSettings) String() string { return s.folderURL(s.Dir) }
