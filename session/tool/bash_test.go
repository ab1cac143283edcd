//go:build unix

package tool

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func bash(t *testing.T, w *Workspace, command string) Result {
	t.Helper()
	return use(t, w, "Bash", in{"command": command})
}

// recorded waits for a command to write a process id to the file "pid", and returns a test of whether it runs.
func recorded(t *testing.T, w *Workspace) func() bool {
	t.Helper()
	var pid int
	eventually(t, func() bool {
		data, _ := os.ReadFile(filepath.Join(w.Root, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid > 0
	})
	return func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return !strings.Contains(string(stat), ") Z ") && syscall.Kill(pid, 0) == nil
	}
}

func TestBashResults(t *testing.T) {
	w := workspace(t)
	for command, want := range map[string]string{
		"true":                             "(no output)",
		"echo problem >&2; echo '  out'":   "  out\nproblem",
		"cat; echo after":                  "after",
		"cat <<'END'\nit's $HOME\nEND":     "it's $HOME",
		"echo one # comment":               "one",
		`printf '\033[31mred\033[0m \377'`: "red \uFFFD",
		"set -x; :":                        "++ :",
	} {
		equal(t, ok(t, bash(t, w, command)), want)
	}
	equal(t, ok(t, bash(t, w, ": "+strings.Repeat("x", 200_000)+"; echo long")), "long")
	result := bash(t, w, "echo out; exit 3")
	equal(t, result.Text, "Exit code 3\nout")
	equal(t, result.IsError, true)
	refused(t, bash(t, w, "echo 'open"), "Exit code 2")
	refused(t, bash(t, w, "-x"), "Exit code 127")
}

func TestBashKeepsItsFolderInsideTheWorkspace(t *testing.T) {
	w := workspace(t, "it's here/f", "text")
	sub := filepath.Join(w.Root, "it's here")
	refused(t, bash(t, w, `cd "it's here"; export KEPT=no; false`), "Exit code 1")
	equal(t, ok(t, bash(t, w, "echo $PWD$KEPT")), sub)
	equal(t, ok(t, use(t, w, "Read", in{"file_path": "f"})), "1\ttext")
	call, err := prepare(w, "Bash", in{"command": "true"})
	check(t, err)
	equal(t, call.Dir, sub)

	has(t, ok(t, bash(t, w, "cd /")), "outside the workspace")
	equal(t, w.Cwd(), w.Root)
	has(t, ok(t, bash(t, w, "ln -s / out; cd out")), "outside the workspace")
	ok(t, bash(t, w, "mkdir gone; cd gone; rmdir ../gone"))
	equal(t, ok(t, bash(t, w, "pwd")), w.Root)
}

func TestP5_CommandsSeeOnlyTheWorkspacesEnvironment(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	w := workspace(t)
	w.Env = append(w.Env, "ADDED=yes")
	equal(t, ok(t, bash(t, w, `echo "$ANTHROPIC_API_KEY/$ADDED"`)), "/yes")
}

func TestX2_BashKeepsBothEndsOfALongOutput(t *testing.T) {
	text := ok(t, bash(t, workspace(t), "seq 1000000; echo problem >&2"))
	has(t, text, "1\n2\n3\n", "bytes cut here", "\n999999\n1000000\nproblem")
	equal(t, len(text) < maxOutputBytes+200, true)
}

func TestX2_AnEndlessCommandIsEndedAtItsTimeout(t *testing.T) {
	result := use(t, workspace(t), "Bash", in{"command": "yes é | tr -d '\\n'", "timeout": 200})
	refused(t, result, "timed out after 200ms")
	equal(t, len(result.Text) < maxOutputBytes+400, true)
	equal(t, timeLimit(1<<50, defaultTimeout, maxTimeout), maxTimeout)
}

func TestT5_CancellingACallEndsItsProcesses(t *testing.T) {
	w := workspace(t)
	call, err := prepare(w, "Bash", in{"command": `trap '' TERM; echo begun; sh -c 'echo $$ >pid; exec sleep 600' | cat`})
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan Result)
	go func() { done <- call.Run(ctx) }()
	running := recorded(t, w)
	cancel()
	refused(t, <-done, "stopped.\nbegun")
	equal(t, running(), false)
}

