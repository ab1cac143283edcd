package scripted

import "cmp"

func anthropicError(f *Fault) object {
	kind := cmp.Or(map[int]string{
		0: "overloaded_error", 400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
		404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[f.Status], "api_error")
	return object{"type": "error", "error": object{"type": kind, "message": cmp.Or(f.Message, "scripted "+kind)}}
}

func (s *stream) anthropic() {
	s.messages(s.event, func(f *Fault) { s.event("error", anthropicError(f)) })
}

func (s *stream) claudeSignature(text string) string {
	return s.sign(s.r, text) + bindingText(s.r.binding)
}

// messages writes a reply as the Messages API's events.
func (s *stream) messages(send func(kind string, event object), report func(*Fault)) {
	index := 0
	block := func(start object, delta, field, text string, last object) {
		send("content_block_start", object{"index": index, "content_block": start})
		s.deltas(text, func(text string) {
			send("content_block_delta", object{"index": index, "delta": object{"type": delta, field: text}})
		})
		if last != nil {
			send("content_block_delta", object{"index": index, "delta": last})
		}
		send("content_block_stop", object{"index": index})
		index++
	}

	r, reply := s.r, s.reply
	send("message_start", object{"message": object{
		"id": s.id("msg_"), "type": "message", "role": assistant, "model": r.Model, "content": []any{},
		"usage": object{"input_tokens": r.Usage.Uncached, "cache_read_input_tokens": r.Usage.CacheRead, "cache_creation_input_tokens": r.Usage.CacheWrite, "output_tokens": 1},
	}})
	if reply.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Reasoning,
			object{"type": "signature_delta", "signature": s.claudeSignature(reply.Reasoning)})
	}
	if reply.Redacted {
		send("content_block_start", object{"index": index, "content_block": object{"type": "redacted_thinking", "data": s.claudeSignature(redacted)}})
		send("content_block_stop", object{"index": index})
		index++
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text, nil)
	}
	for _, call := range reply.Calls {
		block(object{"type": "tool_use", "id": s.callID(call, "toolu_", s.reasons()), "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Input, nil)
	}
	if !s.failed(report) {
		send("message_delta", object{"delta": object{"stop_reason": s.stop()}, "usage": object{"output_tokens": s.output}})
		send("message_stop", object{})
	}
}
