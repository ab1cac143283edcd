package scripted

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/models"
)

// localChat reads a request to a server such as llama.cpp or Ollama, which needs no key and reuses any prefix.
func (p *parser) localChat() error {
	p.r.caching = caching{everywhere: true}
	return p.chat()
}

// deepSeek reads a request to DeepSeek, which keeps only whole requests.
func (p *parser) deepSeek() error {
	if err := cmp.Or(p.bearer(), p.chat()); err != nil {
		return err
	}
	p.markEnd()
	return nil
}

// openRouter reads a request to OpenRouter. Only a session id brings two requests to one upstream's cache.
func (p *parser) openRouter() error {
	session := cmp.Or(p.body.text("session_id"), p.r.Header.Get("X-Session-Id"))
	if len(session) > 256 {
		return errors.New("session_id is longer than 256 characters")
	}
	if err := cmp.Or(p.bearer(), p.chat()); err != nil {
		return err
	}
	if session == "" || p.body.get("provider").Get("order").Exists() {
		session = p.id("unrouted")
	}
	p.r.caching = caching{scope: session, minimum: models.CacheMinimum(p.r.Model), everywhere: true}
	if !p.routedToClaude() {
		return nil
	}
	p.r.caching.everywhere, p.r.caching.lookBack, p.r.caching.premium = false, lookBack, true
	return p.claudeMarkers()
}

func (p *parser) routedToClaude() bool {
	return p.r.Provider == OpenRouter && models.IsClaude(p.r.Model)
}

func (p *parser) chat() error {
	if err := cmp.Or(p.streaming(), p.model(p.body.text("model"))); err != nil {
		return err
	}
	if tools := p.body.get("tools"); tools.IsArray() && !tools.Get("0").Exists() {
		return errors.New("tools must not be an empty array")
	}
	p.r.Effort = cmp.Or(p.body.text("reasoning_effort"), p.body.get("reasoning").Get("effort").Str)
	p.r.countUsage = p.body.get("stream_options").Get("include_usage").Bool() || p.r.Provider == OpenRouter
	p.setting(p.r.Effort)
	err := each("tools", p.body.get("tools"), func(t members) error {
		p.markable(plainBlock, t)
		f := membersOf(t.get("function"))
		if t.text("type") != "function" {
			return errors.New(`type must be "function"`)
		}
		return p.tool(ToolSpec{f.text("name"), f.text("description"), f.get("parameters").Raw}, openAINameLimit)
	})
	if err = cmp.Or(err, each("messages", p.body.get("messages"), p.chatMessage)); err != nil {
		return err
	}
	if p.r.Provider != OpenRouter && (p.r.Markers > 0 || p.body.has("cache_control")) {
		return errors.New("unknown parameter cache_control")
	}
	return nil
}

func (p *parser) chatMessage(m members) (err error) {
	switch role := m.text("role"); role {
	case "system", "developer":
		if len(p.r.Messages) > 0 {
			return errors.New("a system message must be at the beginning")
		}
	case user:
		err = cmp.Or(p.turn(user), p.answered())
		p.mix(user)
	case assistant:
		return cmp.Or(p.turn(assistant), p.chatReply(m))
	case "tool":
		return cmp.Or(p.turn(user), p.chatResult(m))
	default:
		return fmt.Errorf("unexpected role %q", role)
	}
	blocks, images := len(p.blocks), 0
	if err = cmp.Or(err, p.chatContent(m, p.text, &images)); err != nil {
		return err
	}
	if len(p.blocks) == blocks {
		return errors.New("content must not be empty")
	}
	if images > 0 && len(p.r.Messages) == 0 {
		return errors.New("images are only allowed in user messages")
	} else if images > 0 {
		p.message().Images += images
	}
	return nil
}

func (p *parser) chatContent(m members, text func(string), images *int) error {
	content := m.get("content")
	if content.Raw == `""` {
		return nil
	}
	return eachPart("content", content, "text", func(part members) error {
		p.markable(plainBlock, part)
		switch kind := part.text("type"); {
		case kind == "image_url":
			*images++
			return checkImageURL(part.get("image_url").Get("url").Str)
		case kind != "text":
			return fmt.Errorf("unknown part type %q", kind)
		case p.routedToClaude() && strings.TrimSpace(part.text("text")) == "":
			return errors.New("text content blocks must be non-empty")
		}
		text(part.text("text"))
		return nil
	})
}

func (p *parser) chatResult(m members) error {
	result := Result{CallID: m.text("tool_call_id")}
	p.mix(result.CallID)
	var texts []string
	err := p.chatContent(m, func(text string) { texts = append(texts, text) }, &result.Images)
	if !m.has("content") || result.Images > 0 && p.r.Provider != OpenRouter {
		return errors.New("a tool message needs content, which is only text")
	}
	result.Text = strings.Join(texts, "\n")
	return cmp.Or(err, p.leadingResult(result))
}

func (p *parser) chatReply(m members) error {
	if len(p.message().Calls) > 0 {
		return errors.New("an assistant message with tool_calls must be followed by tool messages")
	}
	if err := p.chatReasoning(m); err != nil {
		return err
	}
	images := 0
	err := cmp.Or(p.chatContent(m, p.text, &images), each("tool_calls", m.get("tool_calls"), func(call members) error {
		p.add(callBlock, call)
		f := membersOf(call.get("function"))
		// These servers parse the arguments, to write them in their model's own template.
		if arguments := f.text("arguments"); call.text("type") != "function" || !gjson.Valid(arguments) || !gjson.Parse(arguments).IsObject() {
			return errors.New("a call needs the type function, and a string that holds a JSON object as arguments")
		}
		if p.routedToClaude() && !validName(call.text("id"), 256) {
			return errors.New("a call's id takes only letters, digits, _ and -")
		}
		return p.call(Call{ID: call.text("id"), Name: f.text("name"), Input: f.text("arguments")})
	}))
	switch calls := len(p.message().Calls); {
	case err != nil:
		return err
	case images > 0 || calls == 0 && (!m.has("content") || m.has("tool_calls")):
		return errors.New("an assistant message needs text or tool_calls, and takes no images and no empty tool_calls")
	case calls > 0 && p.r.Provider == DeepSeek && !m.has("reasoning_content"):
		return errors.New("the reasoning_content in the thinking mode must be passed back to the API")
	}
	return nil
}

func (p *parser) chatReasoning(m members) error {
	if p.r.Provider == OpenRouter {
		return each("reasoning_details", m.get("reasoning_details"), func(detail members) error {
			p.add(reasoningBlock, detail)
			if detail.text("type") == "reasoning.encrypted" {
				return p.thinking(redacted, detail.text("data"))
			}
			return p.thinking(detail.text("text"), detail.text("signature"))
		})
	}
	for _, name := range []string{"reasoning_content", "reasoning"} {
		if text := m.text(name); text != "" {
			p.add(reasoningBlock, members{{name, m.get(name)}})
			return p.reasoning(text)
		}
	}
	return nil
}