func TestB8_WhatACommandLeavesBehindEndsWithTheWorkspace(t *testing.T) {
	w := workspace(t)
	ok(t, bash(t, w, "(until [ -e go ]; do sleep 0.01; done; seq 100000 && touch wrote; exec sleep 600) & echo $! >pid"))
	running := recorded(t, w)
	ok(t, bash(t, w, "touch go; until [ -e wrote ]; do sleep 0.01; done")) // its output is still drained
	equal(t, running(), true)
	w.EndProcesses()
	equal(t, running(), false)
	equal(t, ok(t, bash(t, w, "echo again")), "again")
}

func startJob(t *testing.T, w *Workspace, tool string, input in) *Job {
	t.Helper()
	if tool == "Bash" {
		input["run_in_background"] = true
	}
	call, err := prepare(w, tool, input)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // a job outlives its call
	result := call.Run(ctx)
	has(t, ok(t, result), result.Job.ID)
	equal(t, call.Background && len(result.Job.ID) == 9, true)
	return result.Job
}

func TestT5_StopEndsAJob(t *testing.T) {
	w := workspace(t)
	job := startJob(t, w, "Bash", in{"command": "echo begun; sleep 600 & echo $! >pid; wait", "description": "Sleep"})
	running := recorded(t, w)
	job.Stop()
	equal(t, running(), false)
	equal(t, job.Wait().Stopped, true)
	equal(t, job.Tail(100), "begun\n")
	job.Stop()
}

func TestX2_AJobEndsAtItsTimeout(t *testing.T) {
	exit := startJob(t, workspace(t), "Bash", in{"command": "sleep 600", "timeout": 20}).Wait()
	equal(t, exit.TimedOut && exit.Failed() && !exit.Stopped, true)
}

func TestX2_AJobsOutputIsPagedAndBounded(t *testing.T) {
	job := startJob(t, workspace(t), "Bash", in{"command": "seq 600000; echo problem >&2; exit 4"})
	equal(t, job.Wait(), Exit{Code: 4})
	text, next := job.Output(0)
	has(t, text, "are no longer kept", fmt.Sprintf("Go on with offset %d.", next))
	for strings.Contains(text, "Go on") {
		text, next = job.Output(next)
	}
	has(t, text, "\nproblem\n")
	text, _ = job.Output(next)
	equal(t, text, "")
	has(t, job.Tail(15), "earlier bytes not shown]\n600000\nproblem\n")
}

func TestMonitorDeliversLinesWhileItRuns(t *testing.T) {
	w := workspace(t)
	job := startJob(t, w, "Monitor", in{"description": "Watch", "command": "echo one; echo noise >&2; until [ -e go ]; do sleep 0.01; done; printf two"})
	var batches []string
	exit := job.Follow(func(lines string) {
		batches = append(batches, lines)
		put(t, w, "go", "")
	})
	equal(t, exit, Exit{})
	equal(t, strings.Join(batches, "|"), "one|two")
	has(t, job.Tail(100), "noise")
}

func TestX2_AFloodingMonitorIsEnded(t *testing.T) {
	job := startJob(t, workspace(t), "Monitor", in{"description": "Flood", "command": "yes"})
	exit := job.Follow(func(lines string) { equal(t, len(lines) < maxBatchBytes+100, true) })
	equal(t, exit.Flooded, true)
}

func TestX2_AMonitorsBatchesAreRateLimitedAndLoseNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, done := newEvents(io.Discard, nil), make(chan struct{})
		go func() {
			defer close(done)
			for range 600 {
				_, _ = e.Write([]byte("tick\n"))
				time.Sleep(100 * time.Millisecond)
			}
		}()
		batches, lines := 0, 0
		e.follow(done, func(text string) { batches, lines = batches+1, lines+strings.Count(text, "tick") })
		equal(t, lines, 600)
		if most := freeBatches + int(time.Minute/batchInterval) + 1; batches > most || batches < most-3 {
			t.Errorf("%d batches in a minute", batches)
		}
	})
}
