package bedrock

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"io"
	"iter"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
)

// Events implements provider.Framer: Anthropic's events come in AWS's binary frames, in base64.
func (wire) Events(body io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		decoder, frames := eventstream.NewDecoder(), &io.LimitedReader{R: bufio.NewReader(body)}
		for {
			frames.N = provider.MaxEvent
			message, err := decoder.Decode(frames, nil)
			var data []byte
			switch {
			case err == nil:
				data, err = unwrap(message)
			case frames.N == 0:
				err = bufio.ErrTooLong
			case frames.N == provider.MaxEvent && err == io.EOF: //nolint:errorlint // only a bare EOF is a clean end
				return
			}
			if !yield(string(data), err) || err != nil {
				return
			}
		}
	}
}

func unwrap(message eventstream.Message) ([]byte, error) {
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch {
	case header(":message-type") != "event":
		code := cmp.Or(header(":exception-type"), header(":error-code"))
		text := cmp.Or(gjson.GetBytes(message.Payload, "message").Str, gjson.GetBytes(message.Payload, "Message").Str, header(":error-message"), code)
		return nil, provider.ParseError(0, gjson.ParseBytes(provider.Appendf(nil, `{"type":%s,"message":%s}`, code, text)))
	case header(":event-type") != "chunk":
		return nil, nil
	}
	encoded := gjson.GetBytes(message.Payload, "bytes")
	if !encoded.Exists() {
		return message.Payload, nil // some stand-ins for Bedrock, such as aimock, send the event bare
	}
	return base64.StdEncoding.DecodeString(encoded.Str)
}
