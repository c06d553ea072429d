// Package file takes messages from the files in a folder of this machine, and delivers messages
// as files there. The rules are those of package folder: this package only holds the settings.
package file

import (
	"time"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

const name = "file"

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name: name,
		Source: connector.SourceRole{
			Doc:         "Takes the files that appear in a folder.",
			New:         func() connector.SourceSettings { return new(SourceSettings) },
			LocalFolder: "dir",
		},
		Destination: connector.DestinationRole{
			Doc:          "Writes each message to a file in a folder.",
			New:          func() connector.DestinationSettings { return new(DestinationSettings) },
			LocalFolder:  "dir",
			TemplateKeys: []string{"name"},
		},
		Resource: connector.ResourceRole{
			Doc:         "A folder whose files scripts read, write, list and remove.",
			New:         func() connector.ResourceSettings { return new(ResourceSettings) },
			LocalFolder: "dir",
			Kind:        message.FolderResource,
		},
	}
}

// SourceSettings configure a file source.
type SourceSettings struct {
	Dir setting.Path `key:"dir" required:"true" doc:"The folder to take files from."`
	folder.Taking
	Poll    time.Duration `key:"poll" default:"1s" doc:"How often to look at the folder."`
	DoneDir setting.Path  `key:"done_dir" doc:"Where a file goes once its messages are stored: by default the folder done inside dir; off leaves it in place."`
}

func (s *SourceSettings) folder() folder.Source {
	return folder.Source{Type: name, Volume: folder.Disk(), Dir: string(s.Dir), DoneDir: string(s.DoneDir), Poll: s.Poll, Taking: s.Taking}
}

// Check implements [setting.Checker].
func (s *SourceSettings) Check() error { return s.folder().Check() }

// Footprint implements [connector.SourceSettings].
func (s *SourceSettings) Footprint() connector.Footprint { return s.folder().Footprint() }

// NewSource implements [connector.SourceSettings].
func (s *SourceSettings) NewSource(env connector.Env) (connector.Source, error) {
	return s.folder().New(env), nil
}

// Folders implements [connector.FolderUser].
func (s *SourceSettings) Folders(string, message.Format) []connector.Folder {
	return locate(s.folder().Folders())
}

// DestinationSettings configure a file destination.
type DestinationSettings struct {
	Dir  setting.Path     `key:"dir" required:"true" doc:"The folder to write to, which must exist."`
	Name payload.Template `key:"name" doc:"The file's name, with any subfolders, in which {{PATH}} takes a value from the message; by default the delivery's id, the start of its key and the format's extension."`
	folder.Writing
}

func (s *DestinationSettings) folder() folder.Destination {
	return folder.Destination{Volume: folder.Disk(), Dir: string(s.Dir), Name: s.Name, Writing: s.Writing}
}

// Check implements [setting.Checker].
func (s *DestinationSettings) Check() error { return s.folder().Check() }

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(env connector.Env) (connector.Destination, error) {
	return s.folder().New(env), nil
}

func (s *DestinationSettings) String() string { return folder.Disk().Address(string(s.Dir)) }

// Replies implements [connector.Replier].
func (*DestinationSettings) Replies() connector.ReplyKinds { return connector.NoReplies }

// Folders implements [connector.FolderUser].
func (s *DestinationSettings) Folders(filename string, format message.Format) []connector.Folder {
	return locate(s.folder().Folders(filename, format))
}

// Placeholders implements [connector.Templated].
func (s *DestinationSettings) Placeholders() []connector.Placeholder {
	return s.folder().Placeholders()
}

// Locate implements [connector.Templated].
func (s *DestinationSettings) Locate(req connector.Request) (string, error) {
	return s.folder().Locate(req)
}

// ResourceSettings configure a file resource.
type ResourceSettings struct {
	Dir setting.Path `key:"dir" required:"true" doc:"The folder that scripts reach, which must exist."`
	folder.ResourceWriting
}

func (s *ResourceSettings) folder() folder.Resource {
	return folder.Resource{Volume: folder.Disk(), Dir: string(s.Dir), ResourceWriting: s.ResourceWriting}
}

// Check implements [setting.Checker].
func (s *ResourceSettings) Check() error { return s.folder().Check() }

// NewResource implements [connector.ResourceSettings].
func (s *ResourceSettings) NewResource(env connector.Env) (connector.Resource, error) {
	return s.folder().New(env), nil
}

func (s *ResourceSettings) String() string { return folder.Disk().Address(string(s.Dir)) }

// locate adds to each folder its location, which on this machine takes no connection.
func locate(folders []connector.Folder) []connector.Folder {
	for i, f := range folders {
		folders[i].Location = folder.Locate(f.Place)
	}
	return folders
}
