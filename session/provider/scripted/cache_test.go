package scripted_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

// text is a message of about this many tokens. extra are further members of its part.
func (c *caller) text(word string, tokens int, extra string) string {
	return strings.Replace(c.ask, `"Ask."`, `"`+word+strings.Repeat(" the", tokens)+`"`+extra, 1)
}

// marker is the least that a provider needs to keep a request.
func (c *caller) marker() string {
	if strings.Contains(c.path+c.frame, "claude") {
		return marker
	}
	return ""
}

func TestARequestReadsAnEarlierOneUnlessSomethingPartsThem(t *testing.T) {
	const all = claude + " " + responses + " " + chat + " gemini"
	for _, c := range []struct {
		providers string
		tokens    int
		edits     []string
		reads     bool
	}{
		{all, 5000, nil, true},
		{all, 5000, []string{"Rules.", "Other rules."}, false},
		{all, 5000, []string{"sonnet", "opus", "sol", "terra", "flash", "pro", "v4-pro", "v4-flash", "qwen3", "llama"}, false},
		{claude + " openrouter", 5000, []string{marker, ""}, false},
		{claude, 5000, []string{`"max_tokens"`, `"output_config":{"effort":"low"},"max_tokens"`}, false},
		{responses, 5000, []string{`"store"`, `"reasoning":{"effort":"low"},"store"`}, false},
		{responses, 5000, []string{`"key"`, `"other"`}, false},
		{"codex openrouter", 5000, []string{"one", "two"}, false},
		{"codex openrouter", 5000, []string{"Session-Id", "Other"}, false},
		{"vertex", 5000, []string{"projects/p", "projects/q"}, false},
		{claude + " openrouter", 400, nil, false},
		{claude + " openrouter", 600, nil, true},
		{responses, 900, nil, false},
		{responses, 1100, nil, true},
		{"gemini", 3900, nil, false},
		{"ollama deepseek", 10, nil, true},
	} {
		for provider := range strings.FieldsSeq(c.providers) {
			model := newCaller(t, provider)
			first, _ := model.accepted(model.text("a", c.tokens, model.marker()))
			second, _ := model.accepted(model.text("a", c.tokens, "")+","+model.text("b", 10, model.marker()), c.edits...)
			// A local server still reuses the tools before an edit.
			if read := second.Usage.CacheRead; c.reads && read != first.Usage.Input() || !c.reads && read > 20 || first.Usage.CacheRead > 0 {
				t.Errorf("%s, %d tokens, edits %q: %+v and then %+v", provider, c.tokens, c.edits, first.Usage, second.Usage)
			}
			model.Close()
		}
	}
}

func TestOnlyAutomaticCachesShareAPrefixThatNobodyMarked(t *testing.T) {
	const breakpoint = `,"prompt_cache_breakpoint":{"mode":"explicit"}`
	for _, c := range []struct {
		providers, mark string
		edits           []string
		reads, premium  bool
	}{
		{claude + " openrouter " + responses, "", nil, false, true},
		{claude + " openrouter", marker, nil, true, true},
		{"openai", breakpoint, nil, true, true},
		{responses, "", []string{"gpt-6.1-sol", "gpt-5.5"}, true, false},
		{"gemini ollama chat", "", nil, true, false},
		{"deepseek", "", nil, false, false},
	} {
		for provider := range strings.FieldsSeq(c.providers) {
			model := newCaller(t, provider)
			shared := model.text("shared", 5000, c.mark) + ","
			first, _ := model.accepted(shared+model.text("a", 10, model.marker()), c.edits...)
			second, _ := model.accepted(shared+model.text("b", 10, model.marker()), c.edits...)
			if (second.Usage.CacheRead > 5000) != c.reads || (first.Usage.CacheWrite > 5000) != c.premium || first.Usage.Input() != second.Usage.Input() {
				t.Errorf("%s, with %q %q: %+v and then %+v", provider, c.mark, c.edits, first.Usage, second.Usage)
			}
		}
	}
}

func TestABreakpointLooksBackOverTwentyPositions(t *testing.T) {
	for _, provider := range strings.Fields(claude + " openrouter") {
		for added, reads := range map[int]bool{19: true, 20: false} {
			c := newCaller(t, provider)
			c.accepted(c.text("a", 1000, marker))
			r, _ := c.accepted(c.text("a", 1000, "") + strings.Repeat(","+c.ask, added-1) + "," + c.text("b", 1, marker))
			if (r.Usage.CacheRead > 0) != reads {
				t.Errorf("%s, %d blocks on: %+v", provider, added, r.Usage)
			}
		}
	}
}

func TestOnlyAnthropicCountsARunOfCallsAsOnePosition(t *testing.T) {
	var calls, results []string
	for i := range 15 {
		calls = append(calls, fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":"look","input":{}}`, i))
		results = append(results, fmt.Sprintf(`{"type":"tool_result","tool_use_id":"c%d"}`, i))
	}
	step := `,{"role":"assistant","content":[` + strings.Join(calls, ",") + `]},{"role":"user","content":[` + strings.Join(results, ",") + `]},`
	for provider := range strings.FieldsSeq(claude) {
		c := newCaller(t, provider)
		c.accepted(c.text("a", 1000, marker))
		if r, _ := c.accepted(c.text("a", 1000, "") + step + c.text("b", 1, marker)); (r.Usage.CacheRead > 0) != (provider == scripted.Anthropic) {
			t.Errorf("%s: %+v", provider, r.Usage)
		}
	}
}

func TestAnEntryIsReadableOnlyOnceItsResponseBegins(t *testing.T) {
	c := newCaller(t, scripted.Anthropic)
	ask := c.text("a", 1000, marker)
	var during *scripted.Request
	c.Server = scripted.Start(func(r *scripted.Request) scripted.Reply {
		if len(c.Requests()) == 1 {
			during, _ = c.accepted(ask)
		}
		return scripted.Say("Done.")
	})
	defer c.Close()
	c.accepted(ask)
	c.Requests()[0].Finished()
	if after, _ := c.accepted(ask); during.Usage.CacheRead != 0 || after.Usage.CacheRead != after.Usage.Input() {
		t.Errorf("before the response: %+v, after: %+v", during.Usage, after.Usage)
	}
}
