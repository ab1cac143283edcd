package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/brood/brood/session/provider/scripted"
)

var kills = flag.Int("kills", 30, "how often the crash test kills the sidecar")

// A fanOut is a ten-child job whose model carries on from wherever a crash left
// it. Each child runs two commands that log a token of their own, and every
// third also leaves a pipeline in the background.
type fanOut struct {
	*user
	// waiting makes every second Agent call wait for its report.
	waiting bool
	tokens  atomic.Int64
	// onRequest is called as each request arrives.
	onRequest atomic.Pointer[func()]
	// seen is what the root's model was last sent.
	seen atomic.Pointer[string]
	id   string
}

const (
	fanOutChildren = 10
	fanOutDone     = "All ten are done."
)

func newFanOut(t *testing.T) *fanOut {
	f := &fanOut{waiting: rand.N(2) == 0}
	f.user = newUser(t, func(r *scripted.Request) scripted.Reply {
		if hook := f.onRequest.Load(); hook != nil {
			(*hook)()
		}
		if r.HasTool("Agent") {
			return f.parent(r)
		}
		return f.child(r)
	})
	f.write("../home/brood/settings.json", fmt.Sprintf(`{"limits": {"lanes": %d}}`, []int{4, 10}[rand.N(2)]))
	return f
}

// tally counts what a parent has been told of child n.
func tally(seen string, n int) (known bool, completed, failed, messaged int) {
	label := fmt.Sprintf(`"task %d" (id: `, n)
	lines := strings.Split(seen, "\n")
	for i, line := range lines {
		switch {
		case !strings.Contains(line, label):
			continue
		case strings.HasPrefix(line, "Sent to "):
			messaged++
		case strings.HasPrefix(line, "[Subagent ") && lines[i+1] == "Status: completed":
			completed++
		case strings.HasPrefix(line, "[Subagent "):
			failed++
		}
		known = true
	}
	return known, completed, failed, messaged
}

func (f *fanOut) parent(r *scripted.Request) scripted.Reply {
	var text strings.Builder
	for _, m := range r.Messages {
		for _, result := range m.Results {
			fmt.Fprintln(&text, result.Text)
		}
		fmt.Fprintln(&text, m.Text())
	}
	seen := text.String()
	f.seen.Store(&seen)
	reply := scripted.Say(fanOutDone)
	for n := 1; n <= fanOutChildren; n++ {
		task := fmt.Sprint("task ", n)
		known, completed, failed, messaged := tally(seen, n)
		if !known {
			reply.Calls = append(reply.Calls, scripted.Tool("Agent", object{"description": task, "prompt": task, "run_in_background": !f.waiting || n%2 == 0}))
		} else if failed > messaged {
			reply.Calls = append(reply.Calls, scripted.Tool("SendMessage", object{"to": task, "message": "Go on."}))
		}
		if completed == 0 {
			reply.Text = "Not done yet."
		}
	}
	return reply
}

func (f *fanOut) child(r *scripted.Request) scripted.Reply {
	var n int
	_, _ = fmt.Sscanf(r.FirstUserText(), "task %d", &n)
	log := fmt.Sprintf("echo %d >> log", f.tokens.Add(1))
	switch {
	case strings.Contains(r.LastUserText(), "still running"):
		return scripted.Say("STOP")
	case r.Step() == 0 && n%3 == 0:
		return scripted.Use(scripted.Tool("Bash", object{"command": log + "; sleep 600 | sleep 600", "run_in_background": true}))
	case r.Step() < 2:
		return scripted.Use(scripted.Tool("Bash", object{"command": "trap '' TERM; " + log + "; sleep 0.01 | cat"}))
	}
	return scripted.Say(fmt.Sprintf("The result of %d.", n))
}

