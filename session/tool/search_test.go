package tool

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func project(t *testing.T) *Workspace {
	w := workspace(t,
		".gitignore", "build/\n*.log\n", ".github/ci.yml", "needle\n", "main.go", "one\nNeedle two\nthree\nneedle four needle\n",
		"src/a.ts", "needle\n", "src/deep/b.tsx", "hay\n", "src/blob.bin", "needle\x00", "build/out.go", "needle\n", "run.log", "needle\n")
	w.Env = nil // no PATH, so no ripgrep (X3)
	return w
}

func TestX3_Glob(t *testing.T) {
	w := project(t)
	for _, c := range []struct{ pattern, path, want string }{
		{"**/*.go", "", "main.go"},
		{"*.{ts,tsx}", "", "src/a.ts src/deep/b.tsx"},
		{"./*", "", ".gitignore main.go"},
		{"src/*", "", "src/a.ts src/blob.bin"},
		{"*/*/*", "", "src/deep/b.tsx"},
		{"src/**/*.tsx", "", "src/deep/b.tsx"},
		{"**/deep/*", "", "src/deep/b.tsx"},
		{"src/deep/", "", "src/deep/b.tsx"},
		{".github/*", "", ".github/ci.yml"},
		{"**/*.yml", "", ".github/ci.yml"},
		{"../*.go", "src", "main.go"},
		{filepath.Join(w.Root, "src/*.ts"), "", "src/a.ts"},
		{"build/**", "", "No files found"},
		{"*", "build", "build/out.go"},
		{"absent/*", "", "No files found"},
	} {
		equal(t, c.pattern+": "+strings.Join(strings.Fields(ok(t, use(t, w, "Glob", in{"pattern": c.pattern, "path": c.path}))), " "), c.pattern+": "+c.want)
	}
	refused(t, use(t, w, "Glob", in{"pattern": "*", "path": "absent"}), "absent")
	refused(t, use(t, w, "Glob", in{"pattern": "*", "path": "main.go"}), "not a directory")
}

func TestP2_GlobAsksForTheFolderThatItsPatternLeadsTo(t *testing.T) {
	w := workspace(t)
	outside := filepath.Dir(w.Root)
	for pattern, want := range map[string]string{"../*": outside, outside + "/**": outside, "a/../../*": outside, "*/../../*": w.Root} {
		call, err := prepare(w, "Glob", in{"pattern": pattern})
		check(t, err)
		equal(t, call.Reads[0], want)
	}
}

func TestX3_Grep(t *testing.T) {
	w := project(t)
	for _, c := range []struct {
		input in
		want  string
	}{
		{in{}, "Found 3 files\n.github/ci.yml\nmain.go\nsrc/a.ts"},
		{in{"pattern": "absent"}, "No files found"},
		{in{"type": "ts"}, "Found 1 file\nsrc/a.ts"},
		{in{"glob": "*.{go,ts},*.md"}, "Found 2 files\nmain.go\nsrc/a.ts"},
		{in{"glob": "!src/ !*.yml"}, "Found 1 file\nmain.go"},
		{in{"glob": "src/*.ts", "path": "src"}, "Found 1 file\nsrc/a.ts"},
		{in{"path": "run.log"}, "Found 1 file\nrun.log"},
		{in{"output_mode": "count", "-i": true, "type": "go"}, "main.go:2\n\nFound 2 matching lines in 1 file."},
		{in{"output_mode": "content", "path": "main.go"}, "main.go:4:needle four needle"},
		{in{"output_mode": "content", "path": "main.go", "-n": false, "-B": 1}, "main.go-three\nmain.go:needle four needle"},
		{in{"output_mode": "content", "path": "main.go", "-o": true, "-i": true}, "main.go:2:Needle\nmain.go:4:needle\nmain.go:4:needle"},
		{in{"output_mode": "content", "pattern": "two.*four", "multiline": true}, "main.go:2:Needle two\nmain.go:3:three\nmain.go:4:needle four needle"},
		{in{"output_mode": "content", "pattern": `two\nth`, "multiline": true, "-o": true}, "main.go:2:two\nmain.go:3:th"},
		{in{"output_mode": "content", "pattern": `two\s+three`}, "No matches found"},
		{in{"head_limit": 1, "offset": 1}, "Found 3 files\nmain.go\n[Cut here. Go on with offset 2, or narrow the search.]"},
		{in{"offset": 9}, "Found 3 files\n[The results end at offset 3.]"},
	} {
		if c.input["pattern"] == nil {
			c.input["pattern"] = "needle"
		}
		equal(t, ok(t, use(t, w, "Grep", c.input)), c.want)
	}
	refused(t, use(t, w, "Grep", in{"pattern": "x", "path": "absent"}), "absent")
	refused(t, use(t, w, "Grep", in{"pattern": "x", "path": "src/blob.bin"}), "binary")
}

