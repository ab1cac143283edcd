package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"unicode/utf8"
)

type object = map[string]any

func errorBody(f *Fault) object {
	kind := cmp.Or(map[int]string{
		0: "overloaded_error", 400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
		404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[f.Status], "api_error")
	return object{"type": "error", "error": object{"type": kind, "message": cmp.Or(f.Message, "scripted "+kind)}}
}

func writeError(w http.ResponseWriter, f *Fault) {
	w.Header().Set("Content-Type", "application/json")
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(f.RetryAfter.Seconds(), 'f', -1, 64))
	}
	w.WriteHeader(f.Status)
	_ = json.NewEncoder(w).Encode(errorBody(f))
}

// stream writes a reply as the Messages API's events.
func (s *Server) stream(w http.ResponseWriter, r *Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	flush := func() { _ = http.NewResponseController(w).Flush() }
	send := func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	index, output := 0, 0
	block := func(start object, delta, field, text string, last object) {
		send("content_block_start", object{"index": index, "content_block": start})
		output += len(text)/bytesPerToken + 1
		for text != "" && r.Context.Err() == nil {
			n := min(cmp.Or(reply.Chunk, len(text)), len(text))
			for n < len(text) && !utf8.RuneStart(text[n]) {
				n++
			}
			send("content_block_delta", object{"index": index, "delta": object{"type": delta, field: text[:n]}})
			if text = text[n:]; reply.Chunk > 0 {
				flush()
				pause(r.Context, reply.Pace)
			}
		}
		if last != nil {
			send("content_block_delta", object{"index": index, "delta": last})
		}
		send("content_block_stop", object{"index": index})
		index++
	}

	send("message_start", object{"message": object{
		"id": fmt.Sprint("msg_", s.serial.Add(1)), "type": "message", "role": "assistant", "model": r.Model, "content": []any{},
		"usage": object{"input_tokens": r.Usage.Uncached, "cache_read_input_tokens": r.Usage.CacheRead, "cache_creation_input_tokens": r.Usage.CacheWrite, "output_tokens": 1},
	}})
	if reply.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Reasoning,
			object{"type": "signature_delta", "signature": s.sign(r.Model, reply.Reasoning)})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text, nil)
	}
	stop := "end_turn"
	for _, call := range reply.Calls {
		stop = "tool_use"
		id := cmp.Or(call.ID, fmt.Sprint("toolu_", s.serial.Add(1)))
		block(object{"type": "tool_use", "id": id, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Input, nil)
	}
	switch f := reply.Fault; {
	case f == nil:
		send("message_delta", object{"delta": object{"stop_reason": cmp.Or(reply.Stop, stop)}, "usage": object{"output_tokens": output}})
		send("message_stop", object{})
	case f.InStream:
		send("error", errorBody(f))
	case f.Stall:
		flush()
		<-r.Context.Done()
	case f.Cut:
		flush()
		panic(http.ErrAbortHandler)
	}
}