// check holds the finished job to its promises.
func (f *fanOut) check(editor *bareEditor) {
	f.t.Helper()
	seen := *f.seen.Load()
	for n := 1; n <= fanOutChildren; n++ {
		// The task and each message are answered by one report, of which only the last is a success.
		if _, completed, failed, messaged := tally(seen, n); completed != 1 || failed != messaged {
			f.t.Fatalf("task %d was messaged %d times, and reported %d successes and %d failures:\n%s", n, messaged, completed, failed, seen)
		}
		inOrder(f.t, seen, fmt.Sprintf("> The result of %d.", n))
	}
	if cards := editor.call("_brood/snapshot", object{"sessionId": f.id}).Get("result.cards.#").Int(); cards != fanOutChildren {
		f.t.Fatalf("there are %d children", cards)
	}
	log, _ := os.ReadFile(filepath.Join(f.cwd, "log"))
	tokens := slices.Sorted(strings.FieldsSeq(string(log)))
	if len(tokens) != len(slices.Compact(slices.Clone(tokens))) {
		f.t.Fatalf("a command ran twice: %s", tokens)
	}
}

// awaitNoProcess waits until nothing works in the working folder.
func (u *user) awaitNoProcess() {
	u.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		links, _ := filepath.Glob("/proc/[0-9]*/cwd")
		left := slices.DeleteFunc(links, func(link string) bool {
			dir, _ := os.Readlink(link)
			return dir != u.cwd
		})
		if len(left) == 0 {
			return
		} else if time.Now().After(deadline) {
			u.t.Fatalf("processes are left: %s", left)
		}
	}
}

// A bareEditor drives a sidecar one request at a time. It declares no subagents,
// so its prompt is answered once nothing is left to do (I4).
type bareEditor struct {
	*exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	serial int64
}

func (f *fanOut) startSidecar() *bareEditor {
	e := &bareEditor{Cmd: f.command(binary(f.t), "serve", "--permission-mode", "bypassPermissions")}
	e.Dir = f.home // so that only commands are in the job's folder
	e.in, _ = e.StdinPipe()
	out, _ := e.StdoutPipe()
	e.out = bufio.NewReader(out)
	if err := e.Start(); err != nil {
		f.t.Fatal(err)
	}
	return e
}

// call returns the response, which does not exist if the sidecar died first.
func (e *bareEditor) call(method string, params object) gjson.Result {
	e.serial++
	_ = json.NewEncoder(e.in).Encode(object{"jsonrpc": "2.0", "id": e.serial, "method": method, "params": params})
	for {
		line, err := e.out.ReadString('\n')
		if err != nil {
			return gjson.Result{}
		}
		if m := gjson.Parse(line); m.Get("id").Int() == e.serial && !m.Get("method").Exists() {
			return m
		}
	}
}

func (e *bareEditor) quit() {
	_ = e.in.Close()
	_, _ = io.Copy(io.Discard, e.out)
	_ = e.Wait()
}

func (f *fanOut) open(e *bareEditor) {
	e.call("initialize", object{"protocolVersion": 1})
	if f.id == "" {
		f.id = e.call("session/new", object{"cwd": f.cwd}).Get("result.sessionId").String()
	} else if refusal := e.call("session/resume", object{"cwd": f.cwd, "sessionId": f.id}).Get("error"); refusal.Exists() {
		f.t.Fatalf("the conversation cannot be opened: %s", refusal)
	}
}

func (f *fanOut) say(e *bareEditor, method, text string) gjson.Result {
	return e.call(method, object{"sessionId": f.id, "prompt": []object{{"type": "text", "text": text}}})
}

// at calls do once, as the nth request from now arrives.
func (f *fanOut) at(nth int64, do func()) {
	var requests atomic.Int64
	f.onRequest.Store(new(func() {
		if requests.Add(1) == nth {
			do()
		}
	}))
}

