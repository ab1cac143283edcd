// Package benchrepo builds the repositories on which worktrees are timed, from the Go toolchain's own files.
package benchrepo

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Repo is a packed repository with a clean checkout of main.
type Repo struct {
	b   *testing.B
	Dir string
	// Env runs git with an identity and none of the machine's settings.
	Env []string
}

// Each runs a benchmark on "large", the whole toolchain, and on "small", about
// 1,600 files with 18,000 commits. If BROOD_BENCH_DIR is set, they are kept there for the next run.
func Each(b *testing.B, bench func(*testing.B, Repo)) {
	for _, name := range []string{"large", "small"} {
		b.Run(name, func(b *testing.B) {
			home := cmp.Or(os.Getenv("BROOD_BENCH_DIR"), b.TempDir())
			r := Repo{b, filepath.Join(home, name), []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Bench",
				"GIT_AUTHOR_EMAIL=bench@example.com", "GIT_COMMITTER_NAME=Bench", "GIT_COMMITTER_EMAIL=bench@example.com",
			}}
			if _, err := os.Stat(r.Dir); err != nil {
				r.build(name == "large")
			}
			bench(b, r)
		})
	}
}

// Git runs git in dir, and returns its output.
func (r Repo) Git(dir string, args ...string) string { return r.run(dir, nil, args...) }

func (r Repo) run(dir string, input []byte, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, r.Env, bytes.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.b.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r Repo) build(large bool) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	folders := []string{"."}
	if !large {
		folders = []string{"src/go", "src/net", "src/os", "src/syscall"}
	}
	for _, dir := range folders {
		err = cmp.Or(err, os.CopyFS(filepath.Join(r.Dir, dir), os.DirFS(filepath.Join(strings.TrimSpace(string(root)), dir))))
	}
	if err != nil {
		r.b.Fatal(err)
	}
	r.Git(r.Dir, "init", "-q", "-b", "main")
	r.Git(r.Dir, "config", "gc.auto", "0")
	r.Git(r.Dir, "add", "-Af")
	r.Git(r.Dir, "commit", "-qm", "Start")
	if !large {
		r.addHistory()
	}
	r.Git(r.Dir, "gc", "-q")
	// Git reads every file that is as young as the index, which would flatter the comparison.
	time.Sleep(time.Second)
	r.Git(r.Dir, "status")
}

// Sources returns the repository's Go files.
func (r Repo) Sources() []string { return strings.Fields(r.Git(r.Dir, "ls-files", "src/*.go")) }

func (r Repo) addHistory() {
	var stream bytes.Buffer
	random, files, content := rand.New(rand.NewPCG(1, 2)), r.Sources(), map[string][]byte{}
	for i := range 18_000 {
		name := files[random.IntN(len(files))]
		if content[name] == nil {
			content[name], _ = os.ReadFile(filepath.Join(r.Dir, name))
		}
		content[name] = fmt.Appendf(content[name], "// change %d\n", i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> %d +0000\ndata 6\nChange\n", 1_000_000_000+i)
		if i == 0 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(content[name]), content[name])
	}
	r.run(r.Dir, stream.Bytes(), "fast-import", "--quiet")
	r.Git(r.Dir, "reset", "-q", "--hard")
	r.Git(r.Dir, "repack", "-adfq")
}

// A Ratio compares two things that are timed in turn, by their medians.
type Ratio struct{ Ours, Theirs []time.Duration }

// Time adds the time that f takes to a list.
func Time(list *[]time.Duration, f func()) {
	start := time.Now()
	f()
	*list = append(*list, time.Since(start))
}

// Report replaces the benchmark's own timing; theirs names what Brood is compared with.
func (r Ratio) Report(b *testing.B, theirs string) {
	median := func(list []time.Duration) float64 {
		return slices.Sorted(slices.Values(list))[len(list)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(r.Ours), "ms")
	b.ReportMetric(median(r.Theirs), theirs+"-ms")
	b.ReportMetric(median(r.Ours)/median(r.Theirs), "ratio")
}
