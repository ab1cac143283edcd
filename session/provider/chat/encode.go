package chat

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

const textPart = `{"type":"text","text":%s}`

// reasoningFields are the members in which servers send reasoning. A reasoning
// block's Replay is the one that it came in, or OpenRouter's array of details.
var reasoningFields = [...]string{"reasoning_content", "reasoning"}

func (*wire) EncodeTool(t provider.Tool) []byte {
	return provider.Appendf(nil, `{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`, t.Name, t.Description, t.ObjectSchema())
}

// EncodeSystem gives the text as a part where a breakpoint may have to go on
// it, else as the plain string that every server takes.
func (w *wire) EncodeSystem(system []string) []byte {
	content := "%s"
	if w.marked {
		content = "[" + textPart + "]"
	}
	return provider.Appendf(nil, `{"role":"system","content":`+content+"}", strings.Join(system, "\n\n"))
}

// EncodeEntry returns a whole message for a reply or a result, and content parts for the rest.
func (w *wire) EncodeEntry(e *transcript.Entry, replay bool) provider.Piece {
	switch {
	case e.Kind == transcript.Reply:
		return provider.Piece{Data: w.encodeReply(e, replay)}
	case e.Kind == transcript.Result && len(e.Blocks) > 0:
		return w.encodeResult(&e.Blocks[0], e.Blocks[1:])
	}
	data := w.appendParts(nil, e.Blocks)
	return provider.Piece{Data: data, MarkAt: len(data) - 1}
}

func (w *wire) encodeResult(result *transcript.Block, more []transcript.Block) (piece provider.Piece) {
	open, text := provider.Appendf(nil, `{"role":"tool","tool_call_id":%s,"content":`, result.CallID), provider.ResultText(result)
	if w.marked {
		data := append(w.appendParts(provider.Appendf(open, "["+textPart, text), more), "]}"...)
		return provider.Piece{Data: data, MarkAt: len(data) - len("}]}")}
	}
	if piece.Data = provider.Appendf(open, "%s}", text); len(more) > 0 {
		// Most servers take only text in a tool message.
		piece.After = w.appendParts(provider.Appendf(nil, textPart, "From the result of call "+result.CallID+":"), more)
	}
	return piece
}

func (w *wire) appendParts(list []byte, blocks []transcript.Block) []byte {
	list = provider.AppendParts(list, blocks, textPart, appendImage)
	if w.marked && bytes.HasSuffix(list, []byte("}}")) {
		// The last part is an image, and OpenRouter takes a breakpoint only on text.
		list = provider.Appendf(list, ","+textPart, "(image above)")
	}
	return list
}

func appendImage(out []byte, image *transcript.Block) []byte {
	return append(provider.AppendDataURL(append(out, `{"type":"image_url","image_url":{"url":`...), image), "}}"...)
}

func (w *wire) encodeReply(e *transcript.Entry, replay bool) []byte {
	var calls, reasoning []byte
	for i := range e.Blocks {
		switch b := &e.Blocks[i]; {
		case b.Type == transcript.ToolCall:
			calls = provider.Appendf(provider.Join(calls), `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}`, b.CallID, b.Name, provider.Arguments(b))
			if extra, ok := provider.Object(b.Replay); ok && replay {
				calls = provider.Appendf(calls, `,"extra_content":%s`, extra)
			}
			calls = append(calls, '}')
		case b.Type != transcript.Reasoning || !replay || b.Replay == "":
		case b.Replay[0] != '[':
			reasoning = provider.Appendf(nil, `,%s:%s`, b.Replay, b.Text)
		case gjson.Valid(b.Replay):
			reasoning = provider.Appendf(nil, `,"reasoning_details":%s`, json.RawMessage(b.Replay))
		}
	}
	if reasoning == nil && w.wantsReasoning() {
		reasoning = []byte(`,"reasoning_content":""`)
	}
	out, text := append([]byte(`{"role":"assistant"`), reasoning...), e.Text()
	if len(calls) > 0 {
		out = append(append(append(out, `,"tool_calls":[`...), calls...), ']')
	}
	switch {
	case !provider.Blank(text):
	case len(calls) == 0:
		text = provider.Placeholder
	case w.marked:
		return append(out, `,"content":null}`...) // Claude refuses an empty text block
	}
	return provider.Appendf(out, `,"content":%s}`, text)
}
