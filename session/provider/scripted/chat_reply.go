package scripted

import (
	"cmp"
	"fmt"
	"net/http"
)

func openRouterError(f *Fault) object {
	return object{"error": object{"code": cmp.Or(f.Status, http.StatusBadGateway), "message": cmp.Or(f.Message, "scripted error")}}
}

// chat writes a reply as Chat Completions chunks.
func (s *stream) chat() {
	head := object{"id": s.id("chatcmpl-"), "object": "chat.completion.chunk", "model": s.r.Model, "choices": []any{}}
	choice := func(delta object, finish any) {
		s.data(with(head, object{"choices": []any{object{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	send := func(delta object) { choice(delta, nil) }

	failure := openAIError
	if s.r.Provider == OpenRouter {
		failure = openRouterError
		fmt.Fprint(s.w, ": OPENROUTER PROCESSING\n\n")
	}
	send(object{"role": assistant, "content": ""})
	s.chatReasoning(send)
	if s.reply.Text != "" {
		s.deltas(s.reply.Text, func(text string) { send(object{"content": text}) })
	}
	for i, call := range s.reply.Calls {
		id := s.callID(call, "call_", s.reply.Reasoning != "" && (s.r.Provider == OpenRouter || s.r.Provider == DeepSeek))
		send(object{"tool_calls": []any{object{"index": i, "id": id, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		s.deltas(call.Input, func(text string) {
			send(object{"tool_calls": []any{object{"index": i, "function": object{"arguments": text}}}})
		})
	}
	if s.failed(func(f *Fault) { s.data(with(head, failure(f))) }) {
		return
	}
	choice(object{}, cmp.Or(map[string]string{"tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}[s.stop()], "stop"))
	if s.r.countUsage {
		s.data(with(head, object{"usage": s.chatUsage()}))
	}
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}

func (s *stream) chatReasoning(send func(object)) {
	text := s.reply.Reasoning
	if s.r.Provider != OpenRouter {
		field := "reasoning_content"
		if s.r.Provider == Ollama {
			field = "reasoning"
		}
		if text != "" {
			s.deltas(text, func(text string) { send(object{field: text}) })
		}
		return
	}
	// A detail comes in fragments of one index, and is good only when they are joined.
	detail := object{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
	if text != "" {
		send(object{"reasoning_details": []any{with(detail, object{"text": "", "signature": ""})}})
		s.deltas(text, func(text string) {
			send(object{"reasoning": text, "reasoning_details": []any{with(detail, object{"text": text})}})
		})
		send(object{"reasoning_details": []any{with(detail, object{"signature": s.claudeSignature(text)})}})
		detail["index"] = 1
	}
	if s.reply.Redacted {
		send(object{"reasoning_details": []any{with(detail, object{"type": "reasoning.encrypted", "data": s.claudeSignature(redacted)})}})
	}
}

func (s *stream) chatUsage() object {
	u := s.r.Usage
	usage := object{"prompt_tokens": u.Input(), "completion_tokens": s.output, "total_tokens": u.Input() + s.output}
	if s.r.Provider == DeepSeek {
		return with(usage, object{"prompt_cache_hit_tokens": u.CacheRead, "prompt_cache_miss_tokens": u.Uncached})
	}
	return with(usage, object{"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite}})
}
