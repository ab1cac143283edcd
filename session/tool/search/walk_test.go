package search

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A checkout is a real repository, with a home of its own.
type checkout struct {
	*testing.T
	dir, home string
}

func newCheckout(t *testing.T, initFlags ...string) checkout {
	c := checkout{t, t.TempDir(), t.TempDir()}
	c.dir, _ = filepath.EvalSymlinks(c.dir)
	c.git(append([]string{"init"}, initFlags...)...)
	return c
}

func (c checkout) git(args ...string) string {
	c.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, []string{"HOME=" + c.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		c.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

func (c checkout) put(content string, names ...string) {
	c.Helper()
	for _, name := range names {
		path := relativeTo(c.dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			c.Fatal(err)
		}
	}
}

func (c checkout) walk(sub string) (files []string) {
	var mu sync.Mutex
	w := Walk{
		Root: filepath.Join(c.dir, sub), Named: c.dir, Top: c.dir,
		Getenv: func(name string) string { return map[string]string{"HOME": c.home}[name] },
		Failed: func(rel string, err error) { c.Error(rel, err) },
	}
	w.Run(c.Context(), func() func(File) {
		return func(f File) {
			mu.Lock()
			defer mu.Unlock()
			files = append(files, f.Rel)
		}
	})
	slices.Sort(files)
	return files
}

// agrees compares a walk from a folder with what git lists there.
func (c checkout) agrees(sub, about string) {
	c.Helper()
	listed := c.git("-C", filepath.Join(c.dir, sub), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	want := slices.Sorted(strings.FieldsFuncSeq(listed, func(r rune) bool { return r == 0 }))
	if diff := cmp.Diff(want, c.walk(sub)); diff != "" {
		c.Fatalf("in %q with %q (-git +walk):\n%s", sub, about, diff)
	}
}

func TestX3_RandomIgnoreRulesAgreeWithGit(t *testing.T) {
	c := newCheckout(t)
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "a/b/a/", "b/", "b/a/"} {
		for _, name := range []string{"ab", "B", "c", "c.o", "c ", "#c", "!c", "[c]", "{a,c}", "é", "1"} {
			c.put("", dir+name)
		}
	}
	c.git("add", "a/b/c.o", "b/a/ab")
	segments := []string{
		"a", "a", "b", "b", "c", "*", "*", "**", "**", "***", "?", "??", "*.o", "a*", "*b", "c*o", "[ab]", "[!a]", "[^a-b]*", "[]c]", "[", "[c-a]",
		"[[:digit:][:upper:]]", `\#c`, "#c", `\!c`, `\[c]`, `c\ `, "c  ", `c\`, "{a,c}", "é", "",
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	ignoreFile := func() (text string) {
		for range random.IntN(5) {
			text += pick("", "", "!") + pick("", "", "/") + pick(segments...)
			for random.IntN(3) == 0 {
				text += "/" + pick(segments...)
			}
			text += pick("", "", "/") + pick("\n", "\r\n")
		}
		return pick("", "\uFEFF") + text
	}
	for range 300 {
		about := ""
		for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude", c.home + "/.config/git/ignore"} {
			text := ignoreFile()
			c.put(text, file)
			about += file + ":\n" + text
		}
		c.agrees(pick("", "", "a", "a/b"), about)
	}
}

func TestX3_TrackedFilesAreNeverIgnored(t *testing.T) {
	for _, kind := range [][2]string{{"sha1", "2"}, {"sha1", "4"}, {"sha256", "4"}, {"sha256", "2"}} {
		c := newCheckout(t, "--object-format="+kind[0])
		c.put("gen/\n*.log\n", ".gitignore")
		long := "gen/" + strings.Repeat("long", 50)
		c.put("", long, "gen/z/kept", "gen/z/other", "gen-x", "intended.log", "kept.log", "other.log")
		c.git("add", "-f", long, "gen/z/kept", "gen-x", "kept.log")
		c.git("add", "-f", "--intent-to-add", "intended.log")
		c.git("update-index", "--index-version", kind[1])
		c.agrees("", strings.Join(kind[:], " "))
	}
}

func TestX3_GitsSettingsAreFollowed(t *testing.T) {
	c := newCheckout(t)
	c.put("", "a.global", "a.private", "a.UPPER", "kept")
	c.put("[alias]\n\tlg = log --format='%h %s' # mine\n\tx = \"!f() { echo \\\"$1\\\"; }; f\"\n[url \"a b\"]\n\tinsteadOf = c\n[include]\n\tpath = more\n", c.home+"/.gitconfig")
	c.put("[Core]\r\n\texcludesFile = \"~/my ignores\"\r\n\tignoreCase\r\n", c.home+"/more")
	c.put("*.global\n*.upper\n", c.home+"/my ignores")
	c.put("*.private\n", ".git/info/exclude")
	c.agrees("", "a checkout")

	c.git("commit", "--allow-empty", "-m", "First")
	linked := checkout{t, filepath.Join(c.dir, "linked"), c.home}
	c.git("worktree", "add", linked.dir)
	c.put("kept\n", ".gitignore") // the outer checkout's rules stop at the inner one
	linked.put("", "a.global", "a.private", "kept")
	linked.agrees("", "a linked worktree")
}

func FuzzIndexPaths(f *testing.F) {
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + strings.Repeat("\xff", 70)))
	f.Add([]byte("DIRC\x00\x00\x00\x02\xff\xff\xff\xff" + strings.Repeat("\x00", 62) + "name\x00"))
	f.Fuzz(func(t *testing.T, index []byte) {
		if paths := indexPaths(index, 20); len(paths) > len(index)/62 {
			t.Errorf("%d paths from %d bytes", len(paths), len(index))
		}
	})
}
