package scripted

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/brood/brood/catalog/models"
)

// redacted stands in a Message's Reasoning for a block that has no text.
const redacted = "(redacted)"

const currentVersion = "2026-10-21"

func (p *parser) anthropic() error {
	switch {
	case p.r.Header.Get("X-Api-Key") == "" && p.bearer() != nil:
		return refusal{http.StatusUnauthorized, "no API key"}
	case p.r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	}
	p.mergeRuns = true
	return p.messages(p.body.text("model"), p.r.Header.Get("Anthropic-Version"))
}

// messages reads the body of a Messages request, at any host.
func (p *parser) messages(model, version string) error {
	p.r.Effort = p.body.get("output_config").Get("effort").Str
	if err := cmp.Or(p.model(model), p.claudeSettings(version)); err != nil {
		return err
	}
	p.r.Effort = cmp.Or(p.r.Effort, p.body.get("thinking").Get("budget_tokens").Raw)
	p.r.caching = caching{minimum: models.CacheMinimum(model), lookBack: lookBack, premium: true}
	err := each("tools", p.body.get("tools"), func(t members) error {
		p.markable(plainBlock, t)
		return p.tool(ToolSpec{t.text("name"), t.text("description"), t.get("input_schema").Raw}, 128)
	})
	err = cmp.Or(err, eachPart("system", p.body.get("system"), "text", func(b members) error {
		// Claude Code begins with a line that differs between conversations. It is taken to be no part of the prefix.
		if !strings.HasPrefix(b.text("text"), "x-anthropic-billing-header:") {
			p.markable(plainBlock, b)
		}
		return p.claudeText(b)
	}))
	p.setting(p.body.get("thinking").Raw + p.r.Effort + p.body.get("tool_choice").Raw)
	if err = cmp.Or(err, each("messages", p.body.get("messages"), p.claudeMessage)); err != nil {
		return err
	}
	return p.claudeMarkers()
}

// claudeSettings refuses what this version of the API, or this generation of models, does not take.
func (p *parser) claudeSettings(version string) error {
	generation, limit := models.Version(p.r.Model), p.body.get("max_tokens").Int()
	thinking := membersOf(p.body.get("thinking"))
	old, budget := models.IsClaude(p.r.Model) && generation < 406, thinking.get("budget_tokens").Int()
	switch kind := thinking.text("type"); {
	case limit < 1:
		return errors.New("max_tokens is required")
	case kind == "adaptive" && old, kind == "enabled" && generation >= 407, kind == "disabled" && generation >= 506 && models.Family(p.r.Model) == "opus":
		return fmt.Errorf("thinking.type %q is not supported for this model", kind)
	case kind == "enabled" && (budget < 1024 || budget >= limit):
		return errors.New("thinking.budget_tokens must be at least 1024, and less than max_tokens")
	case p.r.Effort != "" && old && models.Family(p.r.Model) != "opus", p.r.Effort == "xhigh" && models.IsClaude(p.r.Model) && generation < 407:
		return fmt.Errorf("this model does not support effort level %q", p.r.Effort)
	case version == currentVersion:
		return p.body.without("temperature", "top_p", "top_k")
	}
	return nil
}

// claudeMarkers places the top-level marker and checks the limit.
func (p *parser) claudeMarkers() error {
	if p.body.has("cache_control") {
		p.markEnd()
		p.r.Markers++
	}
	if p.r.Markers > maxMarkers {
		return fmt.Errorf("a maximum of %d blocks with cache_control may be provided; found %d", maxMarkers, p.r.Markers)
	}
	return nil
}

// markable adds a block that may have cache_control.
func (p *parser) markable(kind int, b members) {
	if p.add(kind, b) {
		p.r.Markers++
	}
}

func (p *parser) claudeText(b members) error {
	if strings.TrimSpace(b.text("text")) == "" {
		return errors.New("text content blocks must be non-empty")
	}
	p.text(b.text("text"))
	return nil
}

func (p *parser) claudeMessage(m members) error {
	role, blocks := m.text("role"), len(p.blocks)
	if role == "system" && len(p.r.Messages) > 0 {
		role = user
	}
	if role != user && role != assistant {
		return fmt.Errorf("unexpected role %q", role)
	}
	if err := p.turn(role); err != nil {
		return err
	}
	if err := eachPart("content", m.get("content"), "text", p.claudeContent); err != nil {
		return err
	}
	if len(p.blocks) == blocks {
		return errors.New("content must not be empty")
	}
	if role == user {
		return p.answered()
	}
	return nil
}

func (p *parser) claudeContent(b members) error {
	switch kind := b.text("type"); kind {
	case "text":
		p.markable(plainBlock, b)
		return p.claudeText(b)
	case "image":
		p.markable(plainBlock, b)
		p.message().Images++
		return claudeImage(b)
	case "document":
		p.markable(plainBlock, b)
		return nil
	case "thinking":
		p.add(reasoningBlock, b)
		return cmp.Or(b.only("type", "thinking", "signature"), p.thinking(b.text("thinking"), b.text("signature")))
	case "redacted_thinking":
		p.add(reasoningBlock, b)
		return cmp.Or(b.only("type", "data"), p.thinking(redacted, b.text("data")))
	case "tool_use":
		p.markable(callBlock, b)
		if !b.get("input").IsObject() || !validName(b.text("id"), 256) {
			return errors.New("tool_use needs an object as input, and an id of letters, digits, _ and -")
		}
		return p.call(Call{ID: b.text("id"), Name: b.text("name"), Input: b.get("input").Raw})
	case "tool_result":
		p.markable(resultBlock, b)
		return p.claudeResult(b)
	default:
		return fmt.Errorf("unknown block type %q", kind)
	}
}

func claudeImage(b members) error {
	source := membersOf(b.get("source"))
	return checkImage(source.text("media_type"), source.text("data"))
}

func (p *parser) claudeResult(b members) error {
	result := Result{CallID: b.text("tool_use_id"), IsError: b.get("is_error").Bool()}
	var texts []string
	content := b.get("content")
	err := eachPart("content", content, "text", func(part members) error {
		if part.has("cache_control") {
			p.r.Markers++
		}
		switch kind := part.text("type"); {
		case kind == "image":
			result.Images++
			return claudeImage(part)
		case kind == "text" && content.IsArray() && part.text("text") == "":
			return errors.New("text content blocks must be non-empty")
		}
		texts = append(texts, part.text("text"))
		return nil
	})
	if result.Text = strings.Join(texts, "\n"); result.IsError && result.Text == "" {
		return errors.New("content cannot be empty if is_error is true")
	}
	return cmp.Or(err, p.leadingResult(result))
}

func bindingText(prefix uint64) string { return fmt.Sprintf("%016x", prefix) }

// thinking checks a block of Claude's. Its signature covers the model and the text and, from
// Fable 5.1 and the 5.5 models on, all that came before: tools, system prompt and messages.
func (p *parser) thinking(text, signature string) error {
	binding, ok := strings.CutPrefix(signature, p.sign(p.r, text))
	version := models.Version(p.r.Model)
	bound := models.IsClaude(p.r.Model) && (version >= 505 || version >= 501 && models.Family(p.r.Model) == "fable")
	switch {
	case !ok || len(binding) != len(bindingText(0)):
		return errors.New("invalid signature in thinking block: it has changed")
	case bound && binding != bindingText(p.before):
		return errors.New("invalid signature in thinking block: it is bound to a different conversation")
	}
	return p.reasoning(text)
}
