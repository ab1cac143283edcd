//go:build unix

package worktree

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestW9_EachKindOfChangeShowsAsSuch(t *testing.T) {
	r := newRepo(t)
	r.commit(".gitattributes", "*.lock -diff\n", "run", "#!/bin/sh\n")
	r.git("config", "diff.noprefix", "true")
	r.git("config", "color.ui", "always")
	l := r.begin(r.spec("child"))
	write(l.Path, "a.txt", "<none>", "moved é\n.txt", tenLines+"11\n", "b.txt", "<none>", "src/c.txt", "-> target", "image", "\x00\x01",
		"x.lock", "text\n", ".gitattributes", "* -diff\n", "notes.log", "ignored")
	r.gitIn(l.Path, "-c", "core.fileMode=true", "update-index", "--chmod=-x", "run")
	r.gitIn(l.Path, "checkout", "--", "run")
	_, err := r.m.Review(t.Context(), "child", 1)
	refused(t, err, InUse)
	result := end(l)

	v := must(r.m.Review(t.Context(), "child", 0))
	equal(t, summary(v.Files), []string{"modified .gitattributes", "deleted b.txt", "added image", "renamed moved é\n.txt", "modified run", "typechange src/c.txt", "added x.lock"})
	equal(t, summary(v.Files), summary(result.Files))
	equal(t, []any{v.Files[3].OldPath, v.Files[3].Added, v.Files[4].Mode, v.Files[6].Binary, v.Ignored}, []any{"a.txt", 1, "100644", true, []string{"notes.log"}})
	contains(t, v.Diff, "rename from a.txt", "+11\n", "deleted file mode", "old mode 100755", "new file mode 120000", "Binary files /dev/null and b/image")
	equal(t, []any{v.Commit, v.Digest, v.Pages}, []any{result.Commit, fmt.Sprintf("%x", sha256.Sum256([]byte(v.Diff))), 1})

	write(l.Path, "edited", "by hand")
	_, err = r.m.Review(t.Context(), "child", 1)
	refused(t, err, DirtyChild, "edited")
}

func TestW9_ALargeDiffIsPagedWhole(t *testing.T) {
	r := newRepo(t)
	result := r.work("child", "lines", strings.Repeat("a line of text\n", 5000), "one line", strings.Repeat("日本語", 9000))
	first := must(r.m.Review(t.Context(), "child", 1))
	var whole string
	for page := 1; page <= first.Pages; page++ {
		v := must(r.m.Review(t.Context(), "child", page))
		if len(v.Diff) > pageSize || !utf8.ValidString(v.Diff) || v.Digest != first.Digest {
			t.Errorf("page %d has %d bytes, a split character or another digest", page, len(v.Diff))
		}
		whole += v.Diff
	}
	equal(t, whole == r.git("diff", "--full-index", result.Base, result.Commit)+"\n", true)
	_, err := r.m.Review(t.Context(), "child", first.Pages+1)
	refused(t, err, Invalid, fmt.Sprint("1 to ", first.Pages))
}

func TestW9_BothSidesOfAFileWhileTheChildRuns(t *testing.T) {
	r := newRepo(t)
	r.addFilter()
	write(r.home, "outside/secret", "secret")
	l := r.begin(r.spec("child"))
	defer end(l)
	write(l.Path, "b.txt", "<none>", "x.bin", "changed\n", "empty", "", "image", "\x00", "out", "-> "+r.home+"/outside",
		"huge", strings.Repeat("x", maxSide+1), "a.txt", "<none>", "moved", tenLines)
	equal(t, len(must(r.m.Changes(t.Context(), "child"))), 7)
	show := func(side *string) string {
		if side == nil {
			return "<none>"
		}
		return *side
	}
	for paths, want := range map[[2]string][]any{
		{"b.txt"}:          {"b\n", "<none>", false, false},
		{"x.bin"}:          {"secret\n", "changed\n", false, false},
		{"empty"}:          {"<none>", "", false, false},
		{"image"}:          {"<none>", "", true, false},
		{"huge"}:           {"<none>", "", false, true},
		{"out"}:            {"<none>", r.home + "/outside", false, false},
		{"moved", "a.txt"}: {tenLines, tenLines, false, false},
	} {
		s := must(r.m.Read(t.Context(), "child", paths[0], paths[1]))
		equal(t, []any{show(s.Old), show(s.New), s.Binary, s.TooLarge}, want)
	}
	for path, reason := range map[string]Reason{"../../../outside/secret": Invalid, r.home + "/outside/secret": Invalid, "out/secret": NotFound} {
		_, err := r.m.Read(t.Context(), "child", path, "")
		refused(t, err, reason)
	}
}

func TestW14_CommentsMakeOneMessage(t *testing.T) {
	r := newRepo(t)
	r.work("child", "a.txt", "<none>", "moved", "0\n"+tenLines, "b.txt", "<none>")
	text := must(r.m.Comments(t.Context(), "child", []Comment{
		{Path: "moved", Line: 1, EndLine: 2, Text: "Why zero?"},
		{Path: "moved", Line: 10, Side: "old", Text: "Keep this last.\n"},
		{Path: "b.txt", Text: "Put it back."},
	}))
	contains(t, text, "\n1. moved:1-2\n> 0\n> 1\nWhy zero?\n\n2. moved:10 (before your change)\n> 10\nKeep this last.\n\n3. b.txt\nPut it back.\n")
	for _, bad := range [][]Comment{nil, {{Path: "moved", Line: 1}}, {{Path: "moved", Line: 3, EndLine: 2, Text: "x"}}} {
		_, err := r.m.Comments(t.Context(), "child", bad)
		refused(t, err, Invalid)
	}
}
