package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"
)

// stream is the jsonrpc2.ObjectStream. The library ends a connection at the first
// message that it cannot decode, so only sound ones are passed on to it (I5).
type stream struct {
	frames *frames
	// refuse answers a message that was not passed on. The id is raw JSON.
	refuse func(id string, code int64, message string)
	// ended is told that the client has gone, or sends no more.
	ended  func()
	closed chan struct{}
	// params are those of the request last read. They go round the library, which
	// would decode them into maps and encode them again, at eight times their size.
	params json.RawMessage
}

type envelope struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method *string         `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  json.RawMessage `json:"error,omitempty"`
}

func (s *stream) ReadObject(v any) error {
	for {
		frame, err := s.frames.read()
		var oversize *oversizeError
		switch {
		case errors.Is(err, errHeader):
			s.refuse("null", jsonrpc2.CodeParseError, err.Error())
		case errors.As(err, &oversize):
			id := idOrNull([]byte(gjson.GetBytes(oversize.head, "id").Raw))
			if id != "null" && id[0] != '-' && (gjson.GetBytes(oversize.head, "result").Exists() || gjson.GetBytes(oversize.head, "error").Exists()) {
				return json.Unmarshal(failure(id, jsonrpc2.CodeInvalidRequest, err.Error()), v)
			}
			s.refuse(id, jsonrpc2.CodeInvalidRequest, err.Error())
		case err != nil:
			s.ended()
			// Returning would close the connection under the answers that are still due.
			<-s.closed
			return io.EOF
		default:
			if sound := s.screen(frame); sound != nil {
				return json.Unmarshal(sound, v)
			}
		}
	}
}

// screen returns a message in a form that the library takes, or nil if it has dealt with it.
func (s *stream) screen(frame []byte) []byte {
	var m envelope
	err := json.Unmarshal(frame, &m)
	id := idOrNull(m.ID)
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax):
		s.refuse("null", jsonrpc2.CodeParseError, "the message is not JSON: "+err.Error())
	case err != nil || m.Method == nil && m.Result == nil && m.Error == nil:
		s.refuse(id, jsonrpc2.CodeInvalidRequest, "a message must be one object, with a method that is a string, a result or an error")
	case m.Method == nil:
		return soundResponse(id, m)
	case m.ID != nil && id == "null":
		s.refuse(id, jsonrpc2.CodeInvalidRequest, "an id must be an integer or a string")
	default:
		s.params = m.Params
		sound, _ := json.Marshal(envelope{ID: m.ID, Method: m.Method})
		return sound
	}
	return nil
}

// soundResponse turns a malformed response into a failure, so that its caller does not wait for ever.
func soundResponse(id string, m envelope) []byte {
	switch {
	case id == "null" || id[0] == '-':
		return nil // Brood uses no such id, and a response is never answered.
	case m.Result != nil && (m.Error == nil || string(m.Error) == "null"):
		return fmt.Appendf(nil, `{"id":%s,"result":%s}`, id, m.Result)
	}
	problem := gjson.ParseBytes(m.Error)
	return failure(id, problem.Get("code").Int(), problem.Get("message").String())
}

func failure(id string, code int64, message string) []byte {
	text, _ := json.Marshal(message)
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, text)
}

func idOrNull(raw []byte) string {
	if _, ok := parseID(raw); ok {
		return string(raw)
	}
	return "null"
}

func parseID(raw []byte) (jsonrpc2.ID, bool) {
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil && json.Valid(raw) {
		return jsonrpc2.ID{Num: uint64(n)}, true
	}
	id := jsonrpc2.ID{IsString: true}
	ok := bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &id.Str) == nil
	return id, ok
}

func (s *stream) WriteObject(v any) error {
	message, err := v.(json.Marshaler).MarshalJSON()
	if err != nil {
		return err
	}
	return s.write(restoreSign(message))
}

func (s *stream) write(message []byte) error {
	err := s.frames.write(message)
	if err != nil {
		s.ended()
	}
	return err
}

// restoreSign mends a negative id, which the library holds in a uint64.
func restoreSign(message []byte) []byte {
	if rest, ok := bytes.CutPrefix(message, []byte(`{"id":`)); ok {
		digits, tail, _ := bytes.Cut(rest, []byte(","))
		if n, err := strconv.ParseUint(string(digits), 10, 64); err == nil && n > math.MaxInt64 {
			return fmt.Appendf(nil, `{"id":%d,%s`, int64(n), tail)
		}
	}
	return message
}

func (s *stream) Close() error {
	close(s.closed)
	return nil
}
