package scripted

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// parse reads a Messages request, and refuses what the real API would.
func (s *Server) parse(r *Request, header http.Header) error {
	switch {
	case header.Get("X-Api-Key") == "" && header.Get("Authorization") == "":
		return errors.New("no API key")
	case header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case !gjson.ValidBytes(r.Body):
		return errors.New("the body is not valid JSON")
	}
	body := gjson.ParseBytes(r.Body).Map()
	r.Model, r.Effort = body["model"].Str, body["output_config"].Get("effort").Str
	if r.Model == "" || body["max_tokens"].Int() < 1 {
		return errors.New("model and max_tokens are required")
	}
	p := &parser{Server: s, r: r, calls: map[string]bool{}}
	p.hash.SetSeed(s.seed)
	p.mix(r.Model)
	for _, t := range body["tools"].Array() {
		spec := ToolSpec{t.Get("name").Str, t.Get("description").Str, t.Get("input_schema").Raw}
		if spec.Name == "" || r.HasTool(spec.Name) {
			return fmt.Errorf("tools: %q must be a name of its own", spec.Name)
		}
		r.Tools = append(r.Tools, spec)
		p.block("definition", t)
	}
	for _, b := range content(body["system"]) {
		text := b.Get("text").Str
		if strings.TrimSpace(text) == "" {
			return errors.New("system: text content blocks must be non-empty")
		}
		r.System = append(r.System, text)
		p.block("text", b)
	}
	p.mix(body["thinking"].Raw + r.Effort)
	for i, m := range body["messages"].Array() {
		if err := p.message(m); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	if len(r.Messages) == 0 || r.Messages[0].Role != "user" || r.Messages[len(r.Messages)-1].Role != "user" {
		return errors.New("messages: must begin and end with a user message")
	}
	if body["cache_control"].Exists() {
		p.blocks[len(p.blocks)-1].marked = true
		p.markers++
	}
	if p.markers > maxMarkers {
		return fmt.Errorf("a maximum of %d blocks with cache_control may be provided; found %d", maxMarkers, p.markers)
	}
	r.blocks = p.blocks
	return nil
}

type parser struct {
	*Server
	chain
	r       *Request
	markers int
	calls   map[string]bool
	// open are the calls that the next message must answer.
	open []Call
}

// content returns blocks, for which a string may stand.
func content(c gjson.Result) []gjson.Result {
	if c.Type == gjson.String {
		return []gjson.Result{gjson.Parse(`{"type":"text","text":` + c.Raw + `}`)}
	}
	return c.Array()
}

// block adds a block to the cached prefix, without its marker.
func (p *parser) block(kind string, b gjson.Result) {
	var members []string
	marked := false
	b.ForEach(func(key, value gjson.Result) bool {
		if key.Str == "cache_control" {
			marked = true
			p.markers++
		} else {
			members = append(members, key.Raw, ":", value.Raw, ",")
		}
		return true
	})
	p.add(kind, marked, members...)
}

func (p *parser) message(raw gjson.Result) error {
	m := Message{Role: raw.Get("role").Str}
	blocks := content(raw.Get("content"))
	if len(blocks) == 0 {
		return errors.New("content must not be empty")
	}
	p.mix(m.Role)
	for _, b := range blocks {
		kind := b.Get("type").Str
		if err := p.read(&m, kind, b); err != nil {
			return err
		}
		p.block(kind, b)
	}
	if len(m.Results) != len(p.open) {
		return errors.New("tool_use ids were found without tool_result blocks immediately after")
	}
	order := func(r Result) int { return slices.IndexFunc(p.open, func(c Call) bool { return c.ID == r.CallID }) }
	slices.SortFunc(m.Results, func(a, b Result) int { return order(a) - order(b) })
	p.open = m.Calls

	// The API joins neighbouring messages of one role.
	if n := len(p.r.Messages) - 1; n >= 0 && p.r.Messages[n].Role == m.Role {
		last := &p.r.Messages[n]
		last.Texts, last.Calls, last.Images = append(last.Texts, m.Texts...), append(last.Calls, m.Calls...), last.Images+m.Images
	} else {
		p.r.Messages = append(p.r.Messages, m)
	}
	return nil
}

func (p *parser) read(m *Message, kind string, b gjson.Result) error {
	switch kind {
	case "text":
		text := b.Get("text").Str
		if strings.TrimSpace(text) == "" {
			return errors.New("text content blocks must be non-empty")
		}
		m.Texts = append(m.Texts, text)
	case "image":
		m.Images++
	case "thinking":
		if b.Get("cache_control").Exists() || b.Get("signature").Str != p.sign(p.r.Model, b.Get("thinking").Str) {
			return errors.New("invalid signature in thinking block: it has changed")
		}
	case "tool_use":
		call := Call{b.Get("id").Str, b.Get("name").Str, b.Get("input").Raw}
		if m.Role != "assistant" || call.ID == "" || p.calls[call.ID] || !strings.HasPrefix(call.Input, "{") {
			return errors.New("tool_use needs an id of its own and an object as input")
		}
		p.calls[call.ID] = true
		m.Calls = append(m.Calls, call)
	case "tool_result":
		return p.result(m, b)
	}
	return nil
}

func (p *parser) result(m *Message, b gjson.Result) error {
	res := Result{CallID: b.Get("tool_use_id").Str, IsError: b.Get("is_error").Bool()}
	call := slices.IndexFunc(p.open, func(c Call) bool { return c.ID == res.CallID })
	switch {
	case call < 0 || slices.ContainsFunc(m.Results, func(r Result) bool { return r.CallID == res.CallID }):
		return fmt.Errorf("unexpected tool_use_id %q in tool_result", res.CallID)
	case m.Texts != nil || m.Images > 0:
		return errors.New("tool_result blocks must come first")
	}
	res.Name = p.open[call].Name
	var texts []string
	for _, part := range content(b.Get("content")) {
		if part.Get("type").Str == "image" {
			res.Images++
		} else {
			texts = append(texts, part.Get("text").Str)
		}
	}
	if res.Text = strings.Join(texts, "\n"); res.IsError && res.Text == "" {
		return errors.New("content cannot be empty if is_error is true")
	}
	m.Results = append(m.Results, res)
	return nil
}

// sign binds reasoning to its model and text.
func (s *Server) sign(model, reasoning string) string {
	return fmt.Sprintf("sig-%x", maphash.String(s.seed, model+"\x00"+reasoning))
}
