package scripted

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/models"
)

const openAINameLimit = 64

func (p *parser) openAI() error {
	if err := cmp.Or(p.bearer(), p.responses()); err != nil {
		return err
	}
	return p.openAICaching()
}

// codex reads a request to the Codex backend, where the session header decides what is reused.
func (p *parser) codex() error {
	switch {
	case p.body.get("store").Raw != "false":
		return errors.New("store must be set to false")
	case !p.body.has("instructions"):
		return errors.New("instructions are required")
	}
	if err := cmp.Or(p.body.without("max_output_tokens", "temperature", "top_p", "prompt_cache_retention"), p.openAI()); err != nil {
		return err
	}
	p.r.caching.scope += "\x00" + cmp.Or(p.r.Header.Get("Session-Id"), p.id("unrouted"))
	return nil
}

// openAICaching holds for both of OpenAI's APIs. Before GPT-5.6 any prefix is found, and
// writing is free; since then only breakpoints are kept, of which the request's end is one.
func (p *parser) openAICaching() error {
	key := p.body.text("prompt_cache_key")
	if len(key) > 64 {
		return errors.New("prompt_cache_key is longer than 64 characters")
	}
	breakpoints := models.Version(p.r.Model) >= 506
	p.r.caching = caching{scope: key, minimum: 1024, everywhere: !breakpoints, premium: breakpoints}
	writes := maxMarkers
	implicit := p.body.get("prompt_cache_options").Get("mode").Str != "explicit"
	if implicit {
		writes--
	}
	for i := range slices.Backward(p.blocks) {
		if p.blocks[i].marked {
			p.r.Markers++
			p.blocks[i].marked = p.r.Markers <= writes
		}
	}
	if !breakpoints && (p.r.Markers > 0 || p.body.has("prompt_cache_options")) {
		return errors.New("prompt_cache_breakpoint and prompt_cache_options are not supported on this model")
	}
	if implicit {
		p.markEnd()
	}
	return nil
}

func (p *parser) streaming() error {
	if !p.body.get("stream").Bool() {
		return errors.New("stream must be set to true")
	}
	return nil
}

func (p *parser) responses() error {
	err := cmp.Or(p.streaming(), p.model(p.body.text("model")), p.body.only(
		"model", "input", "instructions", "stream", "stream_options", "store", "include", "tools", "tool_choice", "parallel_tool_calls",
		"reasoning", "text", "max_output_tokens", "max_tool_calls", "temperature", "top_p", "truncation", "service_tier", "context_management",
		"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "metadata", "client_metadata", "user", "safety_identifier",
	))
	if err != nil {
		return err
	}
	p.r.Effort = p.body.get("reasoning").Get("effort").Str
	p.r.encrypted = strings.Contains(p.body.get("include").Raw, `"reasoning.encrypted_content"`)
	p.setting(p.r.Effort + p.body.get("text").Raw + p.body.get("service_tier").Raw)
	if err := each("tools", p.body.get("tools"), p.responsesTool); err != nil {
		return err
	}
	if instructions := p.body.get("instructions"); instructions.Str != "" {
		p.text(instructions.Str)
		p.add(plainBlock, members{{"text", instructions}})
	}
	// lone is the id of a reasoning item that nothing of the model's has followed yet.
	lone := ""
	return each("input", p.body.get("input"), func(item members) error {
		kind := cmp.Or(item.text("type"), "message")
		if lone != "" && kind != "reasoning" && item.text("role") != assistant && !strings.HasSuffix(kind, "_call") {
			return fmt.Errorf("item %q of type reasoning was provided without its required following item", lone)
		}
		if lone = ""; kind == "reasoning" {
			lone = item.text("id")
		}
		return p.responsesItem(kind, item)
	})
}

func (p *parser) responsesTool(t members) error {
	p.add(plainBlock, t)
	function := func(t members) error {
		return p.tool(ToolSpec{t.text("name"), t.text("description"), t.get("parameters").Raw}, openAINameLimit)
	}
	switch t.text("type") {
	case "function", "custom":
		return function(t)
	case "namespace":
		return each("tools", t.get("tools"), function)
	case "":
		return errors.New("type is required")
	}
	// The provider's own tools, such as web search, have no name.
	return nil
}

