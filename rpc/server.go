// Package rpc serves the engine over the Agent Client Protocol, as
// docs/protocol.md describes. The client is a reader: agents never write to it,
// and a follower for each open conversation sends what it has not seen yet.
package rpc

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider"
)

// Options configure a connection.
type Options struct {
	Engine  *session.Engine
	Version string
	// Adapters are the kinds of provider that the engine knows.
	Adapters []*provider.Adapter
	// Defaults are the settings of new conversations.
	Defaults session.Settings
	// Demo, if set, puts every conversation in its folder.
	Demo *protocol.Demo
	// Log is given methods, ids, codes and times, and never the content of a message.
	Log *slog.Logger
}

const (
	// maxRequests bounds the requests in progress, and so the goroutines that a stalled client can cause.
	maxRequests = 256
	// Farewell is how long the last answers may take once the client sends no more (I7).
	Farewell = 300 * time.Millisecond
)

type server struct {
	Options
	stream   *stream
	conn     *jsonrpc2.Conn
	handlers map[string]handler
	// life ends when the client has gone.
	life context.Context
	// client is nil until initialize.
	client   atomic.Pointer[capabilities]
	lastCall atomic.Uint64
	// refusals lets the read loop answer without waiting for the client to read.
	refusals chan []byte

	mu        sync.Mutex // guards the rest, and is never held while writing
	requests  map[*request]struct{}
	lines     map[string]chan struct{}
	followers map[string]*follower
	watched   map[protocol.FolderParams]bool
	unsent    int // refusals
	// settled is closed once the client has gone and has been sent every answer.
	settled chan struct{}
}

// Serve speaks to one client until it goes or ctx ends. The caller then closes the engine.
func Serve(ctx context.Context, in io.Reader, out io.Writer, o Options) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	life, end := context.WithCancel(ctx)
	defer end()
	s := &server{
		Options: o, life: life, refusals: make(chan []byte, 1024), settled: make(chan struct{}),
		requests: map[*request]struct{}{}, lines: map[string]chan struct{}{}, followers: map[string]*follower{},
		watched: map[protocol.FolderParams]bool{},
	}
	s.handlers = s.methods()
	s.stream = &stream{frames: newFrames(in, out), refuse: s.refuse, ended: end, closed: make(chan struct{})}

	s.mu.Lock() // Requests wait for this lock, and so for s.conn.
	s.conn = jsonrpc2.NewConn(context.WithoutCancel(ctx), s.stream, s, jsonrpc2.SetLogger(silent{}))
	s.mu.Unlock()
	defer s.conn.Close()
	go s.sendRefusals()

	<-life.Done()
	s.mu.Lock()
	s.checkSettled()
	s.mu.Unlock()
	select {
	case <-s.settled:
	case <-time.After(Farewell):
	}
}

// checkSettled needs s.mu.
func (s *server) checkSettled() {
	if s.life.Err() != nil && len(s.requests) == 0 && s.unsent == 0 {
		select {
		case <-s.settled:
		default:
			close(s.settled)
		}
	}
}

func (s *server) refuse(id string, code int64, message string) {
	s.Log.Warn("message refused", "code", code)
	s.mu.Lock()
	s.unsent++
	s.mu.Unlock()
	select {
	case s.refusals <- failure(id, code, message):
	case <-s.stream.closed:
	}
}

func (s *server) sendRefusals() {
	for {
		select {
		case message := <-s.refusals:
			_ = s.stream.write(message) // A failed write ends s.life.
			s.mu.Lock()
			s.unsent--
			s.checkSettled()
			s.mu.Unlock()
		case <-s.stream.closed:
			return
		}
	}
}

func (s *server) notify(method string, params any) {
	if err := s.conn.Notify(s.life, method, params); err != nil && s.life.Err() == nil {
		s.Log.Error("notification not sent", "method", method, "error", err)
	}
}

// call sends the client a request. Its wait withdraws the request if ctx ends first.
func (s *server) call(method string, params any) (wait func(ctx context.Context, result any) error) {
	id := jsonrpc2.ID{Num: s.lastCall.Add(1)}
	waiter, err := s.conn.DispatchCall(s.life, method, params, jsonrpc2.PickID(id))
	return func(ctx context.Context, result any) error {
		if err != nil {
			return err
		}
		err := waiter.Wait(ctx, result)
		if err != nil && ctx.Err() != nil && s.life.Err() == nil {
			s.notify("$/cancel_request", protocol.CancelParams{RequestID: []byte(id.String())})
		}
		return err
	}
}

// silent drops the library's one complaint, a response to a request that was withdrawn.
type silent struct{}

func (silent) Printf(string, ...any) {}
