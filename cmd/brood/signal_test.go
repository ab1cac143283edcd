//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

// stubborn is a user whose model has a child run a command that ignores SIGTERM and holds a pipe open.
// Its alive returns once the command runs, with a reader that ends when all of its processes have.
func stubborn(t *testing.T) (u *user, alive func() io.Reader) {
	u = newUser(t, func(r *scripted.Request) scripted.Reply {
		switch {
		case !r.HasTool("Agent"):
			return scripted.Use(scripted.Tool("Bash", object{"command": "trap '' TERM; exec 3>pipe; sleep 600 | sleep 600"}))
		case r.Step() == 0:
			return scripted.Use(scripted.Tool("Agent", object{"description": "Sleep", "prompt": "Sleep"}))
		}
		return scripted.Say("Heard: " + r.LastUserText())
	})
	path := filepath.Join(u.cwd, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return u, func() io.Reader {
		pipe, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { pipe.Close() })
		return pipe
	}
}

func TestI7_RunEndsItsCommandsAtASignalAndCanBeResumed(t *testing.T) {
	t.Parallel()
	u, alive := stubborn(t)
	run := u.command(binary(t), "run", "--permission-mode", "bypassPermissions", "--disallowedTools", "Bash(rm *)", "Go")
	var progress strings.Builder
	run.Stderr = &progress
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	command := alive()
	_, refusal := u.brood(1, "run", "--continue", "Me too")
	inOrder(t, refusal, fmt.Sprint(run.Process.Pid))

	_ = run.Process.Signal(os.Interrupt)
	if err := run.Wait(); run.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v", err)
	}
	_, _ = io.ReadAll(command)
	inOrder(t, progress.String(), "Stopped: Sleep", "brood run --resume ", "--permission-mode bypassPermissions --disallowedTools 'Bash(rm *)'")
	out, _ := u.brood(0, "run", "--continue")
	inOrder(t, strings.ToLower(out), "heard: ", "interrupt")
}

func TestI7_TheSidecarEndsItsCommandsHoweverItIsToldToGo(t *testing.T) {
	for _, how := range []string{"stdin closes", "stdout closes", "SIGTERM"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			u, alive := stubborn(t)
			serve := u.command(binary(t), "serve", "--permission-mode", "bypassPermissions")
			stdin, _ := serve.StdinPipe()
			stdout, _ := serve.StdoutPipe()
			if err := serve.Start(); err != nil {
				t.Fatal(err)
			}
			const ping = `{"id":3,"method":"initialize","params":{"protocolVersion":1}}` + "\n"
			fmt.Fprintf(stdin, ping+`{"id":1,"method":"session/new","params":{"cwd":%q}}`+"\n", u.cwd)
			var id string
			for lines := bufio.NewScanner(stdout); id == "" && lines.Scan(); {
				id = gjson.Get(lines.Text(), "result.sessionId").String()
			}
			// From here on the client reads nothing, and these answers fill the pipe.
			fmt.Fprintf(stdin, `{"id":2,"method":"session/prompt","params":{"sessionId":%q,"prompt":[{"type":"text","text":"Go"}]}}`+"\n", id)
			command := alive()
			fmt.Fprint(stdin, strings.Repeat(ping, 250))

			switch how {
			case "stdin closes":
				stdin.Close()
			case "stdout closes":
				stdout.Close()
				fmt.Fprint(stdin, ping)
			default:
				_ = serve.Process.Signal(syscall.SIGTERM)
			}
			// A sidecar that overruns its two seconds ends itself with a failure.
			if err := serve.Wait(); err != nil {
				t.Errorf("it ended with %v", err)
			}
			_, _ = io.ReadAll(command)
			out, _ := u.brood(0, "run", "--resume", id)
			inOrder(t, strings.ToLower(out), "heard: ", "interrupt")
		})
	}
}
