package scripted

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/models"
)

func (p *parser) gemini() error {
	switch query := p.http.URL.Query(); {
	case p.r.Header.Get("X-Goog-Api-Key") == "" && query.Get("key") == "" && p.bearer() != nil:
		return refusal{http.StatusForbidden, "no API key"}
	case query.Get("alt") != "sse":
		return errors.New("without alt=sse the answer would be one JSON array")
	}
	model, _, _ := strings.Cut(path.Base(p.http.URL.Path), ":")
	thinking := membersOf(p.body.get("generationConfig").Get("thinkingConfig"))
	if thinking.has("thinkingLevel") && (thinking.has("thinkingBudget") || models.Version(model) < 300) {
		return errors.New("thinkingLevel needs Gemini 3, and excludes thinkingBudget")
	}
	p.r.Effort, p.r.thoughts = strings.ToLower(thinking.text("thinkingLevel")), thinking.get("includeThoughts").Bool()
	p.r.caching = caching{minimum: models.CacheMinimum(model), everywhere: true}
	err := cmp.Or(
		p.model(model),
		p.body.only("contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings"),
		each("tools", p.body.get("tools"), func(t members) error {
			return each("functionDeclarations", t.get("functionDeclarations"), p.geminiTool)
		}),
		each("systemInstruction.parts", p.body.get("systemInstruction").Get("parts"), func(part members) error {
			p.add(plainBlock, part)
			return cmp.Or(part.only("text"), p.geminiText(part))
		}),
	)
	// unsigned is the error of a step that lacks its signature, which counts only within the current turn.
	var unsigned error
	err = cmp.Or(err, each("contents", p.body.get("contents"), func(content members) error {
		signed, err := p.geminiContent(content)
		if err != nil {
			return err
		}
		if m := p.message(); m.Role == user && m.Results == nil {
			unsigned = nil
		} else if len(m.Calls) > 0 && !signed && models.Version(model) >= 300 {
			unsigned = fmt.Errorf("function call %s is missing a thought_signature", m.Calls[0].Name)
		}
		return nil
	}))
	return cmp.Or(err, unsigned)
}

func (p *parser) geminiTool(t members) error {
	p.add(plainBlock, t)
	// "parameters" takes only a subset of OpenAPI's schemas.
	for _, word := range []string{`"additionalProperties"`, `"$schema"`, `"const"`, `"$ref"`} {
		if strings.Contains(t.get("parameters").Raw, word) {
			return fmt.Errorf("parameters: unknown name %s", word)
		}
	}
	return cmp.Or(
		t.only("name", "description", "parameters", "parametersJsonSchema"),
		p.tool(ToolSpec{t.text("name"), t.text("description"), t.get("parameters").Raw + t.get("parametersJsonSchema").Raw}, 128),
	)
}

// geminiContent reports whether the content's first call has a signature.
func (p *parser) geminiContent(content members) (signed bool, err error) {
	role := map[string]string{"user": user, "model": assistant}[content.text("role")]
	if role == "" {
		return false, errors.New("role must be user or model")
	}
	if err := p.turn(role); err != nil {
		return false, err
	}
	if len(p.message().Calls) > 0 {
		return false, errors.New("parallel calls must stay in one content, with their responses directly after")
	}
	blocks := len(p.blocks)
	err = each("parts", content.get("parts"), func(part members) error {
		if part.has("functionCall") && len(p.message().Calls) == 0 {
			signed = part.has("thoughtSignature")
		}
		return p.geminiPart(part)
	})
	switch {
	case err != nil:
		return false, err
	case len(p.blocks) == blocks:
		return false, errors.New("parts must not be empty")
	case role == user:
		return false, p.answered()
	}
	return signed, nil
}

func (p *parser) geminiPart(part members) error {
	kind := plainBlock
	if part.get("thought").Bool() {
		kind = reasoningBlock
	}
	p.add(kind, part)
	call := membersOf(part.get("functionCall"))
	if err := cmp.Or(part.only("text", "thought", "thoughtSignature", "inlineData", "functionCall", "functionResponse"),
		p.geminiSignature(part.text("thoughtSignature"), part.has("functionCall"))); err != nil {
		return err
	}
	switch {
	case part.has("functionCall"):
		if call.has("args") && !call.get("args").IsObject() {
			return errors.New("args must be an object")
		}
		return p.call(Call{ID: cmp.Or(call.text("id"), fmt.Sprint("unnamed_", len(p.ids))), Name: call.text("name"), Input: call.get("args").Raw})
	case part.has("functionResponse"):
		return p.geminiResult(membersOf(part.get("functionResponse")))
	case part.has("inlineData"):
		p.message().Images++
		return geminiImage(part)
	case kind == reasoningBlock, part.has("text") && part.text("text") == "" && part.has("thoughtSignature"):
		return nil
	}
	return p.geminiText(part)
}

func (p *parser) geminiText(part members) error {
	if part.text("text") == "" {
		return errors.New("a part must have data: its text is empty")
	}
	p.text(part.text("text"))
	return nil
}

func geminiImage(part members) error {
	data := membersOf(part.get("inlineData"))
	return checkImage(data.text("mimeType"), data.text("data"))
}

// geminiResult pairs a response with its call by id or, if it has none, by order.
func (p *parser) geminiResult(response members) error {
	result := Result{CallID: response.text("id")}
	if next := len(p.message().Results); result.CallID == "" && next < len(p.open) {
		result.CallID = p.open[next].ID
	}
	if !slices.ContainsFunc(p.open, func(c Call) bool { return c.ID == result.CallID && c.Name == response.text("name") }) {
		return fmt.Errorf("the response for %q answers no open call", response.text("name"))
	}
	if !response.get("response").IsObject() {
		return errors.New("response must be an object")
	}
	if value := membersOf(response.get("response")); len(value) > 0 {
		result.Text, result.IsError = value[0].value.String(), value[0].name == "error"
	}
	err := each("parts", response.get("parts"), func(part members) error {
		if result.Images++; models.Version(p.r.Model) < 300 {
			return errors.New("multimodal function responses need Gemini 3")
		}
		return geminiImage(part)
	})
	return cmp.Or(err, p.result(result))
}

func (s *Server) partSignature(r *Request, onCall bool) string { return s.sign(r, fmt.Sprint(onCall)) }

// geminiSignature checks that a signature is this model's, on the kind of part that it came on.
func (p *parser) geminiSignature(signature string, onCall bool) error {
	// Google documents these two for a history that Gemini did not write.
	for _, stand := range []string{"skip_thought_signature_validator", "context_engineering_is_the_way_to_go"} {
		if signature == "" || signature == stand || signature == base64.StdEncoding.EncodeToString([]byte(stand)) {
			return nil
		}
	}
	if signature != p.partSignature(p.r, onCall) {
		return errors.New("corrupted thought signature")
	}
	return p.reasoning(redacted)
}
