//go:build unix

package tool

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// compare runs the two in turns, and reports the ratios of their median times.
func compare(b *testing.B, ours, theirs func()) {
	var wall, cpu [2][]time.Duration
	for b.Loop() {
		for i, run := range []func(){ours, theirs} {
			began, used := time.Now(), cpuTime()
			run()
			wall[i], cpu[i] = append(wall[i], time.Since(began)), append(cpu[i], cpuTime()-used)
		}
	}
	median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
	b.ReportMetric(median(wall[0]), "ns/op")
	b.ReportMetric(median(wall[0])/median(wall[1]), "time-ratio")
	b.ReportMetric(median(cpu[0])/median(cpu[1]), "cpu-ratio")
}

func BenchmarkSearchBesideRipgrep(b *testing.B) {
	if _, err := exec.LookPath("rg"); err != nil {
		b.Skip("ripgrep is not installed")
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	check(b, err)
	w := &Workspace{Root: strings.TrimSpace(string(root))}
	ripgrep := func(args ...string) []byte {
		cmd := exec.Command("rg", slices.Concat([]string{"--no-config", "--hidden"}, args, []string{"."})...)
		cmd.Dir = w.Root
		out, _ := cmd.Output()
		return out
	}
	for _, c := range []struct{ name, pattern, flag string }{
		{"literal", "ErrUnexpectedEOF", "-s"},
		{"literal-of-common-letters", "transient", "-s"},
		{"regex", `func \(\w+ \*\w+\) Close\(`, "-s"},
		{"regex-alternatives", `TODO|FIXME|XXX`, "-s"},
		{"regex-without-literal", `[A-Z][a-z]+[0-9]{3}[a-z]`, "-s"},
		{"multiline", `(?s)struct \{.*?Mutex`, "-U"},
		{"ignore-case", "deadline exceeded", "-i"},
		{"ignore-case-word", `\bsessions?\b`, "-i"},
	} {
		b.Run("Grep/"+c.name, func(b *testing.B) {
			input := in{"pattern": c.pattern, "-i": c.flag == "-i", "multiline": c.flag == "-U"}
			has(b, ok(b, use(b, w, "Grep", input)), "Found "+plural(bytes.Count(ripgrep("-l", c.flag, c.pattern), newline), "file"))
			compare(b, func() { use(b, w, "Grep", input) }, func() { ripgrep("-l", c.flag, c.pattern) })
		})
	}
	b.Run("Grep/content", func(b *testing.B) {
		compare(b, func() { ok(b, use(b, w, "Grep", in{"pattern": "ErrUnexpectedEOF", "output_mode": "content"})) }, func() { ripgrep("-n", "ErrUnexpectedEOF") })
	})
	b.Run("Grep/count", func(b *testing.B) {
		compare(b, func() { ok(b, use(b, w, "Grep", in{"pattern": `\w+\(`, "output_mode": "count"})) }, func() { ripgrep("-c", `\w+\(`) })
	})
	b.Run("Glob", func(b *testing.B) {
		has(b, ok(b, use(b, w, "Glob", in{"pattern": "**/*_test.go"})), plural(bytes.Count(ripgrep("--files", "-g", "*_test.go"), newline), "file"))
		compare(b, func() { use(b, w, "Glob", in{"pattern": "**/*_test.go"}) }, func() { ripgrep("--files", "-g", "*_test.go") })
	})
}

func BenchmarkBashBesideBash(b *testing.B) {
	w := workspace(b)
	bash, err := exec.LookPath("bash")
	check(b, err)
	compare(b, func() { ok(b, use(b, w, "Bash", in{"command": "true"})) }, func() {
		check(b, (&exec.Cmd{Path: bash, Args: []string{"bash", "-c", "true"}, Env: w.Env}).Run())
	})
}

func BenchmarkReadOfAGigabyte(b *testing.B) {
	w := workspace(b)
	f, err := os.Create(filepath.Join(w.Root, "huge"))
	check(b, err)
	mebibyte := bytes.Repeat([]byte(strings.Repeat("x", 63)+"\n"), 1<<14)
	for range 1 << 10 {
		_, err := f.Write(mebibyte)
		check(b, err)
	}
	check(b, f.Close())
	for name, offset := range map[string]int{"start": 1, "end": 1<<24 - 4} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				equal(b, strings.Count(ok(b, use(b, w, "Read", in{"file_path": "huge", "offset": offset, "limit": 5})), "\tx"), 5)
			}
		})
	}
}
