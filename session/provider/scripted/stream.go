package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"net/http"
	"unicode/utf8"
)

// A stream writes one reply, in whatever format.
type stream struct {
	*Server
	w     http.ResponseWriter
	r     *Request
	reply Reply
	// output counts the tokens written.
	output int
}

func (s *stream) flush() { _ = http.NewResponseController(s.w).Flush() }

// data sends a server-sent event that has no name.
func (s *stream) data(event object) { fmt.Fprintf(s.w, "data: %s\n\n", encode(event)) }

// event sends a server-sent event that is named for its type.
func (s *stream) event(kind string, event object) {
	event["type"] = kind
	fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", kind, encode(event))
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// deltas passes text on in the reply's chunks, at its pace.
func (s *stream) deltas(text string, send func(string)) {
	s.output += len(text)/bytesPerToken + 1
	for text != "" && s.r.Context.Err() == nil {
		n := min(cmp.Or(s.reply.Chunk, len(text)), len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		send(text[:n])
		if text = text[n:]; s.reply.Chunk > 0 {
			s.flush()
			pause(s.r.Context, s.reply.Pace)
		}
	}
}

func (s *Server) id(prefix string) string { return fmt.Sprint(prefix, s.serial.Add(1)) }

// callID names a call, and notes whether reasoning came with it that must be sent back.
func (s *stream) callID(call Call, prefix string, reasoned bool) string {
	id := cmp.Or(call.ID, s.id(prefix))
	if reasoned {
		s.thought.Store(id, s.r.binding)
	}
	return id
}

// reasoned reports whether the model reasoned before this call, having read this very prefix.
// A client then has no cause to leave the reasoning out.
func (s *Server) reasoned(callID string, prefix uint64) bool {
	binding, ok := s.thought.Load(callID)
	return ok && binding == prefix
}

func (s *stream) reasons() bool { return s.reply.Reasoning != "" || s.reply.Redacted }

// stop is the reply's stop reason, in Anthropic's words.
func (s *stream) stop() string {
	if len(s.reply.Calls) > 0 {
		return cmp.Or(s.reply.Stop, "tool_use")
	}
	return cmp.Or(s.reply.Stop, "end_turn")
}

// failed ends the stream with the reply's fault, if it has one. report sends an error event.
func (s *stream) failed(report func(*Fault)) bool {
	switch f := s.reply.Fault; {
	case f == nil:
		return false
	case f.InStream:
		report(f)
	case f.Stall:
		s.flush()
		<-s.r.Context.Done()
	case f.Cut:
		s.flush()
		panic(http.ErrAbortHandler)
	}
	return true
}

// sign binds reasoning to the provider and model that wrote it. The result is valid base64.
func (s *Server) sign(r *Request, reasoning string) string {
	return fmt.Sprintf("%016x", maphash.Comparable(s.seed, [3]string{r.Provider, r.Model, reasoning}))
}
