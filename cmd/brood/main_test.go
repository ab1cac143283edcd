package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/brood/brood/session/provider/scripted"
)

var buildDir string

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(buildDir)
}

var built = sync.OnceValues(func() (path string, err error) {
	if buildDir, err = os.MkdirTemp("", "brood-build-"); err != nil {
		return "", err
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w -X main.version=1.2.3", "-o", buildDir, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return exec.LookPath(filepath.Join(buildDir, "brood"))
})

// binary returns the path of a brood built from this source.
func binary(t testing.TB) string {
	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// A user has an empty home, a working folder and perhaps a scripted model, and nothing else of this machine's but PATH.
type user struct {
	t         testing.TB
	home, cwd string
	env       []string
	model     *scripted.Server
	stdin     string
}

func newUser(t testing.TB, script func(*scripted.Request) scripted.Reply) *user {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	u := &user{t: t, home: filepath.Join(root, "home"), cwd: filepath.Join(root, "work")}
	u.env = []string{"HOME=" + u.home, "BROOD_HOME=" + filepath.Join(u.home, "brood"), "PATH=" + os.Getenv("PATH")}
	u.write("README.md", "A project.\n")
	if script != nil {
		u.model = scripted.Start(script)
		u.env = append(u.env, u.model.Env()...)
		t.Cleanup(func() {
			u.model.Close()
			if refusals := u.model.Refusals(); len(refusals) > 0 {
				t.Errorf("the provider refused requests: %v", refusals)
			}
		})
	}
	return u
}

// write makes a file, by its path from the working folder.
func (u *user) write(name, text string) {
	path := filepath.Join(u.cwd, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), 40*time.Second)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.cwd, u.env, time.Second
	return cmd
}

// exec runs a program that must end with this code, and returns what it printed.
func (u *user) exec(code int, program string, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(u.stdin), &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		u.t.Fatalf("%q ended with %v, not with code %d\n%s\n%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func (u *user) brood(code int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	return u.exec(code, binary(u.t), args...)
}

// inOrder checks that text has each of the parts, one after another.
func inOrder(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestVersionComesFromTheLinker(t *testing.T) {
	if out, _ := newUser(t, nil).brood(0, "--version"); out != "brood 1.2.3\n" {
		t.Error(out)
	}
}

func TestTheManualNamesEveryCommandAndEveryFlagOfRun(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	a := new(app)
	for _, command := range a.root().Commands() {
		inOrder(t, string(manual), "`brood "+command.Name())
	}
	a.runCommand().Flags().VisitAll(func(f *pflag.Flag) {
		if f.Name != "print" {
			inOrder(t, string(manual), "`--"+f.Name+"`")
		}
	})
}
