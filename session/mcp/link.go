package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brood/brood/session/process"
)

// grace is how long a server gets to take its leave before it is cut off.
const grace = 250 * time.Millisecond

// A link is a session with the process or HTTP client beneath it.
type link struct {
	session *sdk.ClientSession
	// exited is closed when a server's program ends. It is nil for a remote server.
	exited <-chan struct{}
	stderr tail
	// cut ends the transport by force.
	cut func()
}

// open connects and lists the tools. changed is signalled when the list is out of date.
func (s *server) open(version string, changed chan<- struct{}) (*link, error) {
	// The transport lives on this context, so the deadline for connecting must be one that can be lifted.
	ctx, cancel := context.WithCancelCause(s.ctx)
	limit := s.limit("MCP_TIMEOUT", connectTimeout)
	deadline := time.AfterFunc(limit, func() { cancel(fmt.Errorf("it did not answer within %s", limit)) })
	defer deadline.Stop()

	l := &link{cut: func() {}}
	transport, err := s.transport(ctx, l)
	l.cut = sync.OnceFunc(l.cut)
	if err == nil {
		// Connect closes its session on failure, which waits for a transport that may never answer.
		stop := context.AfterFunc(ctx, l.cut)
		l.session, err = s.client(changed).Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		stop()
	}
	if err == nil {
		err = s.list(ctx, l.session)
	}
	if err == nil {
		cut := l.cut
		l.cut = func() { cut(); cancel(nil) }
		return l, nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	cancel(nil)
	l.close()
	if said := l.stderr.String(); said != "" {
		err = fmt.Errorf("%w. It printed: %s", err, said)
	}
	return nil, err
}

func (s *server) client(changed chan<- struct{}) *sdk.Client {
	options := &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}}
	// A remote server is shared among projects, and is told of none.
	if s.config.Command == "" {
		options.Capabilities = &sdk.ClientCapabilities{}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "brood", Version: "1"}, options)
	if s.config.Command != "" {
		root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.dir), "/")}
		client.AddRoots(&sdk.Root{URI: root.String()}) //nolint:staticcheck // servers in use learn the project's folder this way
	}
	return client
}

// close returns once the server's processes are gone.
func (l *link) close() {
	if l.session != nil {
		impatient := time.AfterFunc(grace, l.cut)
		defer impatient.Stop()
		_ = l.session.Close() // nothing is left to do about it
	}
	l.cut()
}

func (s *server) transport(ctx context.Context, l *link) (sdk.Transport, error) {
	if s.config.Type != "http" && s.config.Type != "sse" {
		return s.program(l)
	}
	headers, err := s.headers(ctx)
	if err != nil {
		return nil, err
	}
	life, cut := context.WithCancel(context.Background())
	base := http.DefaultTransport.(*http.Transport).Clone()
	l.cut = func() { cut(); base.CloseIdleConnections() }
	// The SDK follows no redirect to another origin, so the headers go only to this one.
	client := &http.Client{Transport: &signer{life, base, headers}}
	if s.config.Type == "sse" {
		return &sdk.SSEClientTransport{Endpoint: s.config.URL, HTTPClient: client, MaxEventSize: maxMessage}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: s.config.URL, HTTPClient: client, MaxEventSize: maxMessage}, nil
}

func (s *server) program(l *link) (sdk.Transport, error) {
	env := append(slices.Clone(s.env), "CLAUDE_PROJECT_DIR="+s.dir)
	for name, value := range s.config.Env {
		env = append(env, name+"="+value)
	}
	cmd, err := process.Command(env, s.dir, s.config.Command, s.config.Args...)
	if err != nil {
		return nil, err
	}
	theirIn, ourOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	ourIn, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ourOut.Close())
	}
	defer theirOut.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &l.stderr
	tree, err := process.Start(cmd)
	if err != nil {
		return nil, errors.Join(err, ourOut.Close(), ourIn.Close())
	}
	l.exited = tree.Done()
	l.cut = func() {
		// The protocol asks a server to leave by closing its input.
		ourOut.Close()
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		_, _ = tree.Wait(ctx)
		tree.End()
		ourIn.Close()
	}
	return &sdk.IOTransport{Reader: newJSONLines(ourIn), Writer: ourOut, MaxLineLength: maxMessage}, nil
}

// headers returns the configured headers, overlaid with the JSON object that the helper prints.
func (s *server) headers(ctx context.Context) (map[string]string, error) {
	headers := map[string]string{}
	maps.Copy(headers, s.config.Headers)
	if s.config.HeadersHelper == "" {
		return headers, nil
	}
	env := append(slices.Clone(s.env), "CLAUDE_CODE_MCP_SERVER_NAME="+s.config.Name, "CLAUDE_CODE_MCP_SERVER_URL="+s.config.URL)
	cmd, err := process.Script(env, s.dir, s.config.HeadersHelper)
	if err != nil {
		return nil, err
	}
	out := tail{size: 64 << 10}
	cmd.Stdout = &out
	if code, err := process.Run(ctx, cmd); err != nil || code != 0 {
		return nil, errors.Join(fmt.Errorf("its headersHelper exited with code %d", code), err)
	}
	if json.Unmarshal([]byte(out.String()), &headers) != nil {
		return nil, errors.New("its headersHelper did not print a JSON object of strings")
	}
	return headers, nil
}

// A signer adds headers to requests, and ends them all when life does.
type signer struct {
	life    context.Context
	base    http.RoundTripper
	headers map[string]string
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(s.life, cancel)
	done := func() { stop(); cancel() }
	request = request.Clone(ctx)
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	response, err := s.base.RoundTrip(request)
	if err != nil {
		done()
		return nil, err
	}
	if unknown, ok := ctx.Value(unknownKey{}).(*atomic.Bool); ok && request.Method == http.MethodPost && response.StatusCode == http.StatusNotFound {
		unknown.Store(true)
	}
	response.Body = &body{response.Body, done}
	return response, nil
}
