package rpc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

func TestI3_K1_CardsGoThroughAllSixStates(t *testing.T) {
	fail := make(chan struct{})
	w := newWorld(t, delegating(func(r *scripted.Request) scripted.Reply {
		switch task := r.FirstUserText(); {
		case strings.Contains(task, "task:fail"):
			<-fail
			return scripted.Reply{Fault: &scripted.Fault{Status: 400}}
		case strings.Contains(task, "task:hang"):
			<-r.Context.Done()
		}
		return toucher(r)
	}, agent("Fails", "task:fail"), agent("Hangs", "task:hang"), agent("Asks", "task:ask")))
	w.settings(t, `{"limits": {"lanes": 2}}`)
	c := connect(t, w, subagentClient)
	id := c.newSession()
	c.begin("session/prompt", message(id, "Go"))

	c.await("card.title", "Asks", "card.state", "queued", "card.place", "1", "update.state.state", "_brood_queued")
	hangs := c.await("card.title", "Hangs", "card.state", "running", "update.state.state", "running", "params.sessionId", id)
	close(fail)
	c.await("card.title", "Fails", "card.state", "failed", "update.state.state", "idle", "update.state.stopReason", "error")
	c.await("card.title", "Asks", "card.state", "waiting", "update.state.state", "requires_action")
	c.choose(c.await("method", "session/request_permission"), "allow_once")
	c.await("card.title", "Asks", "card.state", "done", "update.state.state", "idle", "update.state.stopReason", "end_turn")

	child := get(hangs, "card.id").String()
	c.send(object{"method": "session/cancel", "params": object{"sessionId": child}})
	c.await("card.title", "Hangs", "card.state", "stopped", "update.state.state", "idle", "update.state.stopReason", "cancelled")
	c.await("update.toolCallId", get(hangs, "card.callId").String(), `update.content.#(type=="session").sessionId`, child)

	// ACP: a child is announced before any of its traffic.
	announced := []string{id}
	for _, m := range c.all("params", "method", "session/update") {
		if m := gjson.Parse(m); !slices.Contains(announced, m.Get("sessionId").String()) {
			t.Errorf("before its card: %s", m)
		} else {
			announced = append(announced, m.Get("update.sessionId").String())
		}
	}
}

