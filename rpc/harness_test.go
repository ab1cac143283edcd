package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
	"github.com/brood/brood/session/provider/scripted"
)

type object = map[string]any

// The capabilities of three kinds of client.
const (
	plainClient    = `{}`
	subagentClient = `{"subagents":{},"elicitation":{"form":{}},"session":{"notices":{}}}`
	pagedClient    = `{"subagents":{},"elicitation":{"form":{}},"session":{"notices":{}},"_meta":{"brood":{"paged":true}}}`
)

// A world is a store, a working folder and a scripted model, which sidecars may share.
type world struct {
	home, cwd string
	env       []string
	model     *scripted.Server
}

func newWorld(t testing.TB, script func(*scripted.Request) scripted.Reply) *world {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	w := &world{home: filepath.Join(root, "home"), cwd: filepath.Join(root, "work")}
	if err := os.Mkdir(w.cwd, 0o755); err != nil {
		t.Fatal(err)
	}
	w.env = []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH")}
	if script != nil {
		w.model = scripted.Start(script)
		w.env = append(w.env, w.model.Env()...)
		t.Cleanup(func() {
			w.model.Close()
			if refusals := w.model.Refusals(); len(refusals) > 0 {
				t.Errorf("the provider refused requests: %v", refusals)
			}
		})
	}
	return w
}

func (w *world) write(t testing.TB, name, text string) {
	path := filepath.Join(w.cwd, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// A client is the other end of one sidecar's pipes.
type client struct {
	t      testing.TB
	world  *world
	engine *session.Engine
	in     io.WriteCloser
	out    io.ReadCloser
	// quit closes stdin and waits for the sidecar to end.
	quit func()
	// stall, while held, keeps the client from reading.
	stall sync.Mutex

	mu      sync.Mutex
	seen    []gjson.Result
	arrived chan struct{} // closed and replaced at each message
	lastID  int
}

// connectRaw starts a sidecar and leaves its pipes to the caller.
func connectRaw(t testing.TB, w *world) *client {
	models := provider.New(provider.Options{Env: w.env, Adapters: adapters.All(), Backoff: time.Millisecond})
	where := catalog.Options{Home: w.home, SettingsDir: w.home, Env: w.env}
	engine := session.New(session.Options{Home: w.home, Env: w.env, Catalog: where, Models: models})
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		Serve(context.Background(), stdin, stdout, Options{Engine: engine, Version: "test", Adapters: adapters.All()})
	}()
	c := &client{t: t, world: w, engine: engine, in: in, out: out, arrived: make(chan struct{})}
	c.quit = sync.OnceFunc(func() {
		in.Close()
		<-done
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
		models.Close()
		stdout.Close()
	})
	t.Cleanup(func() {
		out.Close()
		c.quit()
	})
	return c
}

func connect(t testing.TB, w *world, capabilities string) *client {
	c := connectRaw(t, w)
	go c.read()
	c.must("initialize", object{"protocolVersion": 1, "clientCapabilities": json.RawMessage(capabilities)})
	return c
}

func (c *client) read() {
	lines := bufio.NewScanner(c.out)
	for lines.Buffer(nil, 2*MaxMessage); lines.Scan(); {
		c.mu.Lock()
		c.seen = append(c.seen, gjson.Parse(lines.Text()))
		close(c.arrived)
		c.arrived = make(chan struct{})
		c.mu.Unlock()
		c.stall.Lock()
		c.stall.Unlock() //nolint:staticcheck // It only waits.
	}
}

func (c *client) send(message object) {
	message["jsonrpc"] = "2.0"
	line, err := json.Marshal(message)
	if err != nil {
		c.t.Fatal(err)
	}
	fmt.Fprintf(c.in, "%s\n", line)
}

// begin sends a request and returns its id.
func (c *client) begin(method string, params object) int {
	c.lastID++
	c.send(object{"id": c.lastID, "method": method, "params": params})
	return c.lastID
}

func (c *client) response(id int) gjson.Result {
	c.t.Helper()
	return c.await("method", "", "id", fmt.Sprint(id))
}

func (c *client) call(method string, params object) gjson.Result {
	c.t.Helper()
	return c.response(c.begin(method, params))
}

func (c *client) must(method string, params object) gjson.Result {
	c.t.Helper()
	response := c.call(method, params)
	if response.Get("error").Exists() {
		c.t.Fatalf("%s: %s", method, response.Get("error"))
	}
	return response.Get("result")
}

// matches takes pairs of a path and its value. "card" and "update" stand for their long paths.
func matches(m gjson.Result, pairs []string) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if get(m, pair[0]).String() != pair[1] {
			return false
		}
	}
	return true
}

