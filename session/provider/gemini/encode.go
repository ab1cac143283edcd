package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

const (
	textPart = `{"text":%s}`
	// unsigned is what Google accepts in place of a signature, on a call that another model made.
	unsigned = "skip_thought_signature_validator"
)

// A signedSpan is a stretch of a block's text that came as a part with a
// signature. It must go back as a part of its own, while a reader wants the
// text whole. The Replay of text is a list of these; that of a call is its signature.
type signedSpan struct {
	From      int    `json:"from"`
	To        int    `json:"to"`
	Signature string `json:"signature"`
}

func (wire) EncodeTool(t provider.Tool) []byte {
	return provider.Appendf(nil, `{"name":%s,"description":%s,"parametersJsonSchema":%s}`, t.Name, t.Description, t.ObjectSchema())
}

func (wire) EncodeSystem(system []string) []byte {
	return provider.Appendf(nil, `{"parts":[`+textPart+"]}", strings.Join(system, "\n\n"))
}

// EncodeEntry returns the entry's parts.
func (wire) EncodeEntry(e *transcript.Entry, replay bool) provider.Piece {
	switch {
	case e.Kind == transcript.Reply:
		return provider.Piece{Data: encodeReply(e.Blocks, replay)}
	case e.Kind == transcript.Result && len(e.Blocks) > 0:
		result, member := &e.Blocks[0], "output"
		if result.IsError {
			member = "error"
		}
		data := provider.Appendf(appendID([]byte(`{"functionResponse":{`), result), `"name":%s,"response":{%s:%s}}}`, result.Name, member, result.Text)
		piece := provider.Piece{Data: data}
		if more := e.Blocks[1:]; len(more) > 0 {
			// Only some models take an image within a function's response.
			piece.After = provider.AppendParts(provider.Appendf(nil, textPart, "From the result of "+result.Name+":"), more, textPart, appendImage)
		}
		return piece
	}
	return provider.Piece{Data: provider.AppendParts(nil, e.Blocks, textPart, appendImage)}
}

// appendID leaves out an id that Brood made up, so that a call goes back as it came.
func appendID(out []byte, b *transcript.Block) []byte {
	if strings.HasPrefix(b.CallID, provider.MintedID) {
		return out
	}
	return provider.Appendf(out, `"id":%s,`, b.CallID)
}

func appendImage(out []byte, image *transcript.Block) []byte {
	return provider.Appendf(out, `{"inlineData":{"mimeType":%s,"data":"%s"}}`, image.MediaType, image)
}

func encodeReply(blocks []transcript.Block, replay bool) (out []byte) {
	fallback := unsigned
	for _, b := range blocks {
		if !replay {
			b.Replay = ""
		}
		switch b.Type {
		case transcript.ToolCall:
			out = provider.Appendf(appendID(append(provider.Join(out), `{"functionCall":{`...), &b), `"name":%s,"args":%s}`, b.Name, b.Input)
			if signature := cmp.Or(b.Replay, fallback); signature != "" {
				out = provider.Appendf(out, `,"thoughtSignature":%s`, signature)
			}
			out, fallback = append(out, '}'), ""
		case transcript.Text, transcript.Reasoning:
			out = appendText(out, &b)
		}
	}
	if len(out) == 0 {
		return provider.Appendf(nil, textPart, provider.Placeholder)
	}
	return out
}

// appendText splits a block back into its parts. Thoughts with no signature are only summaries, and stay out.
func appendText(out []byte, b *transcript.Block) []byte {
	signed := `{"text":%s,"thoughtSignature":%s}`
	if b.Type == transcript.Reasoning {
		signed = `{"text":%s,"thought":true,"thoughtSignature":%s}`
	}
	plain := func(text string) {
		if b.Type == transcript.Text && text != "" {
			out = provider.Appendf(provider.Join(out), textPart, text)
		}
	}
	var spans []signedSpan
	_ = json.Unmarshal([]byte(b.Replay), &spans) // most blocks have none
	at := 0
	for _, span := range spans {
		if at <= span.From && span.From <= span.To && span.To <= len(b.Text) {
			plain(b.Text[at:span.From])
			out, at = provider.Appendf(provider.Join(out), signed, b.Text[span.From:span.To], span.Signature), span.To
		}
	}
	plain(b.Text[at:])
	return out
}
