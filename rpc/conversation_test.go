package rpc

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

// reading makes three calls in each of its steps.
func reading(steps int) func(*scripted.Request) scripted.Reply {
	return func(r *scripted.Request) scripted.Reply {
		if read := scripted.Tool("Read", object{"file_path": "a.txt"}); r.Step() < steps {
			return scripted.Use(read, read, read)
		}
		return scripted.Say("Read.")
	}
}

func TestPagesCoverAHistoryOnceAndKeepResultsWithTheirCalls(t *testing.T) {
	w := newWorld(t, reading(6))
	w.write(t, "a.txt", "a\n")
	c := connect(t, w, pagedClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	c.must("session/load", object{"sessionId": id, "cwd": w.cwd})
	equal(t, "calls pushed", c.all("update", "kind", "tool_call"), nil)

	whole := c.must("_brood/transcript", object{"sessionId": id, "from": 0, "limit": 9999})
	equal(t, "entries", whole.Get("entries.#").Int(), whole.Get("total").Int())
	equal(t, "title", whole.Get(`entries.#(kind=="reply").calls.0.title`).String(), "Read a.txt")
	equal(t, "a note's text", whole.Get(`entries.#(kind=="note")#.text`).Raw, "[]")
	var paged string
	for to := whole.Get("total").Int(); to > 0; {
		page := c.must("_brood/transcript", object{"sessionId": id, "to": to, "limit": 3}).Get("entries")
		if page.Get("0.kind").String() == "result" {
			t.Errorf("the page before %d begins with a result", to)
		}
		paged, to = strings.Trim(page.Raw, "[]")+","+paged, page.Get("0.index").Int()
	}
	equal(t, "the pages joined", "["+strings.TrimSuffix(paged, ",")+"]", whole.Get("entries").Raw)
}

func TestT4_AMessageIsAcknowledgedWhileTheRootRunsAndCanBeRecalled(t *testing.T) {
	c := connect(t, newWorld(t, func(r *scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return toucher(r)
		}
		return scripted.Say("Heard: " + r.LastUserText())
	}), subagentClient)
	id := c.newSession()
	equal(t, "idle", c.must("_session/steering", message(id, "Go")).Get("outcome").String(), "startedNewTurn")
	ask := c.await("method", "session/request_permission")

	mistake := c.must("_session/steering", message(id, "A mistake"))
	equal(t, "running", mistake.Get("outcome").String(), "injected")
	c.must("_session/steering", message(id, "Be brief"))
	c.must("_brood/recall", object{"sessionId": id, "messageId": mistake.Get("messageId").Int()})
	equal(t, "unread", c.must("_brood/snapshot", object{"sessionId": id}).Get("state.root.unread.#.text").Raw, `["Be brief"]`)

	c.choose(ask, "allow_once")
	c.await("method", "_brood/turn", "params.turn.stopReason", "end_turn")
	if heard := c.text(id); !strings.Contains(heard, "Be brief") || strings.Contains(heard, "mistake") {
		t.Error(heard)
	}
}

func TestT7_T8_ThePersonWritesToAChildAndClosesIt(t *testing.T) {
	c := connect(t, newWorld(t, delegating(func(r *scripted.Request) scripted.Reply {
		return scripted.Say(fmt.Sprint("Reply ", r.Step()))
	}, agent("Chat", "Talk"))), subagentClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	child := get(c.await("card.state", "done"), "card.id").String()

	again := message(id, "Again")
	again["childId"] = child
	c.must("_brood/child/send", again)
	c.await("params.sessionId", child, "kind", "user_message_chunk", "update.content.text", "Again")
	c.await("params.sessionId", child, "update.content.text", "Reply 1")
	c.must("_brood/child/close", object{"sessionId": id, "childId": child})
	c.await("card.closed", "true")
	contains(t, "refusal", c.call("_brood/child/send", again).Get("error.message").String(), "closed")
}

func TestH6_AClientsToolIsToldWhoCalls(t *testing.T) {
	c := connect(t, newWorld(t, delegating(func(r *scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Use(scripted.Tool("diagnostics", object{"path": "a.go"}))
		}
		return scripted.Say(fmt.Sprint(r.LastResults()))
	}, agent("Check", "Check it"))), subagentClient)
	tool := object{"name": "diagnostics", "description": "Problems", "inputSchema": object{"type": "object"}, "readOnly": true}
	id := c.must("session/new", object{"cwd": c.world.cwd, "_meta": object{"brood": object{"tools": []object{tool}}}}).Get("sessionId").String()
	c.begin("session/prompt", message(id, "Go"))

	call := c.await("method", "_brood/tool/call", "params.sessionId", id, "params.input.path", "a.go")
	c.answer(call, object{"text": "No problems"})
	child := get(c.await("card.state", "done"), "card.id").String()
	equal(t, "caller", call.Get("params.callerId").String(), child)
	contains(t, "what the child read", c.text(child), "No problems")
}

