//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brood/brood/session/provider/scripted"
)

const (
	children   = 10
	childReads = 20
	files      = children * childReads
	fileBytes  = 2048
	// patience ends a subject that hangs.
	patience = 90 * time.Second
)

// A site is the scratch folder of one benchmark run: a HOME and repositories for each subject.
type site struct{ dir string }

// secret is in one file and nowhere else, so a request that holds it proves the read.
func secret(file int) string { return fmt.Sprintf("secret-%d-of-the-file", file) }

func filePath(repo string, file int) string {
	return filepath.Join(repo, "data", fmt.Sprintf("file%03d.txt", file))
}

// smallRepo holds the files that scripts read.
func smallRepo(dir string) error {
	if err := os.Mkdir(filepath.Join(dir, "data"), 0o755); err != nil {
		return err
	}
	for file := range files {
		text := secret(file) + "\n"
		for line := 0; len(text) < fileBytes; line++ {
			text += fmt.Sprintf("total%d := weigh(rows[%d], limit) + carry%d * scale\n", line, file, line)
		}
		if err := os.WriteFile(filePath(dir, file), []byte(text[:fileBytes-1]+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// largeRepo adds the Go toolchain's tree to that.
func largeRepo(dir string) error {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(strings.TrimSpace(string(root)))); err != nil {
		return err
	}
	return smallRepo(dir)
}

// repo returns a subject's git repository of this name, making it on first use.
func (site *site) repo(s *subject, name string, fill func(string) error) (string, error) {
	dir := filepath.Join(site.dir, s.key, name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	script := "git init -q && git add -Af && git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.invalid commit -qm files && git gc -q"
	if err := sh(dir, "env", "GIT_CONFIG_GLOBAL=/dev/null", "sh", "-c", script); err != nil {
		return "", err
	}
	if err := handOver(dir); err != nil {
		return "", err
	}
	// Changing the owner has made the index's record of every file stale.
	refresh := exec.Command("git", "status")
	refresh.Dir, refresh.Env, refresh.SysProcAttr = dir, []string{}, unprivileged()
	return dir, refresh.Run()
}

// A process is one start of a subject.
type process struct {
	*exec.Cmd
	started time.Time
	log     bytes.Buffer
	cancel  context.CancelFunc
}

// command prepares a subject with a HOME of this name and nothing of the caller's environment but PATH.
func (site *site) command(s *subject, home, repo string, model *scripted.Server, args ...string) (*process, error) {
	home = filepath.Join(site.dir, s.key, "home-"+home)
	env, config := s.setup(model.URL)
	if err := os.MkdirAll(filepath.Join(home, "tmp"), 0o755); err != nil {
		return nil, err
	}
	for name, text := range config {
		if err := writeFile(filepath.Join(home, name), text); err != nil {
			return nil, err
		}
	}
	if err := handOver(home); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	p := &process{Cmd: exec.CommandContext(ctx, s.path(), args...), cancel: cancel}
	p.Dir, p.SysProcAttr, p.Stderr, p.WaitDelay = repo, unprivileged(), &p.log, time.Second
	p.Env = append([]string{"HOME=" + home, "TMPDIR=" + filepath.Join(home, "tmp"), "PATH=/usr/local/bin:/usr/bin:/bin"}, env...)
	return p, nil
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func (p *process) start() error {
	p.started = time.Now()
	return p.Start()
}

// wait also ends whatever the subject left running.
func (p *process) wait() error {
	defer p.cancel()
	err := p.Wait()
	_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL)
	if err != nil {
		return fmt.Errorf("%w: %s", err, p.log.Bytes()[max(p.log.Len()-1000, 0):])
	}
	return nil
}

// cpu covers the process and the children that it waited for.
func (p *process) cpu() float64 { return ms(p.ProcessState.UserTime() + p.ProcessState.SystemTime()) }

// megabytes reads VmRSS or VmHWM of a running process. The peak in rusage would
// not do: a process inherits it from the one that started it.
func megabytes(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	var kb float64
	_, rest, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(rest, &kb)
	return kb / 1024
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
