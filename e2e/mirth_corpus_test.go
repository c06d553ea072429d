package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var mirthExports = flag.String("mirth-exports", "", "a folder with a subfolder of Mirth's exports for each site, for TestMirthsPublicChannels")

// usablePercent is the least share of channels that must need no work, among those that call no foreign Java.
const usablePercent = 85

// TestMirthsPublicChannels imports and checks other people's channels, and prints how that went. It never
// runs them, since they name other people's hosts.
func TestMirthsPublicChannels(t *testing.T) {
	t.Parallel()
	p, projects := newProject(t, ""), 0
	tally := func(title string, imports [][]string) {
		var report strings.Builder
		counts, foreign := map[string]int{}, 0
		for _, files := range imports {
			projects++
			folder := fmt.Sprint("project-", projects)
			channels := lines[importedChannel](p, append([]string{"import", "mirth", "--to", folder}, files...)...)
			contains(t, p.run("check", folder, "--env-file", filepath.Join(folder, "secrets.env")), "is valid")
			check(t, os.RemoveAll(p.path(folder)))
			for _, c := range channels {
				if counts[c.Status]++; slices.ContainsFunc(c.Reasons, foreignJava.MatchString) {
					foreign++
				} else if c.Status != "ready" {
					fmt.Fprintf(&report, "%s %s/%s\n", c.Status, filepath.Base(filepath.Dir(files[0])), c.Channel)
					for _, reason := range c.Reasons {
						fmt.Fprintf(&report, "    %s\n", reason)
					}
				}
			}
		}
		usable := counts["ready"] + counts["needs_setup"]
		others := usable + counts["needs_work"] - foreign
		t.Logf("%s\n%s%s: %v. %d call Java of their site or vendor. Of the other %d, %d are ready or need only setting up: %.0f%%.",
			title, &report, title, counts, foreign, others, usable, 100*float64(usable)/float64(max(others, 1)))
		if 100*usable < usablePercent*others {
			t.Errorf("%s: fewer than %d%% are ready or need only setting up", title, usablePercent)
		}
	}
	if *mirthExports == "" {
		// The public channels are not ours to keep, so by default the test has one of its own.
		p.write("exports/site/adt.xml", mirthFeed(t, "ADT In", "127.0.0.1:2575", "127.0.0.1:2576"))
	}
	exports := cmp.Or(*mirthExports, p.path("exports"))
	sites, alone := map[string][]string{}, [][]string{}
	for _, file := range must(t, func() ([]string, error) { return filepath.Glob(filepath.Join(exports, "*", "*.xml")) }) {
		file = must(t, func() (string, error) { return filepath.Abs(file) })
		sites[filepath.Dir(file)], alone = append(sites[filepath.Dir(file)], file), append(alone, []string{file})
	}
	if len(alone) == 0 {
		t.Fatalf("no subfolder of %s has an export", exports)
	}
	var together [][]string
	for _, site := range slices.Sorted(maps.Keys(sites)) {
		together = append(together, sites[site])
	}
	tally("Each site's files together", together)
	tally("Each file alone", alone)
}

// foreignJava matches a reason that names Java of a site or of a vendor.
var foreignJava = regexp.MustCompile(`vendor.s (own|FHIR)`)
