package responses

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

type decoder struct {
	*provider.Builder
	// items holds the output items by index. Types that Brood does not know are absent.
	items map[string]*item
}

type item struct {
	*provider.Part
	done bool
}

func (wire) Decoder(b *provider.Builder) func(gjson.Result) error {
	return (&decoder{b, map[string]*item{}}).event
}

// key identifies an event's item. Some compatible servers send no index.
func key(event gjson.Result) string {
	if index := event.Get("output_index"); index.Exists() {
		return index.Raw
	}
	return cmp.Or(event.Get("item_id").Str, event.Get("item.id").Str)
}

func (d *decoder) event(event gjson.Result) error {
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta", "response.refusal.delta", "response.function_call_arguments.delta",
		"response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		if open := d.items[key(event)]; open != nil && !open.done {
			open.Add(event.Get("delta").Str)
		}
	case "response.reasoning_summary_part.added":
		if open := d.items[key(event)]; open != nil && !open.done && open.Text() != "" {
			open.Add("\n\n")
		}
	case "response.output_item.added":
		d.open(key(event), event.Get("item"))
	case "response.output_item.done":
		d.finish(key(event), event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed", "response.done":
		return d.end(event.Get("response"), strings.TrimPrefix(kind, "response."))
	case "error":
		return provider.ParseError(0, event)
	case "":
		if event.Get("object").Str == "response" {
			return d.end(event, "")
		}
		if event.Get("error").IsObject() {
			return provider.ParseError(0, event)
		}
	}
	return nil
}

func (d *decoder) open(key string, value gjson.Result) *item {
	if known := d.items[key]; known != nil {
		return known
	}
	var part *provider.Part
	switch value.Get("type").Str {
	case "message":
		part = d.Open(transcript.Text)
	case "reasoning":
		part = d.Open(transcript.Reasoning)
	case "function_call":
		part = d.Call(value.Get("call_id").Str, value.Get("name").Str)
	default:
		return nil
	}
	opened := &item{Part: part}
	d.items[strings.Clone(key)] = opened
	return opened
}

// finish takes a whole item, adding what its deltas left out. Only now is encrypted reasoning complete.
func (d *decoder) finish(key string, value gjson.Result) {
	it := d.open(key, value)
	if it == nil || it.done {
		return
	}
	it.done = true
	var texts []string
	separator, replay := "", appendMember(provider.Appendf(nil, `{"id":%s`, value.Get("id").Str), "phase", value.Get("phase").Str)
	replay = append(replay, '}')
	for _, part := range append(value.Get("summary").Array(), value.Get("content").Array()...) {
		if part.Get("type").Str == "refusal" {
			d.Stop = transcript.Refusal
		}
		texts = append(texts, part.Get("text").Str+part.Get("refusal").Str)
	}
	switch value.Get("type").Str {
	case "function_call":
		texts = []string{value.Get("arguments").Str}
	case "reasoning":
		// Nothing is stored at the provider, so an item that is only an id cannot go back.
		if separator, replay = "\n\n", nil; value.Get("encrypted_content").Str != "" || value.Get("content.0").Exists() {
			replay = []byte(value.Raw)
		}
	}
	if rest, ok := strings.CutPrefix(strings.Join(texts, separator), it.Text()); ok {
		it.Add(rest)
	}
	it.Sign(string(replay))
}

func (d *decoder) end(response gjson.Result, status string) error {
	usage := response.Get("usage")
	read := usage.Get("input_tokens_details.cached_tokens")
	d.SetInput(usage.Get("input_tokens").Int(), read.Int(), usage.Get("input_tokens_details.cache_write_tokens").Int())
	d.Usage.Output = int(max(usage.Get("output_tokens").Int(), 0))
	switch status = cmp.Or(response.Get("status").Str, status); status {
	case "failed", "cancelled", "queued", "in_progress":
		return provider.ParseError(0, response)
	}
	streamed := len(d.items) > 0
	for i, value := range response.Get("output").Array() {
		if key := strconv.Itoa(i); !streamed || d.items[key] != nil {
			d.finish(key, value)
		}
	}
	if status == "incomplete" {
		if d.Stop = transcript.MaxTokens; response.Get("incomplete_details.reason").Str == "content_filter" {
			d.Stop = transcript.Refusal
		}
	}
	d.CacheUnreported, d.Final = !read.Exists(), true
	return nil
}