func TestK2_AnAskNamesItsChildAndIsSentAgainAndWithdrawn(t *testing.T) {
	c := connect(t, newWorld(t, delegating(toucher, agent("Make a file", "Touch it"))), pagedClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	first := c.await("method", "session/request_permission")
	equal(t, "asker", get(first, "ask.asker").String(), "Make a file")
	contains(t, "title", first.Get("params.toolCall.title").String(), "Make a file: ")
	contains(t, "content", first.Get("params.toolCall.content").Raw, "touch made")

	c.must("session/resume", object{"sessionId": id, "cwd": c.world.cwd})
	c.await("method", "$/cancel_request", "params.requestId", first.Get("id").String())
	requests := c.all("id", "method", "session/request_permission")
	equal(t, "requests", len(requests), 2)

	c.must("_brood/stop", object{"sessionId": id, "id": get(first, "ask.sessionId").String()})
	c.await("method", "$/cancel_request", "params.requestId", requests[1])
	equal(t, "open asks", c.must("_brood/snapshot", object{"sessionId": id}).Get("asks").Raw, "[]")
}

func TestK2_AnythingButAnOfferedChoiceDeclines(t *testing.T) {
	for name, answer := range map[string]object{
		"an error":       {"error": object{"code": -32601, "message": "unknown"}},
		"a broken error": {"error": "no"},
		"a wrong option": {"result": object{"outcome": object{"outcome": "selected", "optionId": "yes"}}},
		"no outcome":     {"result": nil},
		"cancelled":      {"result": object{"outcome": object{"outcome": "cancelled"}, "_meta": object{"brood": object{"feedback": "Not there"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, newWorld(t, toucher), plainClient)
			id := c.newSession()
			prompt := c.begin("session/prompt", message(id, "Go"))
			answer["id"] = c.await("method", "session/request_permission").Get("id").Int()
			c.send(answer)
			equal(t, "stop", c.response(prompt).Get("result.stopReason").String(), "end_turn")
			if _, err := os.Stat(filepath.Join(c.world.cwd, "made")); err == nil {
				t.Error("the command ran")
			}
			if name == "cancelled" {
				contains(t, "what the model read", c.text(id), "Not there")
			}
		})
	}
}

func TestK3_ACardsOutputIsForThePerson(t *testing.T) {
	waiting := scripted.Tool("Agent", object{"description": "Waited for", "prompt": "task:quick", "run_in_background": false})
	w := newWorld(t, delegating(func(r *scripted.Request) scripted.Reply {
		if !strings.Contains(r.FirstUserText(), "task:quick") {
			return toucher(r)
		}
		return scripted.Say("It is 42.")
	}, agent("In the background", "Touch it"), waiting))
	c := connect(t, w, subagentClient)
	c.must("session/prompt", message(c.newSession(), "Go"))

	output := func(title string) string {
		call := get(c.await("card.title", title), "card.callId").String()
		return get(c.await("update.toolCallId", call, "update.status", "completed"), "update.content.0.content.text").String()
	}
	contains(t, "the waiting call's output", output("Waited for"), "It is 42.")
	shown := output("In the background")
	contains(t, "the background call's output", shown, "background")
	for _, r := range w.model.Requests() {
		if r.HasTool("Agent") && strings.Contains(fmt.Sprint(r.LastResults()), shown) {
			t.Errorf("the person and the model were both sent %q", shown)
		}
	}
}

func TestK4_ALateClientSeesTheSameCards(t *testing.T) {
	w := newWorld(t, delegating(func(*scripted.Request) scripted.Reply { return scripted.Say("Found.") }, agent("One", "a"), agent("Two", "b")))
	early := connect(t, w, pagedClient)
	id := early.newSession()
	early.must("session/prompt", message(id, "Go"))
	early.await("state.quiet", "true", "state.turn.stopReason", "end_turn")
	cards := func(c *client) (all []object) {
		for i, card := range c.must("_brood/snapshot", object{"sessionId": id}).Get("cards").Array() {
			pushed := c.all("card", "card.number", fmt.Sprint(i+1))
			equal(t, "the last card pushed", pushed[len(pushed)-1], card.Raw)
			all = append(all, card.Value().(object))
			delete(all[i], "revision")
		}
		return all
	}
	want := cards(early)
	early.quit()

	late := connect(t, w, pagedClient)
	late.must("session/resume", object{"sessionId": id, "cwd": w.cwd})
	equal(t, "states", late.all("card.state", "kind", "subagent_update"), []string{"done", "done"})
	equal(t, "cards", cards(late), want)
}

func TestI4_WithoutSubagentsAChildIsAToolCallAndThePromptWaits(t *testing.T) {
	w := newWorld(t, delegating(toucher, agent("Make a file", "Touch it")))
	c := connect(t, w, plainClient)
	id := c.newSession()
	prompt := c.begin("session/prompt", message(id, "Go"))

	ask := c.await("method", "session/request_permission", "params.sessionId", id)
	contains(t, "title", ask.Get("params.toolCall.title").String(), "Make a file: ")
	call := get(c.await("kind", "tool_call", "update.title", "Agent Make a file"), "update.toolCallId").String()
	c.await("update.toolCallId", call, "update.status", "in_progress", "card.state", "waiting")
	c.await("update.content.text", "Started.")
	c.choose(ask, "allow_once")

	equal(t, "stop", c.response(prompt).Get("result.stopReason").String(), "end_turn")
	contains(t, "text before the answer", c.text(id), "Answer: ")
	contains(t, "the call's output", c.await("update.toolCallId", call, "update.status", "completed").Raw, "Touched")
	c.await("update.toolCallId", ask.Get("params.toolCall.toolCallId").String(), "update.status", "completed")
	equal(t, "sessions", slices.Compact(c.all("params.sessionId", "method", "session/update")), []string{id})
	equal(t, "cards", c.all("card", "kind", "subagent_update"), nil)

	c.quit()
	again := connect(t, w, plainClient)
	again.must("session/load", object{"sessionId": id, "cwd": w.cwd})
	equal(t, "replayed", again.all("update.status", "update.toolCallId", call), []string{"pending", "completed"})
}
