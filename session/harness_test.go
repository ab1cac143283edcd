package session_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

// patience only turns a hang into a failure; no test depends on how long anything takes.
const patience = time.Minute

// A world is one person's machine: a home, a project, a scripted model and a real engine.
// Set its fields and write its files, then call begin. A request that the model refuses fails the test.
type world struct {
	t     testing.TB
	model *scripted.Server
	// dir is the project, home the person's folder, and data and config Brood's own.
	dir, home, data, config string
	env                     []string
	settings                session.Settings
	client                  session.Client

	engine *session.Engine
	*session.Conversation
}

type script = func(*scripted.Request) scripted.Reply

// input is a tool call's input.
type input = map[string]any

func newWorld(t testing.TB, play script) *world {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{
		t: t, model: scripted.Start(play),
		dir: filepath.Join(base, "project"), home: filepath.Join(base, "home"),
		data: filepath.Join(base, "data"), config: filepath.Join(base, "config"),
	}
	must(t, os.Mkdir(w.dir, 0o755))
	must(t, os.Mkdir(w.home, 0o755))
	w.env = append(w.model.Env(), "PATH="+os.Getenv("PATH"), "HOME="+w.home, "GIT_CONFIG_NOSYSTEM=1")
	t.Cleanup(func() {
		w.model.Close()
		if refusals := w.model.Refusals(); len(refusals) > 0 {
			t.Errorf("the model refused requests: %v", refusals)
		}
	})
	return w
}

// newEngine starts another engine on the world's store.
func (w *world) newEngine() *session.Engine {
	models := provider.New(provider.Options{Env: w.env, Adapters: adapters.All(), Backoff: time.Millisecond})
	engine := session.New(session.Options{
		Home: w.data, Env: w.env, Models: models,
		Catalog: catalog.Options{Home: w.home, SettingsDir: w.config},
	})
	w.t.Cleanup(func() {
		_ = engine.Close()
		models.Close()
	})
	return engine
}

// begin starts the engine and a conversation.
func (w *world) begin() *world {
	w.t.Helper()
	w.engine, w.settings.Cwd = w.newEngine(), w.dir
	c, err := w.engine.Create(w.settings, w.client)
	must(w.t, err)
	w.Conversation = c
	return w
}

// restart closes the engine, whatever is running, and opens the conversation in a new one.
func (w *world) restart() {
	w.t.Helper()
	must(w.t, w.Close())
	must(w.t, w.engine.Close())
	w.engine = w.newEngine()
	c, err := w.engine.Open(w.ID(), w.client)
	must(w.t, err)
	w.Conversation = c
}

// write writes a file; a relative path is in the project.
func (w *world) write(path, content string) {
	w.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.dir, path)
	}
	must(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(w.t, os.WriteFile(path, []byte(content), 0o644))
}

// configure writes Brood's own user settings.
func (w *world) configure(json string) { w.write(filepath.Join(w.config, "settings.json"), json) }

// send is the person's message to a session.
func (w *world) send(to, text string) session.Sent {
	w.t.Helper()
	sent, err := w.Send(to, []transcript.Block{{Type: transcript.Text, Text: text}})
	must(w.t, err)
	return sent
}

// prompt writes to the root, waits until all is quiet, and returns how the root's last turn ended.
func (w *world) prompt(text string) session.Outcome {
	w.t.Helper()
	w.send(w.ID(), text)
	return w.quiet().Turn.Outcome
}

func (w *world) quiet() session.Snapshot {
	w.t.Helper()
	return w.until("quiet", func(s session.Snapshot) bool { return s.Quiet })
}

// until waits for a snapshot that satisfies ok.
func (w *world) until(what string, ok func(session.Snapshot) bool) session.Snapshot {
	w.t.Helper()
	changed, stop := w.Watch()
	defer stop()
	for deadline := time.After(patience); ; {
		snap := w.Snapshot(0)
		if ok(snap) {
			return snap
		}
		select {
		case <-changed:
		case <-deadline:
			w.t.Fatalf("never saw %s; last saw %+v", what, snap)
		}
	}
}

// card waits until session n (0 is the root) is in a state.
func (w *world) card(n int, state session.CardState) session.View {
	w.t.Helper()
	return w.until("a card that is "+string(state), func(s session.Snapshot) bool {
		return len(s.Sessions) > n && s.Sessions[n].State == state
	}).Sessions[n]
}

// asked waits for an open question.
func (w *world) asked() session.Ask {
	w.t.Helper()
	return w.until("a question", func(s session.Snapshot) bool { return len(s.Asks) > 0 }).Asks[0]
}

// texts returns the text of session n's entries of one kind.
func (w *world) texts(n int, kind transcript.Kind) (texts []string) {
	w.t.Helper()
	view := w.Snapshot(0).Sessions[n]
	entries, err := w.Entries(view.ID, 0, view.Entries)
	must(w.t, err)
	for _, e := range entries {
		if e.Kind == kind {
			texts = append(texts, e.Text())
		}
	}
	return texts
}

// requests returns those of the sessions whose first message holds marker.
func (w *world) requests(marker string) []*scripted.Request {
	return slices.DeleteFunc(w.model.Requests(), func(r *scripted.Request) bool { return !strings.Contains(r.FirstUserText(), marker) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func wantNotIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("do not want %q in:\n%s", part, text)
		}
	}
}
