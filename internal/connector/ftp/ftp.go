// Package ftp takes messages from the files in a folder on an FTP server, and delivers messages as
// files there. The rules are those of package folder: this package only makes a server into a [folder.Volume].
package ftp

import (
	"cmp"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

const name = "ftp"

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name: name,
		Source: connector.SourceRole{
			Doc: "Takes the files that appear in a folder on an FTP server.",
			New: func() connector.SourceSettings { return new(SourceSettings) },
		},
		Destination: connector.DestinationRole{
			Doc:          "Writes each message to a file on an FTP server.",
			New:          func() connector.DestinationSettings { return new(DestinationSettings) },
			TemplateKeys: []string{"name"},
		},
		Resource: connector.ResourceRole{
			Doc:  "A folder on an FTP server, whose files scripts read, write, list and remove.",
			New:  func() connector.ResourceSettings { return new(ResourceSettings) },
			Kind: message.FolderResource,
		},
	}
}

// SourceSettings configure an FTP source.
type SourceSettings struct {
	Server
	folder.Taking
	Poll    time.Duration `key:"poll" default:"5s" doc:"How often to look at the server."`
	DoneDir string        `key:"done_dir" doc:"The folder on the server where a file goes once its messages are stored: by default done inside dir; off leaves it in place."`
}

func (s *SourceSettings) folder() folder.Source {
	return folder.Source{Type: name, Volume: s.volume(), Dir: s.Dir, DoneDir: s.DoneDir, Poll: s.Poll, Taking: s.Taking}
}

// Check implements [setting.Checker].
func (s *SourceSettings) Check() error {
	return cmp.Or(s.check(), checkOneLine("done_dir", s.DoneDir), s.folder().Check())
}

// Footprint implements [connector.SourceSettings].
func (s *SourceSettings) Footprint() connector.Footprint { return s.folder().Footprint() }

// NewSource implements [connector.SourceSettings].
func (s *SourceSettings) NewSource(env connector.Env) (connector.Source, error) {
	return s.folder().New(env), nil
}

// Folders implements [connector.FolderUser].
func (s *SourceSettings) Folders(string, message.Format) []connector.Folder {
	return s.folder().Folders()
}

// DestinationSettings configure an FTP destination.
type DestinationSettings struct {
	Server
	Name payload.Template `key:"name" doc:"The file's name, with any subfolders, in which {{PATH}} takes a value from the message; by default as for a file destination."`
	folder.Writing
}

func (s *DestinationSettings) folder() folder.Destination {
	return folder.Destination{Volume: s.volume(), Dir: s.Dir, Name: s.Name, Writing: s.Writing}
}

// Check implements [setting.Checker].
func (s *DestinationSettings) Check() error { return cmp.Or(s.check(), s.folder().Check()) }

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(env connector.Env) (connector.Destination, error) {
	return s.folder().New(env), nil
}

// Replies implements [connector.Replier].
func (*DestinationSettings) Replies() connector.ReplyKinds { return connector.NoReplies }

// Folders implements [connector.FolderUser].
func (s *DestinationSettings) Folders(filename string, format message.Format) []connector.Folder {
	return s.folder().Folders(filename, format)
}

// Placeholders implements [connector.Templated].
func (s *DestinationSettings) Placeholders() []connector.Placeholder {
	return s.folder().Placeholders()
}

// Locate implements [connector.Templated].
func (s *DestinationSettings) Locate(req connector.Request) (string, error) {
	return s.folder().Locate(req)
}

// ResourceSettings configure an FTP resource.
type ResourceSettings struct {
	Server
	folder.ResourceWriting
}

func (s *ResourceSettings) folder() folder.Resource {
	return folder.Resource{Volume: s.volume(), Dir: s.Dir, ResourceWriting: s.ResourceWriting}
}

// Check implements [setting.Checker].
func (s *ResourceSettings) Check() error { return cmp.Or(s.check(), s.folder().Check()) }

// NewResource implements [connector.ResourceSettings].
func (s *ResourceSettings) NewResource(env connector.Env) (connector.Resource, error) {
	return s.folder().New(env), nil
}
