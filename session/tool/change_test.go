package tool

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func edit(path, from, to string) in {
	return in{"file_path": path, "old_string": from, "new_string": to}
}

// opened returns a workspace whose session has read its one file, "f".
func opened(t *testing.T, content string) *Workspace {
	w := workspace(t, "f", content)
	ok(t, use(t, w, "Read", in{"file_path": "f", "limit": 1}))
	return w
}

func TestX1_AFileMustBeReadFirst(t *testing.T) {
	w := workspace(t, "f", "one")
	refused(t, use(t, w, "Edit", edit("f", "one", "two")), "Read it first")
	refused(t, use(t, w, "Write", in{"file_path": "f", "content": "two"}), "Read it first")
	equal(t, get(t, w, "f"), "one")

	result := use(t, w, "Write", in{"file_path": "a/b/new", "content": "one"})
	has(t, ok(t, result), "Created")
	equal(t, result.Changed[0], filepath.Join(w.Root, "a/b/new"))
	ok(t, use(t, w, "Edit", edit("a/b/new", "one", "two")))
	ok(t, use(t, w, "Edit", edit("a/b/../b/new", "two", "three")))
	equal(t, get(t, w, "a/b/new"), "three")
}

func TestX1_AChangeOfTheSameSizeAndTimeIsSeen(t *testing.T) {
	w := opened(t, "one\ntwo\n")
	path := filepath.Join(w.Root, "f")
	info, err := os.Stat(path)
	check(t, err)
	put(t, w, "f", "one\nTWO\n")
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	refused(t, use(t, w, "Edit", edit("f", "one", "1")), "changed since you read it")
	refused(t, use(t, w, "Write", in{"file_path": "f", "content": ""}), "changed since you read it")
	equal(t, get(t, w, "f"), "one\nTWO\n")

	put(t, w, "f", "one\ntwo\n") // saved again as it was
	ok(t, use(t, w, "Edit", edit("f", "one", "1")))
}

func TestX1_AChangeDuringThePermissionPromptIsSeen(t *testing.T) {
	w := opened(t, "one")
	call, err := prepare(w, "Edit", edit("f", "one", "two"))
	check(t, err)
	diff, err := call.Diff()
	check(t, err)
	equal(t, diff, Diff{Path: call.Writes[0], Old: "one", New: "two"})
	equal(t, get(t, w, "f"), "one")
	put(t, w, "f", "one, says the person")
	refused(t, call.Run(t.Context()), "changed since you read it")
}

func TestX1_ADeletedFileIsNotSilentlyBroughtBack(t *testing.T) {
	w := opened(t, "one")
	check(t, os.Remove(filepath.Join(w.Root, "f")))
	refused(t, use(t, w, "Write", in{"file_path": "f", "content": "two"}), "deleted")
	has(t, ok(t, use(t, w, "Write", in{"file_path": "f", "content": "two"})), "Created")
}

func TestX1_ParallelSessionsLoseNoEdit(t *testing.T) {
	shared := workspace(t, "f", "end\n")
	var sessions sync.WaitGroup
	for n := range 10 {
		sessions.Go(func() {
			w := &Workspace{Root: shared.Root}
			for {
				use(t, w, "Read", in{"file_path": "f"})
				result := use(t, w, "Edit", edit("f", "end", fmt.Sprintf("session %d\nend", n)))
				if !strings.Contains(result.Text, "changed since") {
					return
				}
			}
		})
	}
	sessions.Wait()
	equal(t, strings.Count(get(t, shared, "f"), "session"), 10)
	left, err := os.ReadDir(shared.Root)
	check(t, err)
	equal(t, len(left), 1)
}

func TestX1_TheRecordOfReadsIsCopiedNotShared(t *testing.T) {
	parent := opened(t, "one")
	stored, err := json.Marshal(parent.State())
	check(t, err)
	var state State
	check(t, json.Unmarshal(stored, &state))
	fork := &Workspace{Root: parent.Root}
	fork.Restore(state)
	ok(t, use(t, fork, "Edit", edit("f", "one", "one two")))
	refused(t, use(t, parent, "Edit", edit("f", "one", "1")), "changed since")
}

