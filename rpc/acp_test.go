package rpc

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

// These tests hold Brood to what ACP asks in prose, which its schema cannot check.

func TestARequestBeforeInitializeIsRefused(t *testing.T) {
	c := connectRaw(t, newWorld(t, nil))
	go c.read()
	equal(t, "code", c.call("session/list", object{}).Get("error.code").Int(), -32600)
	c.must("initialize", object{"protocolVersion": 1})
	c.must("session/list", object{})
}

func TestWrongValuesAndChildrensIDsAreInvalidParams(t *testing.T) {
	w := newWorld(t, delegating(toucher, agent("Touch", "Go")))
	c := connect(t, w, subagentClient)
	id := c.newSession()
	c.begin("session/prompt", message(id, "Go"))
	child := get(c.await("card.state", "waiting"), "card.id").Str
	for method, all := range map[string][]object{
		"session/list":              {{"cursor": "nonsense"}},
		"session/set_mode":          {{"sessionId": id, "modeId": "yolo"}, {"sessionId": child, "modeId": "plan"}},
		"session/set_config_option": {{"sessionId": id, "configId": "effort", "value": "huge"}, {"sessionId": id, "configId": "agent", "value": "nobody"}},
		"session/set_title":         {{"sessionId": id, "title": " \n"}, {"sessionId": child, "title": "Mine"}},
		"session/prompt":            {message(child, "Hello")},
		"session/load":              {{"sessionId": child, "cwd": w.cwd}, {"sessionId": id, "cwd": w.home}},
		"session/close":             {{"sessionId": child}},
		"session/delete":            {{"sessionId": child}},
	} {
		for _, params := range all {
			equal(t, fmt.Sprint(method, params), c.call(method, params).Get("error.code").Int(), -32602)
		}
	}
}

func TestAnUnknownConversationIsNamedInItsError(t *testing.T) {
	w := newWorld(t, nil)
	c := connect(t, w, plainClient)
	params := message("gone", "Hello")
	params["cwd"], params["title"], params["modeId"] = w.cwd, "Title", "plan"
	for _, method := range []string{"session/prompt", "session/load", "session/resume", "session/close", "session/set_mode", "session/set_title"} {
		equal(t, method, c.call(method, params).Get("error.[code,data.sessionId]").Raw, `[-32002,"gone"]`)
	}
	c.must("session/delete", params)
}

func TestAConversationIsRenamedWithoutBeingOpened(t *testing.T) {
	w := newWorld(t, delegating(toucher, agent("Touch", "Go")))
	first := connect(t, w, subagentClient)
	id := first.newSession()
	first.must("session/prompt", message(id, "Go"))
	first.await("card.state", "waiting")
	first.quit()
	asked := len(w.model.Requests())

	c := connect(t, w, subagentClient)
	equal(t, "stored", c.must("session/set_title", object{"sessionId": id, "title": " New\nname "}).Get("title").Str, "New name")
	equal(t, "listed", c.must("session/list", object{}).Get("sessions.0.title").Str, "New name")
	equal(t, "requests", len(w.model.Requests()), asked)

	// The lock is free again, and the interrupted child's report is still owed.
	other := connect(t, w, subagentClient)
	other.must("session/resume", object{"sessionId": id, "cwd": w.cwd})
	other.await("method", "_brood/turn", "params.turn.cause", "report")
}

func TestAfterALoadChildrenAreConfirmedAndCanBeCancelled(t *testing.T) {
	w := newWorld(t, delegating(toucher, agent("Touch", "Go")))
	c := connect(t, w, subagentClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	child := get(c.await("card.state", "waiting"), "card.id").Str
	loaded := c.call("session/load", object{"sessionId": id, "cwd": w.cwd})

	c.mu.Lock()
	c.seen = c.seen[slices.IndexFunc(c.seen, func(m gjson.Result) bool { return m.Raw == loaded.Raw }):]
	c.mu.Unlock()
	c.await("update.sessionId", child, "update.state.state", "requires_action", "update.capabilities.cancel", "{}")
	c.await("params.sessionId", child, "update.configOptions.0.id", "model", "update.configOptions.0.options.#", "1")
	c.send(object{"method": "session/cancel", "params": object{"sessionId": child}})
	c.await("update.sessionId", child, "update.state.stopReason", "cancelled")
}

func TestAChildsCostIncludesItsOwnChildren(t *testing.T) {
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		if r.HasTool("Agent") && r.Step() == 0 {
			return scripted.Use(scripted.Tool("Agent", object{"description": "Deeper", "prompt": "Go", "run_in_background": false}))
		}
		return scripted.Say("Done.")
	})
	w.settings(t, `{"limits": {"depth": 2}}`)
	c := connect(t, w, subagentClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	cards := c.must("_brood/snapshot", object{"sessionId": id}).Get("cards")
	costs := c.all("update.cost.amount", "kind", "usage_update", "params.sessionId", cards.Get("0.id").Str)
	below := cards.Get("1.usage.cost").Float()
	if got := gjson.Parse(costs[len(costs)-1]).Float(); below == 0 || math.Abs(got-below-cards.Get("0.usage.cost").Float()) > 1e-9 {
		t.Errorf("the child's cost is %v, with the cards %s", got, cards)
	}
}
