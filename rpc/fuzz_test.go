package rpc

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

// FuzzParams calls each method on a conversation that has a child. Whatever the
// parameters, it must answer without a fault, and leave the conversation usable.
func FuzzParams(f *testing.F) {
	methods := slices.Sorted(maps.Keys(new(server).methods()))
	for i := range methods {
		f.Add(uint8(i), `{"sessionId":"ROOT","childId":"CHILD","id":"CHILD","cwd":"","protocolVersion":1,"cursor":"1.1","from":1,"to":9,"limit":2,`+
			`"prompt":[{"type":"text","text":"/compact @Explore"},{"type":"resource_link","name":"a","uri":"file:///a#L1"}],`+
			`"configId":"effort","value":"low","modeId":"plan","title":"T","messageId":1,"name":"Explore","settings":{"model":"haiku"},"path":"a"}`)
		f.Add(uint8(i), `{"sessionId":"ROOT","childId":"ROOT","from":9223372036854775807,"limit":9223372036854775807,"prompt":[null,{}],`+
			`"_meta":{"brood":{"tools":[{"name":"t","inputSchema":{}}],"agents":[]}},"comments":[null],"settings":null}`)
	}
	// A mutation must not be able to name a program to run or an address to call.
	reaches := regexp.MustCompile(`(?i)mcp|hook|\\u`)
	f.Fuzz(func(t *testing.T, method uint8, text string) {
		if !json.Valid([]byte(text)) || reaches.MatchString(text) {
			t.Skip()
		}
		w := newWorld(t, delegating(func(*scripted.Request) scripted.Reply { return scripted.Say("Done.") }, agent("Task", "Go")))
		c := connect(t, w, plainClient)
		id := c.newSession()
		c.must("session/prompt", message(id, "Go"))
		child := c.must("_brood/snapshot", object{"sessionId": id}).Get("cards.0.id").Str

		var params any = json.RawMessage(strings.NewReplacer("ROOT", id, "CHILD", child).Replace(text))
		if fields := map[string]json.RawMessage{}; json.Unmarshal(params.(json.RawMessage), &fields) == nil {
			for name := range fields {
				if strings.EqualFold(name, "cwd") {
					fields[name], _ = json.Marshal(w.cwd)
				}
			}
			params = fields
		}
		name := methods[int(method)%len(methods)]
		c.send(object{"id": -1, "method": name, "params": params})
		if answer := c.response(-1); strings.Contains(answer.Get("error.message").Str, "a fault in Brood") {
			t.Fatalf("%s: %s", name, answer)
		}
		if name != "session/delete" {
			c.must("session/load", object{"sessionId": id, "cwd": w.cwd})
			c.must("session/prompt", message(id, "Again"))
		}
	})
}
