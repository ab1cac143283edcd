package tool

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

type in = map[string]any

// workspace returns a workspace with a home of its own, holding files given as name, content, name, content.
func workspace(t testing.TB, files ...string) *Workspace {
	t.Helper()
	w := &Workspace{Root: resolveLinks(t.TempDir()), Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}}
	t.Cleanup(w.EndProcesses)
	for i := 0; i < len(files); i += 2 {
		put(t, w, files[i], files[i+1])
	}
	return w
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, w *Workspace, name, content string) {
	t.Helper()
	path := filepath.Join(w.Root, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func get(t testing.TB, w *Workspace, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(w.Root, name))
	check(t, err)
	return string(data)
}

func prepare(w *Workspace, name string, input in) (*Call, error) {
	raw, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	return Lookup(name).Prepare(w, raw)
}

// use makes a call as the engine does, and checks what holds of every result.
func use(t testing.TB, w *Workspace, name string, input in) Result {
	t.Helper()
	call, err := prepare(w, name, input)
	if err != nil {
		return Result{Text: err.Error(), IsError: true}
	}
	result := call.Run(context.Background())
	if result.Text == "" || !utf8.ValidString(result.Text) || len(result.Text) > 3*maxReadBytes+1000 {
		t.Errorf("%s gave empty, invalid or unbounded text: %.200q", name, result.Text)
	}
	return result
}

func ok(t testing.TB, result Result) string {
	t.Helper()
	if result.IsError {
		t.Fatalf("failed: %s", result.Text)
	}
	return result.Text
}

func refused(t testing.TB, result Result, reason string) {
	t.Helper()
	if !result.IsError || !strings.Contains(result.Text, reason) {
		t.Fatalf("want an error with %q, got %.500q (error: %v)", reason, result.Text, result.IsError)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in %.300q … %q", part, text, text[max(0, len(text)-300):])
		}
	}
}

func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}