func TestA13_AgentsAreListedConfiguredAndFollowed(t *testing.T) {
	w := newWorld(t, nil)
	w.write(t, ".claude/agents/broken.md", "---\nname: broken\n---\n")
	c := connect(t, w, pagedClient)
	here := object{"cwd": w.cwd}
	c.must("_brood/snapshot", object{"sessionId": c.newSession()})
	contains(t, "diagnostics", c.must("_brood/agents/list", here).Get("diagnostics").Raw, "broken.md")

	w.write(t, ".claude/agents/scout.md", "---\nname: scout\ndescription: Looks\n---\nLook.\n")
	c.await("method", "_brood/agents/changed", "params.cwd", w.cwd)
	c.await(`update.configOptions.#(id=="agent").options.#(value=="scout").name`, "scout")
	settings := `{"model":"haiku","disabled":true,"deny":["Bash"]}`
	c.must("_brood/agents/configure", object{"cwd": w.cwd, "name": "scout", "settings": json.RawMessage(settings)})
	equal(t, "trusted", c.must("_brood/trust", here).Get("trusted").Bool(), false)
	c.must("_brood/trust", object{"cwd": w.cwd, "trusted": true})

	other := connect(t, w, pagedClient)
	equal(t, "settings", other.must("_brood/agents/list", here).Get(`agents.#(name=="scout").settings`).Raw, settings)
	equal(t, "trusted", other.must("_brood/trust", here).Get("trusted").Bool(), true)
	equal(t, "key", other.must("_brood/models", here).Get(`providers.#(id=="anthropic").keyEnv`).String(), "ANTHROPIC_API_KEY")
}

func TestA13_ConfiguringAnAgentCopiesNothingFromTheProject(t *testing.T) {
	w := newWorld(t, nil)
	w.write(t, ".claude/settings.json", `{"agents": {"Explore": {"model": "opus", "allow": ["Bash(make *)"]}}}`)
	c := connect(t, w, pagedClient)
	const settings = `agents.#(name=="Explore").settings`
	listed := c.must("_brood/agents/list", object{"cwd": w.cwd, "trust": true}).Get(settings).Value().(object)
	equal(t, "the model here", listed["model"], "opus")
	listed["effort"] = "low"
	c.must("_brood/agents/configure", object{"cwd": w.cwd, "trust": true, "name": "Explore", "settings": listed})
	equal(t, "elsewhere", c.must("_brood/agents/list", object{"cwd": t.TempDir()}).Get(settings).Raw, `{"effort":"low"}`)
}

func TestAPromptsPartsAreJoinedAndItsAttachmentsFollow(t *testing.T) {
	selection := acp.EmbeddedResourceResource{TextResourceContents: &acp.TextResourceContents{Uri: "file:///a/b.md#L2", Text: "```\nx"}}
	got, err := promptBlocks([]acp.ContentBlock{
		acp.ImageBlock("aGk=", "image/png"), acp.TextBlock("Compare "), acp.ResourceLinkBlock("a", "file:///a/c%20d.go"),
		acp.TextBlock(" with this"), acp.ResourceBlock(selection),
	})
	equal(t, "error", err, nil)
	equal(t, "blocks", got, []transcript.Block{
		{Type: transcript.Text, Text: "Compare `" + filepath.FromSlash("/a/c d.go") + "` with this"},
		{Type: transcript.Image, MediaType: "image/png", Data: []byte("hi")},
		{Type: transcript.Text, Text: "`" + filepath.FromSlash("/a/b.md") + "#L2`:\n````\n```\nx\n````"},
	})
	for _, bad := range []acp.ContentBlock{acp.TextBlock(" "), acp.ImageBlock("!", "image/png"), acp.AudioBlock("aGk=", "audio/wav")} {
		if _, err := promptBlocks([]acp.ContentBlock{bad}); err == nil {
			t.Errorf("%+v was taken", bad)
		}
	}
}

func TestV2_TextThatARetryVoidsIsKeptApartFromTheReply(t *testing.T) {
	for _, capabilities := range []string{subagentClient, pagedClient} {
		var attempts atomic.Int32
		w := newWorld(t, func(*scripted.Request) scripted.Reply {
			if attempts.Add(1) == 1 {
				return scripted.Reply{Text: "A false start", Fault: &scripted.Fault{Stall: true}}
			}
			return scripted.Say("The reply")
		})
		w.settings(t, `{"providers": {"anthropic": {"stallSeconds": 0.5}}}`)
		c := connect(t, w, capabilities)
		id := c.newSession()
		prompt := c.begin("session/prompt", message(id, "Go"))
		void := c.await("update.content.text", "A false start")
		c.response(prompt)

		kept := c.all("update.content.text", "update.messageId", get(void, "update.messageId").String())
		equal(t, "text under the void id", kept, []string{"A false start"})
		last := c.must("_brood/transcript", object{"sessionId": id, "limit": 1}).Get("entries.0")
		equal(t, "the entry", last.Get("text").String(), "The reply")
		if capabilities == pagedClient {
			equal(t, "the draft's index", get(void, "update._meta.brood.draft.index").Int(), last.Get("index").Int())
		} else {
			equal(t, "all text", c.text(id), "A false start\n\nThe reply")
		}
	}
}

func TestClosingAConversationCancelsItsPromptAndReleasesIt(t *testing.T) {
	w := newWorld(t, toucher)
	c := connect(t, w, plainClient)
	id := c.newSession()
	prompt := c.begin("session/prompt", message(id, "Go"))
	ask := c.await("method", "session/request_permission")
	c.must("session/close", object{"sessionId": id})
	equal(t, "stop", c.response(prompt).Get("result.stopReason").String(), "cancelled")
	c.await("method", "$/cancel_request", "params.requestId", ask.Get("id").String())

	other := connect(t, w, plainClient)
	other.must("session/resume", object{"sessionId": id, "cwd": w.cwd})
	other.must("session/prompt", message(id, "Again"))
}