func (p *parser) responsesItem(kind string, item members) error {
	switch kind {
	case "message", "agent_message":
		return p.responsesMessage(kind, item)
	case "reasoning":
		return cmp.Or(p.turn(assistant), p.responsesReasoning(item))
	case "function_call", "custom_tool_call":
		err := p.turn(assistant)
		p.add(callBlock, item)
		call := Call{ID: item.text("call_id"), Name: item.text("name"), Namespace: item.text("namespace"), Input: item.text("arguments") + item.text("input")}
		if len(call.ID) > openAINameLimit || kind == "function_call" && !strings.HasPrefix(item.get("arguments").Raw, `"`) {
			return errors.New("a call needs its arguments as a string, and a call_id of at most 64 characters")
		}
		return cmp.Or(err, p.call(call))
	case "function_call_output", "custom_tool_call_output":
		if !item.has("output") {
			return errors.New("output is required")
		}
		err := p.turn(user)
		result := Result{CallID: item.text("call_id")}
		p.mix(result.CallID)
		var texts []string
		err = cmp.Or(err, eachPart("output", item.get("output"), "input_text", func(part members) error {
			return p.responsesPart(part, "input_text", func(text string) { texts = append(texts, text) }, &result.Images)
		}))
		result.Text = strings.Join(texts, "\n")
		return cmp.Or(err, p.result(result))
	case "additional_tools":
		return each("tools", item.get("tools"), p.responsesTool)
	}
	return fmt.Errorf("unknown item type %q", kind)
}

func (p *parser) responsesMessage(kind string, item members) (err error) {
	textType, images := "input_text", 0
	switch role := item.text("role"); {
	case role == assistant:
		textType, err = "output_text", p.turn(assistant)
	case role == user || kind == "agent_message":
		err = p.turn(user)
	case role != "system" && role != "developer":
		return fmt.Errorf("unexpected role %q", role)
	case len(p.r.Messages) > 0:
		err = p.turn(user)
	}
	if !item.has("content") {
		return errors.New("content is required")
	}
	p.mix(item.text("role") + item.text("id") + item.text("phase"))
	err = cmp.Or(err, eachPart("content", item.get("content"), textType, func(part members) error {
		return p.responsesPart(part, textType, p.text, &images)
	}))
	if len(p.r.Messages) > 0 {
		p.message().Images += images
	}
	return err
}

func (p *parser) responsesPart(part members, textType string, text func(string), images *int) error {
	marked := p.add(plainBlock, part)
	switch kind := part.text("type"); {
	case marked && (textType != "input_text" || part.has("cache_control")):
		return errors.New("only input takes a breakpoint, as prompt_cache_breakpoint")
	case kind == textType:
		text(part.text("text"))
	case kind == "encrypted_content":
		// The Codex backend's form of a message between agents.
		text(part.text("encrypted_content"))
	case kind == "input_image" && textType == "input_text":
		*images++
		return checkImageURL(part.text("image_url"))
	default:
		return fmt.Errorf("invalid type %q for this content", kind)
	}
	return nil
}

func (p *parser) responsesReasoning(item members) error {
	p.add(reasoningBlock, item)
	id, content := item.text("id"), item.text("encrypted_content")
	switch {
	case !item.get("summary").IsArray():
		return errors.New("summary is required")
	case content == "":
		// Nothing is ever stored here.
		return refusal{http.StatusNotFound, fmt.Sprintf("item with id %q not found: items are not persisted", id)}
	}
	var text strings.Builder
	for _, part := range item.get("summary").Array() {
		text.WriteString(part.Get("text").Str)
	}
	// The id may be left out, but not changed.
	owner, _, _ := strings.Cut(content, ".")
	if id != "" && id != owner || content != p.encrypt(p.r, owner, text.String()) {
		return fmt.Errorf("the encrypted content for item %q could not be verified", id)
	}
	return p.reasoning(cmp.Or(text.String(), redacted))
}

func (s *Server) encrypt(r *Request, id, summary string) string {
	return id + "." + s.sign(r, id+summary)
}