// runWithKills kills the sidecar at random moments until the job is done or the
// allowance is used up, and returns how many kills cut the job short.
func (f *fanOut) runWithKills(allowance int) (killed int) {
	for {
		e := f.startSidecar()
		var timer atomic.Pointer[time.Timer]
		killWithin := func(limit time.Duration) { timer.Store(time.AfterFunc(rand.N(limit), func() { _ = e.Process.Kill() })) }
		switch f.onRequest.Store(nil); {
		case killed == allowance:
		case killed > 0 && rand.N(4) == 0:
			killWithin(30 * time.Millisecond) // during start-up or recovery
		default:
			f.at(1+rand.Int64N(36), func() { killWithin(5 * time.Millisecond) })
		}
		f.open(e)
		answer := f.say(e, "session/prompt", "Do the ten tasks.")
		f.onRequest.Store(nil)
		if answer.Get("error").Exists() {
			f.t.Fatalf("the turn failed: %s", answer)
		}
		if pending := timer.Load(); answer.Exists() && (pending == nil || pending.Stop()) {
			f.check(e)
			e.quit()
			f.awaitNoProcess()
			return killed
		}
		if e.quit(); timer.Load() == nil {
			f.t.Fatalf("the sidecar hung or ended by itself: %v", e.ProcessState)
		}
		f.awaitNoProcess()
		if !answer.Exists() {
			killed++
		}
	}
}

func TestR7_R8_KillingTheSidecarLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for killed := 0; killed < *kills && !t.Failed(); {
		t.Run("job", func(t *testing.T) { killed += newFanOut(t).runWithKills(*kills - killed) })
	}
}

// limitFiles makes every write past size fail in the process, as on a full disk.
func limitFiles(t testing.TB, pid int, size uint64) {
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
		t.Error(err)
	}
}

func TestAFullDiskStopsTheWorkAndLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for _, then := range []string{"room is made", "the sidecar restarts"} {
		t.Run(then, func(t *testing.T) {
			f := newFanOut(t)
			e := f.startSidecar()
			f.open(e)
			store := filepath.Join(f.home, "brood", "brood.db")
			full := make(chan struct{})
			f.at(2+rand.Int64N(20), func() {
				// The next transaction is cut off partway, and no later one fits.
				log, _ := os.Stat(store + "-wal")
				limitFiles(t, e.Process.Pid, uint64(log.Size())+1000)
				close(full)
			})
			const acknowledged = "Remember the blue door."
			if answer := f.say(e, "_session/steering", acknowledged); !answer.Get("result").Exists() {
				t.Fatalf("the message was refused: %s", answer)
			}
			inOrder(t, f.say(e, "session/prompt", "Do the ten tasks.").Raw, `"error"`, store, "disk has room")
			<-full
			f.awaitNoProcess()

			if then == "room is made" {
				limitFiles(t, e.Process.Pid, unix.RLIM_INFINITY)
			} else {
				e.quit()
				e = f.startSidecar()
				f.open(e)
			}
			if answer := f.say(e, "session/prompt", "Go on."); answer.Get("result.stopReason").Str != "end_turn" {
				t.Fatalf("with room again: %s", answer)
			}
			f.check(e)
			if n := strings.Count(*f.seen.Load(), acknowledged); n != 1 {
				t.Errorf("the model has the acknowledged message %d times", n)
			}
			e.quit()
		})
	}
}

func TestRunFailsClearlyOnAFullDiskAndCanBeContinued(t *testing.T) {
	t.Parallel()
	f := newFanOut(t)
	// 600 KiB hold the start of the job and not its end.
	_, stderr := f.exec(1, "bash", "-c", `ulimit -f 600; exec "$0" run --permission-mode bypassPermissions "Do the ten tasks."`, binary(t))
	inOrder(t, stderr, "brood.db", "disk has room")
	f.awaitNoProcess()
	stdout, _ := f.brood(0, "run", "--continue", "--permission-mode", "bypassPermissions", "Go on.")
	inOrder(t, stdout, fanOutDone)
}
