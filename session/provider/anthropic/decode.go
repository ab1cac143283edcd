package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

type decoder struct {
	*provider.Builder
	// open holds the blocks by index. Types that Brood does not know are absent.
	open map[int64]*provider.Part
}

// Decoder implements provider.Wire.
func (Wire) Decoder(b *provider.Builder) func(gjson.Result) error {
	return (&decoder{b, map[int64]*provider.Part{}}).event
}

func (d *decoder) event(event gjson.Result) error {
	switch event.Get("type").Str {
	case "content_block_delta":
		if part := d.open[event.Get("index").Int()]; part != nil {
			d.delta(part, event.Get("delta"))
		}
	case "content_block_start":
		if part := d.start(event.Get("content_block")); part != nil {
			d.open[event.Get("index").Int()] = part
		}
	case "message_start":
		d.usage(event.Get("message.usage"))
	case "message_delta":
		d.usage(event.Get("usage"))
		return d.stop(event.Get("delta.stop_reason").Str)
	case "message_stop":
		d.Final = true
	case "message":
		for _, block := range event.Get("content").Array() {
			d.start(block)
		}
		d.usage(event.Get("usage"))
		d.Final = true
		return d.stop(event.Get("stop_reason").Str)
	case "error":
		return provider.ParseError(0, event)
	}
	return nil
}

func (d *decoder) start(block gjson.Result) (part *provider.Part) {
	switch block.Get("type").Str {
	case "text":
		part = d.Open(transcript.Text)
		part.Add(block.Get("text").Str)
	case "thinking":
		part = d.Open(transcript.Reasoning)
		part.Add(block.Get("thinking").Str)
		part.Sign(block.Get("signature").Str)
	case "redacted_thinking":
		part = d.Open(transcript.Reasoning)
		part.Sign(redacted + block.Get("data").Str)
	case "tool_use":
		part = d.Call(block.Get("id").Str, block.Get("name").Str)
		if input := block.Get("input"); len(input.Map()) > 0 {
			part.Add(input.Raw)
		}
	}
	return part
}

func (d *decoder) delta(part *provider.Part, delta gjson.Result) {
	switch delta.Get("type").Str {
	case "text_delta":
		part.Add(delta.Get("text").Str)
	case "thinking_delta":
		part.Add(delta.Get("thinking").Str)
	case "input_json_delta":
		part.Add(delta.Get("partial_json").Str)
	case "signature_delta":
		part.Sign(delta.Get("signature").Str)
	}
}

// usage takes the counts that are present; later ones are cumulative.
func (d *decoder) usage(usage gjson.Result) {
	take := func(count *int, name string) {
		if n := usage.Get(name); n.Type == gjson.Number {
			*count = int(max(n.Int(), 0))
		}
	}
	take(&d.Usage.Uncached, "input_tokens")
	take(&d.Usage.CacheRead, "cache_read_input_tokens")
	take(&d.Usage.CacheWrite, "cache_creation_input_tokens")
	take(&d.Usage.Output, "output_tokens")
}

func (d *decoder) stop(reason string) error {
	switch reason {
	case "max_tokens":
		d.Stop = transcript.MaxTokens
	case "refusal":
		d.Stop = transcript.Refusal
	case "model_context_window_exceeded":
		return &provider.Error{Kind: provider.Overflow, Message: "the reply ran into the end of the context window"}
	}
	return nil
}
