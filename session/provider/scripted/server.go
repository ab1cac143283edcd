// Package scripted is a model on loopback that a Go function plays. It speaks
// each provider's wire format, refuses what the real API refuses, and simulates
// its prompt cache. Tests, the demo and the benchmarks all use it.
package scripted

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Key is the dummy key that Env gives.
const Key = "sk-scripted-0123456789abcdef"

// A Server plays one script for all of its callers, concurrently.
type Server struct {
	URL string

	play   func(*Request) Reply
	http   *http.Server
	stop   context.CancelFunc
	seed   maphash.Seed
	cache  cache
	serial atomic.Int64
	// thought maps each call that came with reasoning to its request's binding.
	thought sync.Map

	mu       sync.Mutex
	forget   bool
	requests []*Request
	refusals []string
}

// Start serves a script on a loopback port. The script may block, and should then watch its request's Context.
func Start(play func(*Request) Reply) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{URL: "http://" + listener.Addr().String(), play: play, stop: stop, seed: maphash.MakeSeed(), cache: cache{entries: map[entry]bool{}}}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = s.http.Serve(listener) }()
	return s
}

// Close hangs up on every caller.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close()
}

// Forget stops the recording of requests, for long runs.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget, s.requests = true, nil
}

// Requests returns those that were accepted, in order of arrival.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals says why each refused request was.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	f := route(hr)
	if f == nil {
		(&format{failure: anthropicError}).fail(w, &Fault{Status: http.StatusNotFound, Message: "no such route"})
		return
	}
	body := bytes.NewBuffer(make([]byte, 0, max(hr.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(hr.Body); err != nil {
		return
	}
	r := &Request{
		Context: hr.Context(), Provider: f.provider, Header: hr.Header, Body: body.Bytes(),
		Arrived: time.Now(), ending: &ending{done: make(chan struct{})},
	}
	err := s.parse(f, r, hr)
	if err == nil {
		r.Usage = s.cache.read(r)
	}
	s.mu.Lock()
	if err != nil {
		s.refusals = append(s.refusals, err.Error())
	} else if !s.forget {
		s.requests = append(s.requests, r)
	}
	s.mu.Unlock()
	if err != nil {
		refused := refusal{status: http.StatusBadRequest}
		errors.As(err, &refused)
		f.fail(w, &Fault{Status: refused.status, Message: err.Error()})
		return
	}
	defer func() {
		r.ending.at = time.Now()
		close(r.ending.done)
	}()

	reply := s.play(r)
	if !pause(r.Context, reply.Delay) {
		return
	}
	if reply.Fault != nil && reply.Fault.Status != 0 {
		f.fail(w, reply.Fault)
		return
	}
	s.cache.write(r)
	w.Header().Set("Content-Type", "text/event-stream")
	f.write(&stream{Server: s, w: w, r: r, reply: reply})
}

// pause reports whether the caller is still there after d.
func pause(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