func TestX1_EncodingAndLineEndingsAreKept(t *testing.T) {
	utf16 := func(text string) string { return string(encoding("\xfe\xff").encode(text)) }
	for name, c := range map[string][2]string{
		"LF":     {"a\nb\nc\n", "a\nB\nnew\nc\n"},
		"CRLF":   {"a\r\nb\r\nc\r\n", "a\r\nB\r\nnew\r\nc\r\n"},
		"mixed":  {"a\nb\r\nc\n", "a\nB\r\nnew\r\nc\n"},
		"BOM":    {utf8BOM + "a\nb\nc\n", utf8BOM + "a\nB\nnew\nc\n"},
		"UTF-16": {utf16("a\r\nb\r\nc\r\n"), utf16("a\r\nB\r\nnew\r\nc\r\n")},
	} {
		for tool, input := range map[string]in{
			"Edit":  edit("f", "a\nb\nc", "a\nB\nnew\nc"),
			"Write": {"file_path": "f", "content": "a\nB\nnew\nc\n"},
		} {
			t.Run(name+"/"+tool, func(t *testing.T) {
				w := opened(t, c[0])
				ok(t, use(t, w, tool, input))
				equal(t, get(t, w, "f"), c[1])
			})
		}
	}
}

func TestX1_BytesThatAreNotUTF8Survive(t *testing.T) {
	w := opened(t, "caf\xe9 one")
	refused(t, use(t, w, "Write", in{"file_path": "f", "content": "caf\uFFFD two"}), "not UTF-8")
	refused(t, use(t, w, "Edit", edit("f", "caf\uFFFD", "x")), "not UTF-8")
	ok(t, use(t, w, "Edit", edit("f", "one", "two")))
	equal(t, get(t, w, "f"), "caf\xe9 two")
}

func TestX1_SpliceIsAPlainReplacementAsReadSeesIt(t *testing.T) {
	words := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 12), func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		text := words("a", "é", "\n", "\r\n").Draw(t, "text")
		plain := withLF(text)
		start := rapid.IntRange(0, len(plain)-1).Draw(t, "start")
		from, to := plain[start:rapid.IntRange(start+1, len(plain)).Draw(t, "end")], words("", "a", "è", "\n").Draw(t, "to")
		offsets, _ := occurrences(plain, from, true)
		if got := splice(text, offsets, from, to); withLF(got) != strings.ReplaceAll(plain, from, to) || from == to && got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestEditExplainsAMiss(t *testing.T) {
	w := opened(t, "func f() {\n\treturn aaa\n}\nx\nx\nx\n")
	refused(t, use(t, w, "Edit", edit("f", "x", "y")), "3 matches, the first two at lines 4 and 5")
	refused(t, use(t, w, "Edit", edit("f", "aa", "b")), "2 matches")
	refused(t, use(t, w, "Edit", edit("f", "    return aaa", "")), "line 2 differs from it only in white space")
	refused(t, use(t, w, "Edit", edit("f", "func f() {\n\treturn b", "")), "first line is at line 1")
	refused(t, use(t, w, "Edit", edit("f", "absent", "")), "not found")
	refused(t, use(t, w, "Edit", edit("f", "", "y")), "old_string is empty")
	refused(t, use(t, w, "Edit", edit("f", "x", "x")), "are the same")
	refused(t, use(t, w, "Edit", edit("absent", "x", "y")), "does not exist")
	has(t, ok(t, use(t, w, "Edit", in{"file_path": "f", "old_string": "x", "new_string": "$0", "replace_all": true})), "3 occurrences")
	has(t, get(t, w, "f"), "}\n$0\n$0\n$0\n")
}

func TestX2_AnEditThatWouldExplodeIsRefused(t *testing.T) {
	w := opened(t, strings.Repeat("x", 1<<15))
	refused(t, use(t, w, "Edit", in{"file_path": "f", "old_string": "x", "new_string": strings.Repeat("y", 1025), "replace_all": true}), "over 32 MiB")
}

func TestTheDiffOfALargeFileShowsTheChange(t *testing.T) {
	w := opened(t, numbered(30_000, 49))
	call, err := prepare(w, "Edit", edit("f", "029000\n", "changed\n"))
	check(t, err)
	diff, err := call.Diff()
	check(t, err)
	equal(t, strings.Replace(diff.Old, "029000\n", "changed\n", 1), diff.New)
	equal(t, diff.Old != diff.New && len(diff.Old) < 3000, true)
}
