package chat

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
	wire *wire
	// A message has one text and one reasoning, however their deltas interleave.
	text, reasoning *provider.Part
	// calls holds the latest call at each index.
	calls   map[int64]*provider.Part
	details []*detail
}

func (w *wire) Decoder(b *provider.Builder) func(gjson.Result) error {
	d := &decoder{Builder: b, wire: w, calls: map[int64]*provider.Part{}}
	b.CacheUnreported, b.Seal = true, d.sealDetails
	return d.event
}

func (d *decoder) event(event gjson.Result) error {
	d.usage(event)
	choice := event.Get("choices.0")
	for _, holder := range []gjson.Result{event, choice} {
		if failure := holder.Get("error"); failure.IsObject() || failure.Str != "" {
			return provider.ParseError(0, holder)
		}
	}
	if !d.Complete {
		d.wire.ollama = event.Get("system_fingerprint").Str == "fp_ollama"
	}
	if delta := choice.Get("delta"); delta.Exists() {
		d.delta(delta)
	} else if message := choice.Get("message"); message.Exists() {
		d.delta(message)
	}
	switch reason := choice.Get("finish_reason").Str; reason {
	case "":
		return nil
	case "length":
		d.Stop = transcript.MaxTokens
	case "content_filter":
		d.Stop = transcript.Refusal
	case "error", "insufficient_system_resource":
		return &provider.Error{Code: reason, Message: "the provider ended the response early: " + reason}
	}
	d.Complete = true // usage follows
	return nil
}

func (d *decoder) part(slot **provider.Part, kind transcript.BlockType) *provider.Part {
	if *slot == nil {
		*slot = d.Open(kind)
	}
	return *slot
}

func (d *decoder) delta(delta gjson.Result) {
	for _, field := range reasoningFields {
		if text := delta.Get(field).Str; text != "" {
			d.part(&d.reasoning, transcript.Reasoning).Add(text)
			d.reasoning.Sign(field)
			break // some servers fill both
		}
	}
	for _, fragment := range delta.Get("reasoning_details").Array() {
		d.part(&d.reasoning, transcript.Reasoning)
		d.addDetail(fragment)
	}
	// Array yields a plain string as its only element.
	for _, content := range delta.Get("content").Array() {
		text := content.Str
		if content.IsObject() {
			text = content.Get("text").Str
		}
		if text != "" {
			d.part(&d.text, transcript.Text).Add(text)
		}
	}
	if refusal := delta.Get("refusal").Str; refusal != "" {
		d.part(&d.text, transcript.Text).Add(refusal)
		d.Stop = transcript.Refusal
	}
	for position, call := range delta.Get("tool_calls").Array() {
		d.call(call, position)
	}
}

func (d *decoder) call(call gjson.Result, position int) {
	index, id, name := int64(position), call.Get("id").Str, call.Get("function.name").Str
	if stated := call.Get("index"); stated.Type == gjson.Number {
		index = stated.Int()
	}
	part := d.calls[index]
	if part == nil || startsAnother(part, id, name, call.Get("function.arguments").String()) {
		part = d.Call(id, name)
		d.calls[index] = part
	}
	part.ID, part.Name = cmp.Or(part.ID, id), cmp.Or(part.Name, name)
	if arguments := call.Get("function.arguments"); arguments.IsObject() {
		part.Add(arguments.Raw)
	} else {
		part.Add(arguments.Str)
	}
	// Gemini's compatible route keeps its thought signature here.
	if extra := call.Get("extra_content"); extra.IsObject() {
		part.Sign(extra.Raw)
	}
}

// startsAnother reports whether a fragment at an open call's index is a new call. Some
// servers give every call the same index, some give no ids, and some a new one to each fragment.
func startsAnother(open *provider.Part, id, name, arguments string) bool {
	if name == "" || open.Name == "" {
		return false
	}
	return name != open.Name || id != "" && id != open.ID ||
		strings.HasPrefix(arguments, "{") && strings.HasSuffix(open.Text(), "}")
}

func (d *decoder) usage(event gjson.Result) {
	usage := event.Get("usage")
	if !usage.IsObject() {
		return
	}
	var read gjson.Result
	// The names of OpenAI, DeepSeek and llama.cpp.
	for _, path := range []string{"usage.prompt_tokens_details.cached_tokens", "usage.prompt_cache_hit_tokens", "timings.cache_n"} {
		if read.Type != gjson.Number {
			read = event.Get(path)
		}
	}
	d.CacheUnreported = read.Type != gjson.Number
	d.SetInput(usage.Get("prompt_tokens").Int(), read.Int(), usage.Get("prompt_tokens_details.cache_write_tokens").Int())
	d.Usage.Output = int(max(usage.Get("completion_tokens").Int(), 0))
	if cost := usage.Get("cost"); d.wire.router && cost.Type == gjson.Number {
		if usage.Get("is_byok").Bool() {
			cost.Num += usage.Get("cost_details.upstream_inference_cost").Num // billed to the person's own key
		}
		if cost.Num >= 0 && cost.Num < 1e9 {
			d.Cost = &cost.Num
		}
	}
}

// A detail is one member of OpenRouter's reasoning_details. Its text streams in
// fragments, and its signature covers them joined.
type detail struct {
	members map[string]json.RawMessage
	// field names the member that streams, if one does.
	field, index string
	text         strings.Builder
	signed       bool
}

func (d *decoder) addDetail(fragment gjson.Result) {
	if !fragment.IsObject() {
		return
	}
	field, streams := strings.CutPrefix(fragment.Get("type").Str, "reasoning.")
	if !streams || field != "text" && field != "summary" {
		field = ""
	}
	index, text := fragment.Get("index").Raw, ""
	if field != "" {
		text = fragment.Get(field).Str
	}
	n := len(d.details)
	if n == 0 || field == "" || d.details[n-1].field != field || d.details[n-1].index != index || d.details[n-1].signed && text != "" {
		d.details = append(d.details, &detail{members: map[string]json.RawMessage{}, field: field, index: index})
		d.Count(256)
	}
	last := d.details[len(d.details)-1]
	last.text.WriteString(text)
	last.signed = last.signed || fragment.Get("signature").Str != ""
	d.Count(len(text))
	for name, value := range fragment.ForEach {
		known, seen := last.members[name.Str]
		if (field == "" || name.Str != field) && (!seen || value.Type != gjson.Null && value.Raw != `""`) {
			last.members[name.Str] = json.RawMessage(value.Raw)
			if d.Count(len(value.Raw) - len(known)); !seen {
				d.Count(len(name.Str))
			}
		}
	}
}

func (d *decoder) sealDetails() {
	var list []map[string]json.RawMessage
	for _, detail := range d.details {
		if detail.field != "" {
			detail.members[detail.field] = provider.Appendf(nil, "%s", detail.text.String())
		}
		list = append(list, detail.members)
	}
	if replay, err := json.Marshal(list); err == nil && len(list) > 0 {
		d.reasoning.Sign(string(replay))
	}
}
