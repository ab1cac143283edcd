package rpc

import (
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

func TestC6_AClientLearnsWhyARequestMissed(t *testing.T) {
	c := connect(t, newWorld(t, func(*scripted.Request) scripted.Reply { return scripted.Say("Yes.") }), plainClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "One"))
	c.must("session/set_config_option", object{"sessionId": id, "configId": "model", "value": "opus"})
	c.must("session/prompt", message(id, "Two"))

	requests := c.must("_brood/cache", object{"sessionId": id}).Get("sessions.0.requests")
	equal(t, "the models", requests.Get("#.model").Raw, `["anthropic/claude-sonnet-5-6","anthropic/claude-opus-5-6"]`)
	equal(t, "the causes", requests.Get("#.miss.cause").Raw, `["model"]`)
	equal(t, "the tokens lost", requests.Get("1.miss.tokens").Int(), requests.Get("0.usage.cacheWrite").Int())
}

func TestM2_AClientLearnsWhatEachAliasMeans(t *testing.T) {
	w := newWorld(t, toucher)
	w.settings(t, `{"model": "deep", "models": {"deep": "opus"}}`)
	listed := connect(t, w, plainClient).must("_brood/models", object{"cwd": w.cwd})
	equal(t, "the default", listed.Get("default").Str, "anthropic/claude-opus-5-6")
	equal(t, "its aliases and price", listed.Get(`models.#(id=="anthropic/claude-opus-5-6").[aliases,price.input]`).Raw, `[["deep","opus"],4]`)
}
