//go:build unix

package process

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// hostVariable makes the test binary stand in for Brood: it runs a script and waits to be killed.
const hostVariable = "PROCESS_TEST_HOST"

func TestMain(m *testing.M) {
	if code := os.Getenv(hostVariable); code != "" {
		cmd, _ := Script(environment(), "/", code)
		cmd.Stdout = os.Stdout
		_, err := Start(cmd)
		if err == nil {
			_, err = os.Stdin.Read(make([]byte, 1))
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

func environment() []string { return []string{"PATH=" + os.Getenv("PATH")} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(t *testing.T, code string) *exec.Cmd {
	t.Helper()
	cmd, err := Script(environment(), t.TempDir(), code)
	check(t, err)
	return cmd
}

// startAndList starts cmd and reads the n process ids that it prints.
func startAndList(t *testing.T, cmd *exec.Cmd, n int, start func() error) (pids []int) {
	t.Helper()
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	cmd.Stdout = w
	check(t, errors.Join(start(), w.Close()))
	for lines := bufio.NewScanner(r); len(pids) < n && lines.Scan(); {
		pid, err := strconv.Atoi(lines.Text())
		check(t, err)
		pids = append(pids, pid)
	}
	if got := alive(pids); len(got) != n {
		t.Fatalf("%v of %v are running, want %d", got, pids, n)
	}
	return pids
}

func startTree(t *testing.T, cmd *exec.Cmd, n int) (tree *Tree, pids []int) {
	t.Helper()
	pids = startAndList(t, cmd, n, func() (err error) {
		if tree, err = Start(cmd); err == nil {
			t.Cleanup(tree.End)
		}
		return err
	})
	return tree, pids
}

// alive asks the system, not the package, which of the processes run.
func alive(pids []int) (running []int) {
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if !bytes.Contains(stat, []byte(") Z ")) && syscall.Kill(pid, 0) == nil {
			running = append(running, pid)
		}
	}
	return running
}

// sleeper prints its id and sleeps.
const sleeper = `sh -c 'echo $$; exec sleep 600'`

var escapes = []struct {
	name, script string
	processes    int
	linuxOnly    bool
}{
	{"a plain command", sleeper, 1, false},
	{"a pipeline that ignores TERM", `trap '' TERM; { ` + sleeper + ` >&3 | ` + sleeper + `; } 3>&1`, 2, false},
	{"a job left behind", sleeper + " &", 1, false},
	{"a stopped process", `sh -c 'echo $$; kill -STOP $$; exec sleep 600'`, 1, false},
	{"a job in its own group", "set -m; " + sleeper + " & wait", 1, false},
	{"a new session", "setsid " + sleeper + " &", 1, true},
	{"a daemon with no environment", `(env -i setsid nohup sh -c 'trap "" TERM; echo $$; exec sleep 600' 2>&- &)`, 1, true},
}

func TestT5_EndReturnsOnceEveryProcessIsGone(t *testing.T) {
	for _, c := range escapes {
		t.Run(c.name, func(t *testing.T) {
			if c.linuxOnly && runtime.GOOS != "linux" {
				t.Skip("only Linux can follow a process out of its session")
			}
			t.Parallel()
			tree, pids := startTree(t, script(t, c.script), c.processes)
			_, bystander := startTree(t, script(t, sleeper), 1)
			if strings.HasSuffix(strings.TrimSuffix(c.script, ")"), "&") {
				<-tree.Done()
			}
			tree.End()
			if left := alive(pids); left != nil {
				t.Errorf("%v outlived End", left)
			}
			if alive(bystander) == nil {
				t.Error("another tree was ended")
			}
		})
	}
}

func TestT5_AProgramStartedWithoutAShellIsEndedWithItsChildren(t *testing.T) {
	cmd, err := Command(environment(), "/", "sh", "-c", sleeper+" &")
	check(t, err)
	tree, pids := startTree(t, cmd, 1)
	<-tree.Done()
	if tree.End(); alive(pids) != nil {
		t.Error("the child outlived End")
	}
}

func TestT5_ACommandThatKeepsForkingIsEnded(t *testing.T) {
	cmd := script(t, `trap '' TERM; echo $$; while :; do sleep 600 & echo $! >>pids; sleep 0.01; done`)
	tree, pids := startTree(t, cmd, 1)
	tree.End()
	list, err := os.ReadFile(filepath.Join(cmd.Dir, "pids"))
	check(t, err)
	for field := range strings.FieldsSeq(string(list)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	if left := alive(pids); left != nil {
		t.Errorf("%v outlived End", left)
	}
}

func TestEndAsksBeforeItKills(t *testing.T) {
	cmd := script(t, `trap 'exit 7' TERM; echo $$; while :; do :; done`)
	tree, _ := startTree(t, cmd, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if code, err := tree.Wait(ctx); code != 7 || !errors.Is(err, context.Canceled) {
		t.Errorf("Wait = %d, %v", code, err)
	}
}

func TestI7_NothingOutlivesAHostThatIsKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the watchdog is Linux's")
	}
	code, processes := "", 0
	for _, c := range escapes {
		code, processes = code+"(\n"+c.script+"\n) &\n", processes+c.processes
	}
	host := exec.Command(os.Args[0])
	host.Env = append(environment(), hostVariable+"="+code)
	_, err := host.StdinPipe()
	check(t, err)
	pids := startAndList(t, host, processes, host.Start)
	_, bystander := startTree(t, script(t, sleeper), 1)
	children, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", host.Process.Pid))
	for _, file := range children { // the watchdog must go too
		list, _ := os.ReadFile(file)
		for field := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
	}
	check(t, host.Process.Kill())
	_ = host.Wait()
	for deadline := time.Now().Add(30 * time.Second); alive(pids) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%v outlived their host", alive(pids))
		}
	}
	if alive(bystander) == nil {
		t.Error("another host's tree was ended")
	}
}

func TestOutputIsWholeThoughADescendantKeepsThePipe(t *testing.T) {
	cmd := script(t, `sleep 600 & cat; head -c 300000 /dev/zero; echo problem >&2; exit 3`)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("input"), &stdout, &stderr
	code, err := Run(t.Context(), cmd)
	if code != 3 || err != nil || stdout.Len() != 300005 || stderr.String() != "problem\n" {
		t.Errorf("Run = %d, %v with %d bytes and %q", code, err, stdout.Len(), &stderr)
	}
}

func TestASignalIsReportedAsAShellWould(t *testing.T) {
	if code, _ := Run(t.Context(), script(t, "kill -KILL $$")); code != 137 {
		t.Errorf("code = %d", code)
	}
}

func TestP5_NothingIsInheritedFromBroodsEnvironment(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	var out bytes.Buffer
	cmd := exec.Command("env")
	cmd.Stdout = &out
	if code, err := Run(t.Context(), cmd); code != 0 || err != nil || strings.Contains(out.String(), "dummy") {
		t.Errorf("Run = %d, %v", code, err)
	}
}

func TestCommandSearchesOnlyTheAbsoluteFoldersOfItsOwnPath(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "mine"), []byte("#!/bin/sh\n"), 0o755))
	if cmd, err := Command([]string{"PATH=/none", "PATH=" + dir}, dir, "mine"); err != nil || cmd.Path != filepath.Join(dir, "mine") {
		t.Errorf("Command = %v, %v", cmd, err)
	}
	t.Chdir(dir)
	if _, err := Command([]string{"PATH=.:"}, dir, "mine"); err == nil {
		t.Error("a program was taken from the current folder")
	}
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	if _, err := Start(&exec.Cmd{Path: "/no/such/program", Stdout: new(bytes.Buffer)}); err == nil {
		t.Error("no error")
	}
}