func get(m gjson.Result, path string) gjson.Result {
	switch first, _, _ := strings.Cut(path, "."); first {
	case "kind":
		path = "params.update.sessionUpdate"
	case "card":
		path = "params.update._meta.brood." + path
	case "ask":
		path = "params._meta.brood." + path
	case "update", "state":
		path = "params." + path
	}
	return m.Get(path)
}

// await returns the first message that matches, whenever it came.
func (c *client) await(pairs ...string) gjson.Result {
	c.t.Helper()
	for at, timeout := 0, time.After(20*time.Second); ; {
		c.mu.Lock()
		seen, arrived := c.seen, c.arrived
		c.mu.Unlock()
		for ; at < len(seen); at++ {
			if matches(seen[at], pairs) {
				return seen[at]
			}
		}
		select {
		case <-arrived:
		case <-timeout:
			c.t.Fatalf("no message has %q; the last were:\n%.6000s", pairs, fmt.Sprint(seen[max(len(seen)-8, 0):]))
		}
	}
}

// all returns a path's value in each message so far that matches.
func (c *client) all(path string, pairs ...string) (values []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.seen {
		if matches(m, pairs) {
			values = append(values, get(m, path).String())
		}
	}
	return values
}

func (c *client) text(sessionID string) string {
	return strings.Join(c.all("update.content.text", "kind", "agent_message_chunk", "params.sessionId", sessionID), "")
}

func (c *client) newSession() string {
	c.t.Helper()
	return c.must("session/new", object{"cwd": c.world.cwd, "mcpServers": []any{}}).Get("sessionId").String()
}

func (c *client) answer(request gjson.Result, result object) {
	c.send(object{"id": json.RawMessage(request.Get("id").Raw), "result": result})
}

func (c *client) choose(request gjson.Result, kind string) {
	option := request.Get(`params.options.#(kind=="` + kind + `").optionId`).String()
	c.answer(request, object{"outcome": object{"outcome": "selected", "optionId": option}})
}

func message(sessionID, text string) object {
	return object{"sessionId": sessionID, "prompt": []object{{"type": "text", "text": text}}}
}

func agent(title, prompt string) scripted.Call {
	return scripted.Tool("Agent", object{"description": title, "prompt": prompt})
}

// delegating scripts a root that makes these calls and echoes the reports, and leaves children to child.
func delegating(child func(*scripted.Request) scripted.Reply, calls ...scripted.Call) func(*scripted.Request) scripted.Reply {
	return func(r *scripted.Request) scripted.Reply {
		switch {
		case !r.HasTool("Agent"):
			return child(r)
		case r.Step() == 0:
			return scripted.Use(calls...)
		case strings.Contains(r.LastUserText(), "[Subagent finished]"):
			return scripted.Say("Answer: " + r.LastUserText())
		}
		return scripted.Say("Started.")
	}
}

// toucher is a child that needs permission for a command, and says what came of it.
func toucher(r *scripted.Request) scripted.Reply {
	if r.Step() == 0 {
		return scripted.Use(scripted.Tool("Bash", object{"command": "touch made"}))
	}
	return scripted.Say(fmt.Sprint("Touched: ", r.LastResults()))
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", what, want, got)
	}
}

// settings writes Brood's own settings file.
func (w *world) settings(t testing.TB, text string) { w.write(t, "../home/settings.json", text) }
