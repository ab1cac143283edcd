package responses

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

const (
	textPart = `{"type":"input_text","text":%s}`
	// partEnd closes an item's last part, its array and the item.
	partEnd = "}]}"
)

// EncodeTool turns strict mode off, which would make every optional argument a required one.
func (wire) EncodeTool(t provider.Tool) []byte {
	return provider.Appendf(nil, `{"type":"function","name":%s,"description":%s,"parameters":%s,"strict":false}`, t.Name, t.Description, t.ObjectSchema())
}

// EncodeSystem returns the instructions, or a message where a breakpoint may have to follow them.
func (w wire) EncodeSystem(system []string) []byte {
	template := "%s"
	if w.marked {
		template = `{"type":"message","role":"developer","content":[` + textPart + "]}"
	}
	return provider.Appendf(nil, template, strings.Join(system, "\n\n"))
}

// EncodeEntry returns the entry's input items.
func (w wire) EncodeEntry(e *transcript.Entry, replay bool) provider.Piece {
	var item, parts []byte
	switch {
	case e.Kind == transcript.Reply:
		return provider.Piece{Data: encodeReply(e.Blocks, replay)}
	case e.Kind == transcript.Result && len(e.Blocks) > 0:
		text := provider.ResultText(&e.Blocks[0])
		item = provider.Appendf(nil, `{"type":"function_call_output","call_id":%s,"output":`, e.Blocks[0].CallID)
		if len(e.Blocks) == 1 && !w.marked {
			return provider.Piece{Data: provider.Appendf(item, "%s}", text)}
		}
		parts = provider.Appendf(nil, textPart, text)
	default:
		item = []byte(`{"type":"message","role":"user","content":`)
	}
	data := slices.Concat(item, []byte("["), provider.AppendParts(parts, e.Blocks, textPart, appendImage), []byte("]}"))
	return provider.Piece{Data: data, MarkAt: len(data) - len(partEnd)}
}

func appendImage(out []byte, image *transcript.Block) []byte {
	return append(provider.AppendDataURL(append(out, `{"type":"input_image","detail":"auto","image_url":`...), image), '}')
}

// encodeReply rebuilds a response's items. The Replay of reasoning is its whole
// item; that of a message or a call is an object with its id, and any phase.
func encodeReply(blocks []transcript.Block, replay bool) (out []byte) {
	// An id ties an item to the reasoning before it, so ids go back only if all of that does.
	withIDs := replay && !slices.ContainsFunc(blocks, func(b transcript.Block) bool { return b.Type == transcript.Reasoning && b.Replay == "" })
	// The API refuses reasoning that no item follows.
	complete := false
	for i := range blocks {
		b := &blocks[i]
		kept, ok := provider.Object(b.Replay)
		var id, phase string
		if ok = ok && replay; ok && b.Type != transcript.Reasoning {
			if phase = gjson.Get(b.Replay, "phase").Str; withIDs {
				id = gjson.Get(b.Replay, "id").Str
			}
		}
		switch {
		case b.Type == transcript.Reasoning && ok:
			out, complete = provider.Appendf(provider.Join(out), "%s", kept), false
		case b.Type == transcript.Text && (id != "" || !provider.Blank(b.Text)):
			out, complete = appendMessage(out, b.Text, id, phase), true
		case b.Type == transcript.ToolCall:
			out = provider.Appendf(provider.Join(out), `{"type":"function_call","call_id":%s,"name":%s,"arguments":%s`, b.CallID, b.Name, provider.Arguments(b))
			out, complete = append(appendMember(out, "id", id), '}'), true
		}
	}
	if !complete {
		out = appendMessage(out, provider.Placeholder, "", "")
	}
	return out
}

func appendMessage(out []byte, text, id, phase string) []byte {
	out = provider.Appendf(provider.Join(out), `{"type":"message","role":"assistant","content":[{"type":"output_text","text":%s,"annotations":[]}]`, text)
	if id != "" {
		out = provider.Appendf(out, `,"id":%s,"status":"completed"`, id)
	}
	return append(appendMember(out, "phase", phase), '}')
}

func appendMember(out []byte, name, value string) []byte {
	if value == "" {
		return out
	}
	return provider.Appendf(out, `,%s:%s`, name, value)
}
