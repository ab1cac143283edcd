package scripted

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	user      = "user"
	assistant = "assistant"
)

// A parser builds a Request from any format, and holds the rules that all formats share.
type parser struct {
	*Server
	chain
	r    *Request
	http *http.Request
	body members

	// open are the calls of the model's last message, and ids those of all its messages.
	open []Call
	ids  map[string]bool
	// before is what the model had read when it began its last message.
	before uint64
}

// A refusal is an error with another status than 400.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func (s *Server) parse(f *format, r *Request, hr *http.Request) error {
	if !gjson.ValidBytes(r.Body) {
		return errors.New("the body is not valid JSON")
	}
	p := &parser{Server: s, chain: chain{seed: s.seed}, r: r, http: hr, body: membersOf(gjson.ParseBytes(r.Body)), ids: map[string]bool{}}
	if err := f.read(p); err != nil {
		return err
	}
	if len(r.Messages) == 0 || r.Messages[0].Role != user || p.message().Role != user {
		return errors.New("the conversation must begin and end with a user message")
	}
	r.blocks, r.binding = p.blocks, p.bound
	return p.answered()
}

// bearer demands a key in the Authorization header.
func (p *parser) bearer() error {
	if key, ok := strings.CutPrefix(p.r.Header.Get("Authorization"), "Bearer "); !ok || key == "" {
		return refusal{http.StatusUnauthorized, "no API key"}
	}
	return nil
}

func (p *parser) model(id string) error {
	if p.r.Model = id; id == "" {
		return errors.New("model is required")
	}
	p.mix(p.r.Provider + "/" + id)
	return nil
}

// validName reports whether a tool's name, or a call's id, is one that every vendor takes.
func validName(name string, limit int) bool {
	return name != "" && len(name) <= limit && !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && c != '-' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	})
}

func (p *parser) tool(spec ToolSpec, limit int) error {
	if !validName(spec.Name, limit) || p.r.HasTool(spec.Name) {
		return fmt.Errorf("tools: %q must be a name of its own, of at most %d letters, digits, _ and -", spec.Name, limit)
	}
	p.r.Tools = append(p.r.Tools, spec)
	return nil
}

func (p *parser) message() *Message { return &p.r.Messages[len(p.r.Messages)-1] }

// turn goes on with a role's message. Neighbouring messages of one role are joined.
func (p *parser) turn(role string) error {
	if len(p.r.Messages) > 0 {
		last := p.message()
		if last.Role == role {
			return nil
		}
		if err := p.answered(); err != nil {
			return err
		}
		if p.open = last.Calls; len(p.open) > 0 && last.Reasoning == nil && p.reasoned(p.open[0].ID, p.before) {
			return fmt.Errorf("call %s was sent back without the reasoning that came with it", p.open[0].ID)
		}
	}
	p.r.Messages = append(p.r.Messages, Message{Role: role})
	p.before = p.bound
	p.mix(role)
	return nil
}

// answered checks that every open call has its result, and puts the results in the calls' order.
func (p *parser) answered() error {
	if len(p.open) == 0 {
		return nil
	}
	results := p.message().Results
	for i, call := range p.open {
		at := slices.IndexFunc(results[i:], func(r Result) bool { return r.CallID == call.ID })
		if at < 0 {
			return fmt.Errorf("call %s has no result directly after it", call.ID)
		}
		results[i], results[i+at] = results[i+at], results[i]
	}
	p.open = nil
	return nil
}

func (p *parser) call(call Call) error {
	m := p.message()
	if m.Role != assistant || call.ID == "" || call.Name == "" || p.ids[call.ID] {
		return fmt.Errorf("call %q needs a name and an id of its own, in the model's message", call.ID)
	}
	p.ids[call.ID] = true
	m.Calls = append(m.Calls, call)
	return nil
}

func (p *parser) result(result Result) error {
	m := p.message()
	call := slices.IndexFunc(p.open, func(c Call) bool { return c.ID == result.CallID })
	if call < 0 || slices.ContainsFunc(m.Results, func(r Result) bool { return r.CallID == result.CallID }) {
		return fmt.Errorf("the result for %q answers no open call", result.CallID)
	}
	result.Name = p.open[call].Name
	m.Results = append(m.Results, result)
	return nil
}

// leadingResult is result for formats in which nothing may stand between a call and its result.
func (p *parser) leadingResult(result Result) error {
	if m := p.message(); m.Texts != nil || m.Images > 0 {
		return errors.New("tool results must come first, directly after their calls")
	}
	return p.result(result)
}

// text adds text to the current message. Before the first, it is the system prompt.
func (p *parser) text(text string) {
	if len(p.r.Messages) == 0 {
		p.r.System = append(p.r.System, text)
	} else {
		p.message().Texts = append(p.message().Texts, text)
	}
}

func (p *parser) reasoning(text string) error {
	if len(p.r.Messages) == 0 || p.message().Role != assistant {
		return errors.New("reasoning belongs in the model's message")
	}
	p.message().Reasoning = append(p.message().Reasoning, text)
	return nil
}

// checkImage takes a media type and base64 data.
func checkImage(mediaType, data string) error {
	magic := map[string]string{"image/png": "iVBORw0KGg", "image/jpeg": "/9j/", "image/gif": "R0lGOD", "image/webp": "UklGR"}[mediaType]
	if magic == "" || !strings.HasPrefix(data, magic) || len(data)%4 != 0 {
		return fmt.Errorf("the image's data does not match its media type %q", mediaType)
	}
	return nil
}

func checkImageURL(url string) error {
	mediaType, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	return checkImage(mediaType, data)
}
