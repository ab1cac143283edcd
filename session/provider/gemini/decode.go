package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

type decoder struct {
	*provider.Builder
	spans map[*provider.Part][]signedSpan
}

func (wire) Decoder(b *provider.Builder) func(gjson.Result) error {
	d := &decoder{b, map[*provider.Part][]signedSpan{}}
	b.Seal = func() {
		for part, spans := range d.spans {
			replay, _ := json.Marshal(spans) // numbers and strings always encode
			part.Sign(string(replay))
		}
	}
	return func(event gjson.Result) error {
		// A gateway that ignores alt=sse sends all chunks as one array.
		for _, chunk := range event.Array() {
			if err := d.chunk(chunk); err != nil {
				return err
			}
		}
		return nil
	}
}

func (d *decoder) chunk(chunk gjson.Result) error {
	if chunk.Get("error").IsObject() {
		return provider.ParseError(0, chunk)
	}
	if usage := chunk.Get("usageMetadata"); usage.Get("promptTokenCount").Exists() {
		d.SetInput(usage.Get("promptTokenCount").Int(), usage.Get("cachedContentTokenCount").Int(), 0)
		d.Usage.Output = int(max(usage.Get("candidatesTokenCount").Int()+usage.Get("thoughtsTokenCount").Int(), 0))
	}
	if reason := chunk.Get("promptFeedback.blockReason").Str; reason != "" {
		return &provider.Error{Kind: provider.Rejected, Code: reason, Message: "the provider blocked the prompt: " + reason}
	}
	candidate := chunk.Get("candidates.0")
	for _, part := range candidate.Get("content.parts").Array() {
		d.part(part)
	}
	return d.finish(candidate.Get("finishReason").Str, candidate.Get("finishMessage").Str)
}

func (d *decoder) part(part gjson.Result) {
	signature := part.Get("thoughtSignature").Str
	if call := part.Get("functionCall"); call.Exists() {
		block := d.Call(call.Get("id").Str, call.Get("name").Str)
		block.Add(call.Get("args").Raw)
		block.Sign(signature)
		return
	}
	// Storing would respell invalid bytes, and move the spans.
	text, kind := strings.ToValidUTF8(part.Get("text").Str, "\uFFFD"), transcript.Text
	if text == "" && signature == "" {
		return
	}
	if part.Get("thought").Bool() {
		kind = transcript.Reasoning
	}
	block := d.Tail(kind)
	from := len(block.Text())
	if block.Add(text); signature != "" {
		d.spans[block] = append(d.spans[block], signedSpan{from, from + len(text), strings.Clone(signature)})
		d.Count(len(signature) + 64)
	}
}

func (d *decoder) finish(reason, message string) error {
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
		return nil
	case "MAX_TOKENS", "CONTINUATION":
		d.Stop = transcript.MaxTokens
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT",
		"ESCALATION", "PUP_LIMITED_DISABLED", "MODEL_ARMOR":
		d.Stop = transcript.Refusal
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		// The call itself is withheld, so a stand-in carries the error back to the model (V3).
		d.Call("", "").Malformed = "the provider could not read your tool call (" + reason + "); send it again"
	case "MISSING_THOUGHT_SIGNATURE":
		return &provider.Error{Kind: provider.StaleReasoning, Code: reason, Message: cmp.Or(message, "a thought signature is missing")}
	case "OTHER", "MALFORMED_RESPONSE":
		return &provider.Error{Code: reason, Message: cmp.Or(message, "the provider ended the response early: "+reason)}
	}
	d.Complete = true
	return nil
}
