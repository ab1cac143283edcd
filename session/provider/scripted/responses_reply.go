package scripted

import (
	"cmp"
	"maps"
)

func openAIError(f *Fault) object {
	kind, code := "invalid_request_error", any(nil)
	switch {
	case f.Status == 401:
		code = "invalid_api_key"
	case f.Status == 429:
		kind, code = "requests", "rate_limit_exceeded"
	case f.Status == 0 || f.Status >= 500:
		kind, code = "server_error", "server_error"
	}
	return object{"error": object{"type": kind, "code": code, "param": nil, "message": cmp.Or(f.Message, "scripted "+kind)}}
}

// with returns a copy of an object that has further members.
func with(base, more object) object {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

// A responseStream writes a reply as the Responses API's events.
type responseStream struct {
	*stream
	sequence int
	items    []object
}

func (s *responseStream) send(kind string, event object) {
	event["sequence_number"] = s.sequence
	s.sequence++
	s.event(kind, event)
}

// item sends an output item. body sends its deltas, and returns the members that the finished item has besides.
func (s *responseStream) item(item object, body func(send func(string, object)) object) {
	index := len(s.items)
	s.send("response.output_item.added", object{"output_index": index, "item": item})
	done := with(item, body(func(kind string, event object) {
		s.send(kind, with(event, object{"output_index": index, "item_id": item["id"]}))
	}))
	s.send("response.output_item.done", object{"output_index": index, "item": done})
	s.items = append(s.items, done)
}

func (s *responseStream) reasoning(summary string) {
	id := s.id("rs_")
	item, done := object{"type": "reasoning", "id": id, "summary": []any{}}, object{}
	if s.r.encrypted {
		// Only the finished item's content is good.
		item["encrypted_content"], done["encrypted_content"] = id+".unfinished", s.encrypt(s.r, id, summary)
	}
	s.item(item, func(send func(string, object)) object {
		if summary != "" {
			part := object{"type": "summary_text", "text": summary}
			send("response.reasoning_summary_part.added", object{"summary_index": 0, "part": with(part, object{"text": ""})})
			s.deltas(summary, func(text string) {
				send("response.reasoning_summary_text.delta", object{"summary_index": 0, "delta": text})
			})
			send("response.reasoning_summary_text.done", object{"summary_index": 0, "text": summary})
			send("response.reasoning_summary_part.done", object{"summary_index": 0, "part": part})
			done["summary"] = []any{part}
		}
		return done
	})
}

func (s *responseStream) text(text string) {
	phase := "final_answer"
	if len(s.reply.Calls) > 0 {
		phase = "commentary"
	}
	item := object{"type": "message", "id": s.id("msg_"), "role": assistant, "phase": phase, "status": "in_progress", "content": []any{}}
	s.item(item, func(send func(string, object)) object {
		part := object{"type": "output_text", "annotations": []any{}, "text": text}
		send("response.content_part.added", object{"content_index": 0, "part": with(part, object{"text": ""})})
		s.deltas(text, func(text string) { send("response.output_text.delta", object{"content_index": 0, "delta": text}) })
		send("response.output_text.done", object{"content_index": 0, "text": text})
		send("response.content_part.done", object{"content_index": 0, "part": part})
		return object{"status": "completed", "content": []any{part}}
	})
}

func (s *responseStream) call(call Call) {
	item := object{"type": "function_call", "id": s.id("fc_"), "call_id": s.callID(call, "call_", s.reasons()), "name": call.Name, "arguments": "", "status": "in_progress"}
	if call.Namespace != "" {
		item["namespace"] = call.Namespace
	}
	s.item(item, func(send func(string, object)) object {
		s.deltas(call.Input, func(text string) { send("response.function_call_arguments.delta", object{"delta": text}) })
		send("response.function_call_arguments.done", object{"arguments": call.Input})
		return object{"status": "completed", "arguments": call.Input}
	})
}

func (s *stream) responses() {
	out := &responseStream{stream: s, items: []object{}}
	response := object{"id": s.id("resp_"), "object": "response", "model": s.r.Model, "status": "in_progress", "output": []any{}}
	out.send("response.created", object{"response": response})
	if s.reply.Reasoning != "" {
		out.reasoning(s.reply.Reasoning)
	}
	if s.reply.Redacted {
		out.reasoning("")
	}
	if s.reply.Text != "" {
		out.text(s.reply.Text)
	}
	for _, call := range s.reply.Calls {
		out.call(call)
	}
	if s.failed(func(f *Fault) {
		out.send("response.failed", object{"response": with(with(response, openAIError(f)), object{"status": "failed"})})
	}) {
		return
	}
	status := "completed"
	if reason := map[string]string{"max_tokens": "max_output_tokens", "refusal": "content_filter"}[s.stop()]; reason != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	// The Codex backend does not repeat the items at the end.
	if s.r.Provider != Codex {
		response["output"] = out.items
	}
	u := s.r.Usage
	out.send("response."+status, object{"response": with(response, object{"status": status, "usage": object{
		"input_tokens": u.Input(), "input_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"output_tokens": s.output, "output_tokens_details": object{"reasoning_tokens": len(s.reply.Reasoning) / bytesPerToken},
		"total_tokens": u.Input() + s.output,
	}})})
}
