package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
)

// A window is an editor with a sidecar of its own. It keeps the cards that it is
// pushed, and can stop reading.
type window struct {
	t       testing.TB
	sidecar *exec.Cmd
	in      io.Writer
	stderr  bytes.Buffer
	serial  int
	answers chan gjson.Result

	// mu guards the cards. Whoever holds it stalls the window.
	mu    sync.Mutex
	cards map[string]gjson.Result
}

func (u *user) openWindow(capabilities object) *window {
	w := &window{t: u.t, answers: make(chan gjson.Result, 1), cards: map[string]gjson.Result{}}
	w.sidecar = exec.CommandContext(u.t.Context(), binary(u.t), "serve", "--permission-mode", "bypassPermissions")
	w.sidecar.Dir, w.sidecar.Env, w.sidecar.Stderr = u.home, u.env, &w.stderr
	w.in, _ = w.sidecar.StdinPipe()
	out, _ := w.sidecar.StdoutPipe()
	// A few updates fill the smallest pipe, so that even a short stall blocks the sidecar's writer.
	if _, err := unix.FcntlInt(out.(*os.File).Fd(), unix.F_SETPIPE_SZ, 4096); err != nil {
		u.t.Fatal(err)
	}
	if err := w.sidecar.Start(); err != nil {
		u.t.Fatal(err)
	}
	go w.read(bufio.NewReader(out))
	w.must("initialize", object{"protocolVersion": 1, "clientCapabilities": capabilities})
	return w
}

func (w *window) read(out *bufio.Reader) {
	defer close(w.answers)
	for {
		line, err := out.ReadString('\n')
		if err != nil {
			return
		}
		m := gjson.Parse(line)
		w.mu.Lock()
		if card := m.Get("params.update._meta.brood.card"); card.Exists() {
			w.cards[card.Get("id").Str] = card
		}
		w.mu.Unlock()
		if !m.Get("method").Exists() {
			w.answers <- m
		}
	}
}

func (w *window) stall(d time.Duration) {
	w.mu.Lock()
	time.AfterFunc(d, w.mu.Unlock)
}

func (w *window) card(id string) gjson.Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cards[id]
}

func (w *window) call(method string, params object) gjson.Result {
	w.t.Helper()
	w.serial++
	_ = json.NewEncoder(w.in).Encode(object{"jsonrpc": "2.0", "id": w.serial, "method": method, "params": params})
	select {
	case answer, alive := <-w.answers:
		if alive {
			return answer
		}
	case <-time.After(time.Minute):
	}
	w.t.Fatalf("%s has no answer:\n%s", method, w.goroutines())
	return gjson.Result{}
}

func (w *window) must(method string, params object) gjson.Result {
	w.t.Helper()
	answer := w.call(method, params)
	if answer.Get("error").Exists() {
		w.t.Fatalf("%s %v: %s", method, params, answer)
	}
	return answer.Get("result")
}

// goroutines ends the sidecar, and returns the stacks that it dumps, or its panic.
func (w *window) goroutines() string {
	_ = w.sidecar.Process.Signal(syscall.SIGQUIT)
	_ = w.sidecar.Wait()
	return regexp.MustCompile(`(?m)^time=.*\n`).ReplaceAllString(w.stderr.String(), "")
}

// A footprint is what a sidecar holds. Sockets are apart, since idle connections are pooled.
type footprint struct{ files, sockets, children, memoryKB int }

func (w *window) footprint() (f footprint) {
	proc := fmt.Sprint("/proc/", w.sidecar.Process.Pid)
	links, _ := filepath.Glob(proc + "/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "socket:") {
			f.sockets++
		} else {
			f.files++
		}
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		// The state and the parent's id follow the name, which is in brackets.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 1 && fields[1] == filepath.Base(proc) {
			f.children++
		}
	}
	status, _ := os.ReadFile(proc + "/status")
	resident := regexp.MustCompile(`(?:RssAnon|VmRSS):\s+(\d+)`).FindAllSubmatch(status, -1)
	if resident == nil {
		w.t.Fatalf("the sidecar has ended:\n%s", w.goroutines())
	}
	f.memoryKB, _ = strconv.Atoi(string(resident[len(resident)-1][1]))
	return f
}
