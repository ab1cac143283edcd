package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
)

// An app is everything that a command takes from the process.
type app struct {
	env      []string
	in       io.Reader
	out, err io.Writer
	// scratch keeps an administrator's files out of the demo.
	scratch bool
}

func (a *app) getenv(name string) string { return environ.Get(a.env, name) }

// places are the person's home folder, and Brood's own folders for data and for settings.
type places struct{ home, data, settings string }

func (a *app) places() (places, error) {
	p := places{home: a.getenv("HOME")}
	switch runtime.GOOS {
	case "windows":
		p.home = a.getenv("USERPROFILE")
		p.data = filepath.Join(cmp.Or(a.getenv("LOCALAPPDATA"), filepath.Join(p.home, "AppData", "Local")), "Brood")
		p.settings = filepath.Join(cmp.Or(a.getenv("APPDATA"), filepath.Join(p.home, "AppData", "Roaming")), "Brood")
	case "darwin":
		p.data = filepath.Join(p.home, "Library", "Application Support", "Brood")
		p.settings = p.data
	default:
		p.data = filepath.Join(a.xdg("XDG_DATA_HOME", p.home, ".local/share"), "brood")
		p.settings = filepath.Join(a.xdg("XDG_CONFIG_HOME", p.home, ".config"), "brood")
	}
	if moved := a.getenv("BROOD_HOME"); moved != "" {
		moved, err := filepath.Abs(moved)
		return places{p.home, moved, moved}, err
	}
	if !filepath.IsAbs(p.data) || !filepath.IsAbs(p.settings) {
		return p, errors.New("there is no home folder to keep conversations in: set HOME or BROOD_HOME")
	}
	return p, nil
}

// xdg ignores a relative path, as the XDG specification asks.
func (a *app) xdg(variable, home, fallback string) string {
	if dir := a.getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home, fallback)
}

// A host is the engine with the parts that it was wired from.
type host struct {
	places
	engine *session.Engine
	// catalog has the current folder as its Cwd.
	catalog catalog.Options
	models  *provider.Client
	log     *slog.Logger
	close   func() error
}

// Close may be called more than once.
func (h *host) Close() error { return h.close() }

// host wires an engine, without I/O. It is closed when ctx ends, whatever the caller is blocked on.
// The log goes to its file and to each of logs.
func (a *app) host(ctx context.Context, logs ...io.Writer) (*host, error) {
	p, err := a.places()
	if err != nil {
		return nil, err
	}
	cwd, _ := os.Getwd() // A sidecar needs none, and the engine refuses an empty one.
	h := &host{places: p, catalog: catalog.Options{Cwd: cwd, Home: p.home, SettingsDir: p.settings, Env: a.env, CheckRule: permission.Check}}
	if !a.scratch {
		h.catalog.ManagedDir = catalog.ManagedDir()
	}
	h.models = provider.New(provider.Options{Env: a.env, Adapters: adapters.All(), CacheDir: filepath.Join(p.data, "models")})
	h.log = newLog(p.data, h.models.Redact, logs...)
	h.engine = session.New(session.Options{Home: p.data, Env: a.env, Catalog: h.catalog, Models: h.models, Log: h.log, Resting: trimmer()})
	h.close = sync.OnceValue(func() error {
		defer h.models.Close()
		return h.engine.Close()
	})
	context.AfterFunc(ctx, func() { _ = h.Close() })
	return h, nil
}

// hosted makes a command's action of one that needs a host, which is closed when it returns.
func (a *app) hosted(do func(h *host, command *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		h, err := a.host(command.Context())
		if err != nil {
			return err
		}
		defer h.Close()
		return do(h, command, args)
	}
}

// trimmer returns a function that has freed memory handed back to the system a
// second after its last call. An idle Go program would keep it for minutes.
func trimmer() func() {
	const delay = time.Second
	timer := time.AfterFunc(delay, func() {
		runtime.GC() // pooled buffers take two collections to go
		debug.FreeOSMemory()
	})
	timer.Stop()
	return func() { timer.Reset(delay) }
}

// recoverSoon tidies up after processes that have died (R8), once start-up is over.
func (h *host) recoverSoon(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(200*time.Millisecond, func() {
		if _, err := os.Stat(h.data); err == nil && h.engine.Recover(ctx) != nil && ctx.Err() == nil {
			h.log.Warn("recovery is incomplete")
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}

// surviveBrokenPipes makes a write to a closed stdout an error, so that the engine still closes.
// Ignoring the signal would pass on to the commands that agents run.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
