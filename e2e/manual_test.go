package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/testenv"
)

// pages returns the text of every Markdown file, by its path from the top folder.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "*/*.md", "examples/*/*.md"} {
		for _, path := range must(t, func() ([]string, error) { return filepath.Glob(filepath.Join(testenv.Root(), pattern)) }) {
			name := must(t, func() (string, error) { return filepath.Rel(testenv.Root(), path) })
			texts[name] = string(must(t, func() ([]byte, error) { return os.ReadFile(path) }))
		}
	}
	return texts
}

func codeBlocks(page, language string) (blocks []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, m[1])
	}
	return blocks
}

// TestTutorial types each command of the tutorial, and looks for the lines that follow it.
func TestTutorial(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	sh := testenv.Program(t, "sh", "dash")
	var moved []string
	for _, port := range []string{"2575", "2576", "8080", "8081"} {
		moved = append(moved, "127.0.0.1:"+port, freeAddress(t))
	}
	ports := strings.NewReplacer(moved...)

	var p *project
	for _, step := range strings.Split("\n"+ports.Replace(strings.Join(codeBlocks(pages(t)["docs/tutorial.md"], "console"), "")), "\n$ sluice ")[1:] {
		command, expected, _ := strings.Cut(strings.TrimSpace(step), "\n")
		if strings.HasPrefix(command, "init") {
			p = newProject(t, "")
		}
		line := `exec "$0" ` + strings.TrimSuffix(command, " &")
		output := func() string {
			return string(must(t, p.command(context.Background(), sh, "-c", line, p.fast).CombinedOutput))
		}
		// Commands that only look are repeated until the engine has got there.
		if strings.HasSuffix(command, "&") {
			output = p.spawn(sh, "-c", line, p.binary).output.String
		} else if verb := strings.Fields(command)[0]; !slices.Contains([]string{"list", "show", "errors"}, verb) {
			once := output()
			output = func() string { return once }
		}
		for want := range strings.Lines(expected) {
			pattern := regexp.MustCompile(regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(strings.TrimSpace(want)), ".*"))
			eventually(t, "sluice "+command+" printed "+want, func() bool { return pattern.MatchString(output()) })
		}
		if strings.HasPrefix(command, "init") {
			for _, pattern := range []string{"sluice.yaml", "*.sql"} {
				for _, path := range must(t, func() ([]string, error) { return filepath.Glob(p.path(pattern)) }) {
					p.write(filepath.Base(path), ports.Replace(p.read(filepath.Base(path))))
				}
			}
		}
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	all := pages(t)
	link, heading, unwritten := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for name, page := range all {
		for _, m := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(page, ""), -1) {
			target := name
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(name), m[1])
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(), target)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), func(h []string) bool {
				return strings.ReplaceAll(unwritten.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}) {
				t.Errorf("%s: %s has no heading %s", name, target, m[2])
			}
		}
		if strings.HasPrefix(name, "docs/") {
			contains(t, all["README.md"]+all["docs/architecture.md"], name)
		}
	}
}

// TestManualsCommandsExist checks the commands and flags of every command line in the manual against the help.
func TestManualsCommandsExist(t *testing.T) {
	t.Parallel()
	p, helps := newProject(t, ""), map[string]string{}
	help := func(command ...string) string {
		key := strings.Join(command, " ")
		if helps[key] == "" {
			helps[key] = p.try(append(command, "--help")...).stdout
		}
		return helps[key]
	}
	commandLine := regexp.MustCompile("(?m)(?:^|`|\\$ |sudo )sluice ([a-z]+)(?: ([a-z]+))?([^`\n#|&]*)")
	for name, page := range pages(t) {
		for _, m := range commandLine.FindAllStringSubmatch(page, -1) {
			text := help(m[1])
			if strings.Contains(text, "COMMANDS:") && m[2] != "" {
				text = help(m[1], m[2])
			}
			for _, word := range append(regexp.MustCompile(` --[a-z-]+`).FindAllString(m[3], -1), "sluice "+m[1]) {
				if !strings.Contains(text, word) {
					t.Errorf("%s: %q: the help has no %q", name, m[0], word)
				}
			}
		}
	}
}

// TestManualsTestsExist keeps the pages that cite tests true.
func TestManualsTestsExist(t *testing.T) {
	t.Parallel()
	var code strings.Builder
	check(t, filepath.WalkDir(testenv.Root(), func(path string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			code.Write(must(t, func() ([]byte, error) { return os.ReadFile(path) }))
		}
		return err
	}))
	for name, page := range pages(t) {
		for _, m := range regexp.MustCompile("`((?:Test|Benchmark|Fuzz)\\w+)`").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(code.String(), "func "+m[1]+"(") {
				t.Errorf("%s cites %s, which does not exist", name, m[1])
			}
		}
	}
}
