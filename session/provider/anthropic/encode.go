package anthropic

import (
	"strings"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// redacted starts the Replay of a redacted thinking block. That of any other is its signature.
const redacted = "redacted:"

// EncodeTool implements provider.Wire.
func (Wire) EncodeTool(t provider.Tool) []byte {
	return provider.Appendf(nil, `{"name":%s,"description":%s,"input_schema":%s}`, t.Name, t.Description, t.ObjectSchema())
}

// EncodeSystem implements provider.Wire.
func (Wire) EncodeSystem(system []string) (out []byte) {
	for _, text := range system {
		out = appendText(out, text)
	}
	return out
}

func appendText(out []byte, text string) []byte {
	return provider.Appendf(provider.Join(out), `{"type":"text","text":%s}`, text)
}

// EncodeEntry returns the entry's content blocks.
func (Wire) EncodeEntry(e *transcript.Entry, replay bool) provider.Piece {
	var out []byte
	if len(e.Blocks) > 0 && e.Blocks[0].Type == transcript.ToolResult {
		out = encodeResult(&e.Blocks[0], e.Blocks[1:])
	} else {
		out = appendBlocks(nil, e.Blocks, replay)
	}
	return provider.Piece{Data: out, MarkAt: len(out) - 1}
}

func encodeResult(result *transcript.Block, more []transcript.Block) []byte {
	out := provider.Appendf(nil, `{"type":"tool_result","tool_use_id":%s,`, result.CallID)
	if result.IsError {
		out = append(out, `"is_error":true,`...)
	}
	text := result.Text
	if provider.Blank(text) {
		text = provider.Placeholder
	}
	if len(more) == 0 {
		return provider.Appendf(out, `"content":%s}`, text)
	}
	return append(appendBlocks(appendText(append(out, `"content":[`...), text), more, false), "]}"...)
}

func appendBlocks(out []byte, blocks []transcript.Block, replay bool) []byte {
	// The API refuses a message that is empty or that ends with thinking.
	complete := len(out) > 0
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Type == transcript.Text && !provider.Blank(b.Text):
			out, complete = appendText(out, b.Text), true
		case b.Type == transcript.Image:
			out, complete = provider.Appendf(provider.Join(out), `{"type":"image","source":{"type":"base64","media_type":%s,"data":"%s"}}`, b.MediaType, b), true
		case b.Type == transcript.ToolCall:
			out, complete = provider.Appendf(provider.Join(out), `{"type":"tool_use","id":%s,"name":%s,"input":%s}`, b.CallID, b.Name, b.Input), true
		case b.Type == transcript.Reasoning && replay && b.Replay != "":
			out, complete = appendThinking(provider.Join(out), b), false
		}
	}
	if !complete {
		out = appendText(out, provider.Placeholder)
	}
	return out
}

func appendThinking(out []byte, b *transcript.Block) []byte {
	if data, ok := strings.CutPrefix(b.Replay, redacted); ok {
		return provider.Appendf(out, `{"type":"redacted_thinking","data":%s}`, data)
	}
	return provider.Appendf(out, `{"type":"thinking","thinking":%s,"signature":%s}`, b.Text, b.Replay)
}
