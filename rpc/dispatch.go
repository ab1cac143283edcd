package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/rpc/protocol"
)

func (s *server) methods() map[string]handler {
	all := map[string]handler{
		"initialize":                inOrder(s.initialize),
		"session/new":               inOrder(s.newSession),
		"session/load":              inOrder(s.loadSession),
		"session/resume":            inOrder(s.resumeSession),
		"session/list":              handle(s.listSessions),
		"session/close":             inOrder(s.closeSession),
		"session/delete":            inOrder(s.deleteSession),
		"session/prompt":            inOrder(s.prompt),
		"session/cancel":            inOrder(s.cancel),
		"session/set_mode":          inOrder(s.setMode),
		"session/set_config_option": inOrder(s.setConfigOption),
		"session/set_title":         inOrder(s.setTitle),
		"_session/steering":         inOrder(s.steer),
		"_brood/child/send":         inOrder(s.sendToChild),
		"_brood/recall":             inOrder(s.recall),
		"_brood/stop":               inOrder(s.stop),
		"_brood/child/close":        inOrder(s.closeChild),
		"_brood/snapshot":           inOrder(s.snapshot),
		"_brood/transcript":         handle(s.transcript),
		"_brood/cache":              handle(s.explainCache),
	}
	maps.Copy(all, s.catalogMethods())
	maps.Copy(all, s.worktreeMethods())
	return all
}

type handler func(r *request, params json.RawMessage) (any, error)

// A request is one call of a method. Its context ends when it is cancelled or the client goes.
type request struct {
	context.Context
	*jsonrpc2.Request
	cancel context.CancelCauseFunc
	// release lets the conversation's next request begin. A handler calls it before a long wait.
	release func()
	// answered, if a handler sets it, runs once the answer is written.
	answered func()
}

// inOrder makes a handler that the conversation's later requests wait for.
func inOrder[P, R any](f func(*request, P) (R, error)) handler {
	return func(r *request, raw json.RawMessage) (any, error) {
		var params P
		if raw != nil {
			if err := json.Unmarshal(raw, &params); err != nil {
				return nil, invalid("%s: %v", r.Method, err)
			}
		}
		return f(r, params)
	}
}

// handle makes a handler that holds up no other request.
func handle[P, R any](f func(context.Context, P) (R, error)) handler {
	return inOrder(func(r *request, params P) (R, error) {
		r.release()
		return f(r, params)
	})
}

// Handle runs on the read loop. It fixes each request's place in line and hands it off.
func (s *server) Handle(_ context.Context, _ *jsonrpc2.Conn, call *jsonrpc2.Request) {
	params := s.stream.params
	s.stream.params = nil
	switch call.Method {
	case "$/cancel_request":
		s.cancelRequest(gjson.GetBytes(params, "requestId").Raw)
		return
	case "$/cancelRequest":
		s.cancelRequest(gjson.GetBytes(params, "id").Raw)
		return
	}
	h := s.handlers[call.Method]
	r := &request{Request: call}
	switch {
	case h == nil:
		s.turnAway(call, jsonrpc2.CodeMethodNotFound, fmt.Sprintf("there is no method %.100q", call.Method))
	case !s.admit(r):
		s.turnAway(call, protocol.CodeBusy, "too many requests are in progress; try again")
	default:
		var turn <-chan struct{}
		turn, r.release = s.joinLine(gjson.GetBytes(params, "sessionId").String())
		// A message can wait long for a hook, and Stop must not wait behind it.
		var impatient <-chan time.Time
		if call.Method == "session/cancel" || call.Method == "_brood/stop" {
			impatient = time.After(time.Second)
		}
		go func() {
			select {
			case <-turn:
			case <-impatient:
			}
			s.serve(r, h, params)
		}()
	}
}

func (s *server) turnAway(call *jsonrpc2.Request, code int64, message string) {
	if call.Notif {
		return
	}
	id := []byte(strconv.FormatInt(int64(call.ID.Num), 10))
	if call.ID.IsString {
		id, _ = json.Marshal(call.ID.Str)
	}
	s.refuse(string(id), code, message)
}

func (s *server) admit(r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := maxRequests
	if r.Notif {
		limit *= 2 // A busy sidecar can still be stopped.
	}
	if len(s.requests) >= limit {
		return false
	}
	r.Context, r.cancel = context.WithCancelCause(s.life)
	s.requests[r] = struct{}{}
	return true
}

// joinLine takes the next place among a conversation's requests. An empty line
// waits for the one that has no conversation, where initialize stands.
func (s *server) joinLine(conversation string) (turn <-chan struct{}, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ahead, mine := s.lines[conversation], make(chan struct{})
	if ahead == nil {
		ahead = s.lines[""]
	}
	if ahead == nil {
		ahead = make(chan struct{})
		close(ahead)
	}
	s.lines[conversation] = mine
	return ahead, sync.OnceFunc(func() {
		close(mine)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.lines[conversation] == mine {
			delete(s.lines, conversation)
		}
	})
}

func (s *server) cancelRequest(rawID string) {
	id, ok := parseID([]byte(rawID))
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.requests {
		if ok && !r.Notif && r.ID == id {
			r.cancel(errCancelled)
		}
	}
}

// written is a handler's result when it has written its own answer.
type written struct{}

func (s *server) serve(r *request, h handler, params json.RawMessage) {
	began := time.Now()
	result, err := s.run(r, h, params)
	r.release()
	if _, done := result.(written); err == nil && !r.Notif && !done {
		err = s.conn.Reply(r, r.ID, result)
	}
	var code int64
	if err != nil {
		wire := wireError(err)
		code = wire.Code
		if !r.Notif {
			_ = s.conn.ReplyWithError(r, r.ID, wire) // A failed write ends s.life.
		}
	}
	if r.answered != nil {
		r.answered()
	}
	r.cancel(nil)
	// Reads follow every change, and would drown the log.
	if code != 0 || r.Method != "initialize" && r.Method != "_brood/transcript" {
		s.Log.Info("request", "method", r.Method, "code", code, "ms", time.Since(began).Milliseconds())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.requests, r)
	s.checkSettled()
}

func (s *server) run(r *request, h handler, params json.RawMessage) (result any, err error) {
	defer s.rescue(r.Method, &err)
	if errors.Is(context.Cause(r), errCancelled) {
		return nil, errCancelled
	}
	if s.client.Load() == nil && r.Method != "initialize" {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "send initialize first"}
	}
	return h(r, params)
}

// rescue, deferred, turns a panic into an error (I5).
func (s *server) rescue(what string, err *error) {
	if cause := recover(); cause != nil {
		s.Log.Error("panic", "in", what, "stack", string(debug.Stack()))
		*err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError,
			Message: fmt.Sprintf("a fault in Brood (%v); please report it with the output of `brood log`", cause)}
	}
}
