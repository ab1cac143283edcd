package provider

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/transcript"
)

// Storing an entry respells it: encoding/json replaces invalid bytes and escapes
// HTML within raw values. What is sent must be the same bytes before and after a
// restart (C1), so this file writes every value in one spelling.

// Appendf appends a JSON template, replacing each %s by the next argument: a
// string is quoted, a json.RawMessage is made canonical, and an image block
// becomes its bare base64.
func Appendf(dst []byte, template string, args ...any) []byte {
	for _, arg := range args {
		before, after, _ := strings.Cut(template, "%s")
		dst, template = append(dst, before...), after
		switch v := arg.(type) {
		case string:
			dst = appendString(dst, v)
		case json.RawMessage:
			dst = appendCanonical(dst, string(v))
		case *transcript.Block:
			dst = base64.StdEncoding.AppendEncode(dst, v.Data)
		default:
			panic("provider.Appendf: unsupported argument")
		}
	}
	return append(dst, template...)
}

// AppendDataURL appends an image as a quoted data URL.
func AppendDataURL(dst []byte, image *transcript.Block) []byte {
	dst = appendString(dst, "data:"+image.MediaType+";base64,")
	return Appendf(dst[:len(dst)-1], `%s"`, image)
}

// Arguments returns a call's input as canonical JSON text.
func Arguments(call *transcript.Block) string {
	return string(appendCanonical(nil, string(call.Input)))
}

func appendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(slices.Grow(dst, len(s)+len(s)/12+16), '"')
	start := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' && c < utf8.RuneSelf {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		}
		dst, start = append(dst, s[start:i]...), i+1
		switch short := strings.IndexByte("\"\\\n\r\t", c); {
		case short >= 0:
			dst = append(dst, '\\', `"\nrt`[short])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// appendCanonical respells valid JSON, keeping the order of members. Nothing at all becomes {}.
func appendCanonical(dst []byte, raw string) []byte {
	if raw == "" || raw == "null" {
		return append(dst, "{}"...)
	}
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; c {
		case ' ', '\t', '\r', '\n':
		case '"':
			s := gjson.Parse(raw[i:])
			dst, i = appendString(dst, s.Str), i+len(s.Raw)-1
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// Placeholder stands on the wire for a message or result with no text, which providers refuse.
const Placeholder = "(no content)"

// Blank reports whether text is only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// ResultText is a tool result for formats that have no error flag.
func ResultText(result *transcript.Block) string {
	switch {
	case result.IsError:
		return "Error: " + result.Text
	case Blank(result.Text):
		return Placeholder
	}
	return result.Text
}

// AppendParts appends the text and images among blocks to a list, or the
// Placeholder if the list would be empty. text is a template for Appendf.
func AppendParts(list []byte, blocks []transcript.Block, text string, image func([]byte, *transcript.Block) []byte) []byte {
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Type == transcript.Image:
			list = image(Join(list), b)
		case b.Type == transcript.Text && !Blank(b.Text):
			list = Appendf(Join(list), text, b.Text)
		}
	}
	if len(list) == 0 {
		return Appendf(nil, text, Placeholder)
	}
	return list
}

// Object returns a stored Replay field as JSON, if it is an object.
func Object(replay string) (json.RawMessage, bool) {
	return json.RawMessage(replay), strings.HasPrefix(replay, "{") && gjson.Valid(replay)
}

// ObjectSchema returns the tool's schema, with the type that providers insist on if it names none.
func (t Tool) ObjectSchema() json.RawMessage {
	schema := gjson.ParseBytes(t.Schema)
	if !schema.IsObject() || len(schema.Map()) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	if !schema.Get("type").Exists() {
		return json.RawMessage(`{"type":"object",` + schema.Raw[1:])
	}
	return t.Schema
}
