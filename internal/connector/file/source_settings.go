package file

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/setting"
)

// SourceSettings configure a file source.
type SourceSettings struct {
	Dir       setting.Path  `key:"dir" required:"true" doc:"The folder to take files from."`
	Pattern   string        `key:"pattern" default:"*" doc:"The names to take, such as *.hl7, in any letter case."`
	Poll      time.Duration `key:"poll" default:"1s" doc:"The wait between two looks at the folder."`
	StableFor time.Duration `key:"stable_for" default:"2s" off:"true" doc:"How long a file must stay unchanged before it is taken."`
	DoneDir   setting.Path  `key:"done_dir" doc:"Where a file goes once its messages are stored: by default the folder done inside dir; off leaves it in place."`
}

// Check implements [setting.Checker]. It does not ask for the folders to exist,
// since a share may be mounted later.
func (s *SourceSettings) Check() error {
	_, err := path.Match(s.Pattern, "")
	switch {
	case s.Dir == "":
		return setting.Errorf("dir", "it is empty; name the folder to take files from")
	case err != nil || s.Pattern == "":
		return setting.Errorf("pattern", "%q is not a pattern; write one like *.hl7 or adt-[0-9]*.txt", s.Pattern)
	case strings.Contains(s.Pattern, "/"):
		return setting.Errorf("pattern", "a pattern matches names within dir, not paths; put the folder under dir")
	case isIgnored(strings.ToLower(s.Pattern)):
		return setting.Errorf("pattern", "%q matches only hidden or temporary names, which are never taken", s.Pattern)
	case s.doneDir() != "" && absolute(s.doneDir()) == absolute(string(s.Dir)):
		return setting.Errorf("done_dir", "it is the same folder as dir; name another, or write off to leave files in place")
	}
	return nil
}

// Claim implements [connector.SourceSettings]. Sources may share a folder if
// their patterns differ and neither takes everything.
func (s *SourceSettings) Claim() connector.Claim {
	claim := connector.Claim{Resource: "folder " + absolute(string(s.Dir)), Part: strings.ToLower(s.Pattern)}
	if s.Pattern != "*" {
		claim.Terms = "files by pattern"
	}
	return claim
}

// doneDir returns "" if files stay in place.
func (s *SourceSettings) doneDir() string {
	switch s.DoneDir {
	case setting.Off:
		return ""
	case "":
		return filepath.Join(string(s.Dir), "done")
	}
	return string(s.DoneDir)
}

func (s *SourceSettings) wants(name string) bool {
	name = strings.ToLower(name)
	matches, _ := path.Match(strings.ToLower(s.Pattern), name) // Check has tried the pattern
	return matches && !isIgnored(name)
}

var (
	temporaryExtensions = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp"}
	hiddenOnWindows     = []string{"thumbs.db", "desktop.ini"}
)

// isIgnored reports whether a name, in lower case, is hidden or temporary.
func isIgnored(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~") || strings.HasSuffix(name, "~") ||
		slices.Contains(temporaryExtensions, path.Ext(name)) || slices.Contains(hiddenOnWindows, name)
}
