package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/brood/brood/catalog/models"
)

func googleError(f *Fault) object {
	code := cmp.Or(f.Status, http.StatusServiceUnavailable)
	status := cmp.Or(map[int]string{
		400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL",
	}[code], "UNAVAILABLE")
	return object{"error": object{"code": code, "status": status, "message": cmp.Or(f.Message, "scripted "+status)}}
}

// gemini writes a reply as generateContent chunks. A signature comes on the
// first call or, if there is none, on a last part that has no text.
func (s *stream) gemini() {
	id, u, thoughts := s.id("response_"), s.r.Usage, 0
	send := func(part, candidate object) {
		s.data(object{
			"candidates":   []any{with(candidate, object{"index": 0, "content": object{"role": "model", "parts": []any{part}}})},
			"modelVersion": s.r.Model, "responseId": id,
			"usageMetadata": object{
				"promptTokenCount": u.Input(), "cachedContentTokenCount": u.CacheRead, "thoughtsTokenCount": thoughts,
				"candidatesTokenCount": s.output - thoughts, "totalTokenCount": u.Input() + s.output,
			},
		})
	}
	if s.reply.Reasoning != "" {
		s.deltas(s.reply.Reasoning, func(text string) {
			if thoughts = s.output; s.r.thoughts {
				send(object{"text": text, "thought": true}, object{})
			}
		})
	}
	if s.reply.Text != "" {
		s.deltas(s.reply.Text, func(text string) { send(object{"text": text}, object{}) })
	}
	finish := cmp.Or(map[string]string{"max_tokens": "MAX_TOKENS", "refusal": "SAFETY"}[s.stop()], "STOP")
	last := object{"text": "", "thoughtSignature": s.partSignature(s.r, false)}
	for i, call := range s.reply.Calls {
		// Gemini sends whole calls only.
		if !json.Valid([]byte(call.Input)) || call.Input[0] != '{' {
			if finish == "STOP" {
				finish = "MALFORMED_FUNCTION_CALL"
			}
			delete(last, "thoughtSignature")
			break
		}
		s.output += len(call.Input)/bytesPerToken + 1
		function := object{"name": call.Name, "args": json.RawMessage(call.Input)}
		// Older models give their calls no ids.
		if call.ID != "" || models.Version(s.r.Model) > 300 {
			function["id"] = s.callID(call, "call_", true)
		}
		part := object{"functionCall": function}
		if i == 0 {
			part["thoughtSignature"], last = s.partSignature(s.r, true), object{"text": ""}
		}
		send(part, object{})
	}
	if !s.failed(func(f *Fault) { s.data(googleError(f)) }) {
		send(last, object{"finishReason": finish})
	}
}