func TestGrepShowsContextAsGrepDoes(t *testing.T) {
	if _, err := exec.LookPath("grep"); err != nil {
		t.Skip("no grep to compare with")
	}
	// The lines are wide, so that context crosses the pieces in which a file is read.
	w := workspace(t, "a", numbered(400, 450), "b", numbered(45, 450)+"no newline 37")
	for _, c := range []struct {
		pattern       string
		before, after int
	}{{"37$", 2, 1}, {"0(3[5-9]|4[02])$", 1, 1}, {"0200$", 200, 0}, {"0001$", 3, 160}} {
		cmd := exec.Command("grep", "-nE", fmt.Sprint("-B", c.before), fmt.Sprint("-A", c.after), c.pattern, "a", "b")
		cmd.Dir = w.Root
		want, err := cmd.Output()
		check(t, err)
		var got []string
		for more := true; more; {
			text := ok(t, use(t, w, "Grep", in{"pattern": c.pattern, "output_mode": "content", "-B": c.before, "-A": c.after, "offset": len(got)}))
			text, _, more = strings.Cut(text, "\n[Cut here.")
			got = append(got, strings.Split(text, "\n")...)
		}
		equal(t, strings.Join(got, "\n")+"\n", string(want))
	}
}

func TestX2_SearchesAreBounded(t *testing.T) {
	w := workspace(t, "lines", numbered(50_000, 1), "minified", strings.Repeat("é", 100_000)+"needle"+strings.Repeat("é", 100_000))
	for n := range maxGlobPaths + 1 {
		put(t, w, fmt.Sprintf("many/%03d", n), "")
	}
	has(t, ok(t, use(t, w, "Glob", in{"pattern": "many/*"})), "many/199\n[The first 200 of 201 files.")
	has(t, ok(t, use(t, w, "Grep", in{"pattern": `\d`, "output_mode": "content"})), "lines:250:250\n[Cut here. Go on with offset 250")
	text := ok(t, use(t, w, "Grep", in{"pattern": `\d`, "output_mode": "content", "head_limit": 0}))
	equal(t, len(text) > maxOutputBytes-100 && len(text) < maxOutputBytes+100, true)
	text = ok(t, use(t, w, "Grep", in{"pattern": "needle", "output_mode": "content"}))
	has(t, text, "éneedleé", "of a line of 400006")
	equal(t, len(text) < 2*maxLineBytes, true)
}

func TestP2_DeniedFilesAreHiddenFromSearches(t *testing.T) {
	w := project(t)
	w.Denied = func(path string) bool { return path != filepath.Join(w.Root, "src/a.ts") }
	equal(t, ok(t, use(t, w, "Glob", in{"pattern": "**"})), "src/a.ts")
	equal(t, ok(t, use(t, w, "Grep", in{"pattern": "needle", "output_mode": "content"})), "src/a.ts:1:needle")
	equal(t, ok(t, use(t, w, "Grep", in{"pattern": "needle", "output_mode": "count"})), "src/a.ts:1\n\nFound 1 matching line in 1 file.")
	equal(t, ok(t, use(t, w, "Grep", in{"pattern": "needle", "path": "main.go"})), "No files found")
}

func TestASearchStopsWhenCancelled(t *testing.T) {
	w := project(t)
	ctx, cancel := context.WithCancel(t.Context())
	w.Denied = func(string) bool { cancel(); return false }
	call, err := prepare(w, "Grep", in{"pattern": "needle"})
	check(t, err)
	refused(t, call.Run(ctx), "stopped")
}
