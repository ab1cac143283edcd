package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/session/tool"
)

const (
	connectTimeout = 60 * time.Second // MCP_TIMEOUT overrides it, in milliseconds
	callTimeout    = 30 * time.Minute // MCP_TOOL_TIMEOUT likewise
	// retryDelay keeps a broken server from being started again by every session.
	retryDelay = 5 * time.Second
)

var errNoTool = errors.New("has no such tool")

// A server is one configuration, and its latest connection.
type server struct {
	key    string
	config catalog.MCPServer
	dir    string
	env    []string
	// holders is guarded by the pool's lock.
	holders int
	// first is set before any lease has the server.
	first *connection

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	offered atomic.Pointer[offer]

	mu      sync.Mutex
	current *connection
}

// An offer is what a server last said that it has.
type offer struct {
	tools        []Tool
	instructions string
}

// A connection is one attempt. Its other fields are set before ready is closed.
type connection struct {
	ready   chan struct{}
	session *sdk.ClientSession
	err     error
	failed  time.Time
	// live ends, by lose, once the session is of no more use.
	live context.Context
	lose context.CancelFunc
}

func (c *connection) settled() bool {
	select {
	case <-c.ready:
		return true
	default:
		return false
	}
}

func (c *connection) wait(ctx context.Context) bool {
	select {
	case <-c.ready:
	case <-ctx.Done():
	}
	return c.settled()
}

func newServer(key string, config catalog.MCPServer, dir string, env []string) *server {
	s := &server{key: key, config: config, dir: dir, env: env}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.offered.Store(&offer{})
	return s
}

func (s *server) offer() *offer { return s.offered.Load() }

func (s *server) attempt() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// connect returns the connection, after starting a new one if the last has ended.
func (s *server) connect() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.current
	if c == nil || s.ctx.Err() == nil && c.settled() && c.live.Err() != nil && time.Since(c.failed) > retryDelay {
		c = &connection{ready: make(chan struct{})}
		c.live, c.lose = context.WithCancel(s.ctx)
		s.current = c
		s.running.Go(func() { s.serve(c) })
	}
	return c
}

func (s *server) close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
}

// serve owns a connection from its start to the end of its processes.
func (s *server) serve(c *connection) {
	changed := make(chan struct{}, 1)
	// Many servers die or fall silent when the first request is not "initialize", so the
	// handshake that replaced it is kept for those that answer "initialize" with an error.
	l, err := s.open("2025-11-25", changed)
	if refusal := new(jsonrpc.Error); errors.As(err, &refusal) && (refusal.Code == sdk.CodeUnsupportedProtocolVersion || refusal.Code == jsonrpc.CodeMethodNotFound) {
		l, err = s.open("", changed)
	}
	if err != nil {
		c.err, c.failed = fmt.Errorf("the MCP server %s could not be reached: %s", s.config.Name, s.explain(err)), time.Now()
		c.lose()
		close(c.ready)
		return
	}
	defer l.close()
	defer c.lose()
	c.session = l.session
	close(c.ready)
	go func() {
		_ = l.session.Wait() // calls in flight report the cause
		c.lose()
	}()
	for {
		select {
		case <-changed:
			ctx, cancel := context.WithTimeout(s.ctx, connectTimeout)
			_ = s.list(ctx, l.session) // on failure the last list stands
			cancel()
		case <-l.exited:
			return
		case <-c.live.Done():
			return
		}
	}
}

func (s *server) list(ctx context.Context, session *sdk.ClientSession) error {
	hello := session.InitializeResult()
	next := &offer{instructions: clip(hello.Instructions, maxDescription)}
	if hello.Capabilities != nil && hello.Capabilities.Tools != nil {
		for remote, err := range session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			if len(next.tools) == maxTools {
				return fmt.Errorf("it lists more than %d tools", maxTools)
			}
			next.tools = append(next.tools, describe(s.config.Name, remote))
		}
	}
	disambiguate(next.tools)
	slices.SortStableFunc(next.tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	next.tools = slices.CompactFunc(next.tools, func(a, b Tool) bool { return a.Name == b.Name })
	s.offered.Store(next)
	return nil
}

func (s *server) call(ctx context.Context, name string, input json.RawMessage) (tool.Result, error) {
	limit := s.limit("MCP_TOOL_TIMEOUT", callTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not answer within %s", limit))
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	var unknown atomic.Bool
	result, err := s.try(context.WithValue(ctx, unknownKey{}, &unknown), name, input)
	if err != nil && unknown.Load() {
		return s.try(ctx, name, input)
	}
	return result, err
}

// unknownKey holds, in a call's context, a flag that is set if a remote server turns the call away
// because it has forgotten the session. That call had no effect, so it is made again in a new one.
type unknownKey struct{}

func (s *server) try(ctx context.Context, name string, input json.RawMessage) (tool.Result, error) {
	c := s.connect()
	if !c.wait(ctx) {
		return tool.Result{}, fmt.Errorf("the MCP server %s is still connecting, so the call was not made", s.config.Name)
	}
	if c.err != nil {
		return tool.Result{}, c.err
	}
	tools := s.offer().tools
	i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return tool.Result{}, fmt.Errorf("the MCP server %s %w: %s", s.config.Name, errNoTool, name)
	}
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: tools[i].remote, Arguments: input})
	if err == nil {
		return convert(result), nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if refusal := new(jsonrpc.Error); errors.As(err, &refusal) && !errors.As(err, new(*url.Error)) && !errors.Is(err, sdk.ErrConnectionClosed) {
		return tool.Result{}, fmt.Errorf("the MCP server %s refused the call: %s", s.config.Name, s.explain(err))
	} else if s.config.Command != "" || errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed) {
		// The next call must not wait for serve to notice.
		c.lose()
	}
	return tool.Result{}, fmt.Errorf("the call to the MCP server %s failed, and may or may not have had its effect: %s", s.config.Name, s.explain(err))
}

func (s *server) limit(variable string, fallback time.Duration) time.Duration {
	if ms, err := strconv.ParseInt(environ.Get(s.env, variable), 10, 32); err == nil && ms > 0 {
		return time.Duration(ms) * time.Millisecond
	}
	return fallback
}

// explain words an error without the server's full address, which often holds a key.
func (s *server) explain(err error) string {
	text := err.Error()
	if failed := new(url.Error); errors.As(err, &failed) {
		text = failed.Err.Error()
	}
	if s.config.URL != "" {
		text = strings.ReplaceAll(text, s.config.URL, "its address")
	}
	if strings.Contains(text, "Unauthorized") {
		text += `. Give it a token in "headers" or "headersHelper"`
	}
	return clip(text, maxError)
}
