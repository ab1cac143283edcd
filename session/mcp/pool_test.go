package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/mcp"
	"github.com/brood/brood/session/mcp/mcptest"
)

func TestMain(m *testing.M) {
	mcptest.ServeIfAsked()
	m.Run()
}

var env = []string{"PATH=" + os.Getenv("PATH")}

func program(t *testing.T, gate string) (config catalog.MCPServer, log string) {
	log = filepath.Join(t.TempDir(), "log")
	config = catalog.MCPServer{Name: "s", Type: "stdio"}
	config.Command, config.Env = mcptest.Program(log, gate)
	return config, log
}

func remote(t *testing.T, handler http.Handler) catalog.MCPServer {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return catalog.MCPServer{Name: "s", Type: "http", URL: server.URL}
}

// connect returns a lease on one server, once that has connected or failed.
func connect(t *testing.T, config catalog.MCPServer, variables ...string) (*mcp.Lease, mcp.Status) {
	pool := new(mcp.Pool)
	t.Cleanup(pool.Close)
	lease := pool.Acquire([]catalog.MCPServer{config}, os.TempDir(), append(variables, env...))
	<-lease.Servers()[0].Ready
	return lease, lease.Servers()[0]
}

func call(t *testing.T, lease *mcp.Lease, tool, want string) {
	t.Helper()
	if got := lease.Call(t.Context(), "mcp__s__"+tool, json.RawMessage(`{"text": "hi"}`)).Text; !strings.Contains(got, want) {
		t.Errorf("%s answered %.300q, want %q", tool, got, want)
	}
}

func wantStarts(t *testing.T, log string, started, alive int) {
	t.Helper()
	if s, a := mcptest.Starts(log); s != started || a != alive {
		t.Errorf("%d started and %d alive, want %d and %d", s, a, started, alive)
	}
}

func eventually(t *testing.T, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func TestH2_LeasesShareOneProcessWhichEndsWithTheLast(t *testing.T) {
	config, log := program(t, "")
	var pool mcp.Pool
	defer pool.Close()
	a, b := pool.Acquire([]catalog.MCPServer{config}, os.TempDir(), env), pool.Acquire([]catalog.MCPServer{config}, os.TempDir(), env)
	call(t, a, "echo", "echo: hi")
	a.Release()
	call(t, b, "echo", "echo: hi")
	wantStarts(t, log, 1, 1)
	b.Release()
	wantStarts(t, log, 1, 0)
}

func TestH2_AServerThatDiesIsStartedAgainAndTheCallIsNotRepeated(t *testing.T) {
	config, log := program(t, "")
	lease, _ := connect(t, config)
	call(t, lease, "crash", "may or may not have had its effect")
	call(t, lease, "echo", "echo: hi")
	wantStarts(t, log, 2, 1)
}

func TestH2_ASilentServerIsGivenUpAndEnded(t *testing.T) {
	config, log := program(t, filepath.Join(t.TempDir(), "never"))
	var pool mcp.Pool
	if lease := pool.Acquire([]catalog.MCPServer{config}, os.TempDir(), env); !lease.Servers()[0].Pending {
		t.Error("a server that has said nothing is not pending")
	}
	eventually(t, func() bool { started, _ := mcptest.Starts(log); return started == 1 })
	pool.Close()
	wantStarts(t, log, 1, 0)

	if _, status := connect(t, config, "MCP_TIMEOUT=50"); !strings.Contains(fmt.Sprint(status.Err), "did not answer within 50ms") {
		t.Error(status.Err)
	}
}

func TestH2_AFailureNamesItsCauseAndNoSecret(t *testing.T) {
	locked := remote(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	locked.URL += "/mcp?token=secret"
	for want, config := range map[string]catalog.MCPServer{
		"no-such-server is not on the PATH": {Name: "s", Command: "no-such-server"},
		"It printed: missing module":        {Name: "s", Command: "sh", Args: []string{"-c", "echo missing module >&2; exit 1"}},
		`Give it a token in "headers"`:      locked,
	} {
		if _, status := connect(t, config); !strings.Contains(fmt.Sprint(status.Err), want) || strings.Contains(fmt.Sprint(status.Err), "secret") {
			t.Errorf("want %q, got %v", want, status.Err)
		}
	}
}

func TestH2_RemoteServersGetTheirHeaders(t *testing.T) {
	server := mcptest.New()
	sse := sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil)
	for kind, handler := range map[string]http.Handler{"http": mcptest.Handler(server), "sse": sse} {
		config := remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Fixed") != "1" || r.Header.Get("X-Helped") != "s" {
				t.Errorf("%s %s came with %v", kind, r.Method, r.Header)
			}
			handler.ServeHTTP(w, r)
		}))
		config.Type, config.Headers = kind, map[string]string{"X-Fixed": "1"}
		config.HeadersHelper = `echo "{\"X-Helped\": \"$CLAUDE_CODE_MCP_SERVER_NAME\"}"`
		lease, _ := connect(t, config)
		call(t, lease, "echo", "echo: hi")
	}
}

func TestH2_ARedirectTakesNoHeaderElsewhere(t *testing.T) {
	var reached atomic.Bool
	elsewhere := remote(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { reached.Store(r.Header.Get("X-Token") != "") }))
	config := remote(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	config.Headers = map[string]string{"X-Token": "dummy"}
	if _, status := connect(t, config); status.Err == nil || reached.Load() {
		t.Errorf("the error is %v; the token was passed on: %t", status.Err, reached.Load())
	}
}

func TestH2_ARemoteServerThatRestartsIsConnectedAgain(t *testing.T) {
	var handler atomic.Value
	handler.Store(mcptest.Handler(mcptest.New()))
	lease, _ := connect(t, remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) })))
	handler.Store(mcptest.Handler(mcptest.New()))
	call(t, lease, "echo", "echo: hi")
}

func TestH2_NamesAndResultsFitEveryProvider(t *testing.T) {
	server := mcptest.New()
	for _, name := range []string{"a.b", "a_b", strings.Repeat("x", 100), strings.Repeat("x", 101)} {
		mcptest.Add(server, name, func(context.Context, string) string { return "I am " + name })
	}
	lease, status := connect(t, remote(t, mcptest.Handler(server)))
	answers := map[string]bool{}
	for _, tool := range status.Tools {
		if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(tool.Name) {
			t.Errorf("providers refuse the name %q", tool.Name)
		}
		answers[lease.Call(t.Context(), tool.Name, json.RawMessage(`{}`)).Text] = true
	}
	if len(answers) != 6 {
		t.Errorf("six tools gave the answers %v", answers)
	}

	mcptest.Add(server, "big", func(context.Context, string) string { return strings.Repeat("é", 200_000) })
	eventually(t, func() bool { return len(lease.Servers()[0].Tools) == 7 })
	call(t, lease, "big", "[Cut after 100000 of 400000 bytes.")
}

func TestH2_ACancelledCallIsCancelledAtTheServer(t *testing.T) {
	server, cancelled := mcptest.New(), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	mcptest.Add(server, "slow", func(ctx context.Context, _ string) string {
		cancel()
		<-ctx.Done()
		close(cancelled)
		return ""
	})
	lease, _ := connect(t, remote(t, mcptest.Handler(server)))
	if !lease.Call(ctx, "mcp__s__slow", json.RawMessage(`{}`)).IsError {
		t.Error("a cancelled call succeeded")
	}
	<-cancelled
	call(t, lease, "echo", "echo: hi")
}
