package rpc

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session/provider/scripted"
)

func TestI1_EveryMethodOfTheTableIsServedAndNoOther(t *testing.T) {
	served := append(slices.Collect(maps.Keys(new(server).methods())), "$/cancel_request", "$/cancelRequest")
	var documented []string
	for _, m := range protocol.ToAgent() {
		documented = append(documented, m.Name)
	}
	equal(t, "methods", slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(documented)))
}

func TestInitializeTouchesNoDisk(t *testing.T) {
	w := newWorld(t, nil)
	connect(t, w, pagedClient).quit()
	if _, err := os.Stat(w.home); !os.IsNotExist(err) {
		t.Errorf("the data folder: %v", err)
	}
}

func TestI5_BadMessagesGetTheirErrorAndTheConnectionLivesOn(t *testing.T) {
	huge := `{"id":7,"method":"session/prompt","params":{"x":"` + strings.Repeat("x", MaxMessage) + `"}}`
	for _, bad := range []struct{ message, id, code string }{
		{`{"id":1,`, "", "-32700"},
		{`[{"id":7,"method":"session/list"}]`, "", "-32600"},
		{`"text"`, "", "-32600"},
		{`{"id":7}`, "7", "-32600"},
		{`{"id":7,"method":3}`, "7", "-32600"},
		{`{"id":1.5,"method":"session/list"}`, "", "-32600"},
		{strings.Repeat("[", 20000), "", "-32700"},
		{huge, "7", "-32600"},
		{`{"id":"a","method":"nothing"}`, "a", "-32601"},
		{`{"id":-7,"method":"nothing"}`, "-7", "-32601"},
		{`{"id":-7,"method":"initialize"}`, "-7", "-32602"},
		{`{"id":7,"method":"session/new","params":{"cwd":3}}`, "7", "-32602"},
		{`{"id":7,"method":"session/new","params":{"cwd":"relative"}}`, "7", "-32602"},
		{`{"id":7,"method":"session/prompt","params":{}}`, "7", "-32602"},
		{`{"id":7,"method":"session/prompt","params":{"sessionId":"none","prompt":[]}}`, "7", "-32002"},
	} {
		t.Run(fmt.Sprintf("%.40s", bad.message), func(t *testing.T) {
			c := connect(t, newWorld(t, nil), plainClient)
			_, _ = io.WriteString(c.in, bad.message+"\n")
			equal(t, "id", c.await("error.code", bad.code).Get("id").String(), bad.id)
			c.must("initialize", object{"protocolVersion": 1})
		})
	}
}

func TestI5_APanicFailsOneRequest(t *testing.T) {
	s := &server{Options: Options{Log: slog.New(slog.DiscardHandler)}}
	r := &request{Context: t.Context(), Request: &jsonrpc2.Request{Method: "initialize"}, release: func() {}}
	_, err := s.run(r, handle(func(context.Context, object) (any, error) { panic("boom") }), nil)
	equal(t, "code", wireError(err).Code, -32603)
	contains(t, "message", wireError(err).Message, "boom")
}

// hanging never answers, and says when it is asked and when the request is dropped.
func hanging(asked, dropped chan<- struct{}) func(*scripted.Request) scripted.Reply {
	return func(r *scripted.Request) scripted.Reply {
		asked <- struct{}{}
		<-r.Context.Done()
		dropped <- struct{}{}
		return scripted.Say("Too late.")
	}
}

func TestI5_APromptCanBeCancelledInEachWay(t *testing.T) {
	for method, want := range map[string][]string{
		"$/cancel_request": {"error.code", "-32800"}, "$/cancelRequest": {"error.code", "-32800"}, "session/cancel": {"result.stopReason", "cancelled"},
	} {
		t.Run(method, func(t *testing.T) {
			asked, dropped := make(chan struct{}, 9), make(chan struct{}, 9)
			c := connect(t, newWorld(t, hanging(asked, dropped)), plainClient)
			id := c.newSession()
			prompt := c.begin("session/prompt", message(id, "Think"))
			<-asked
			c.send(object{"method": method, "params": object{"requestId": prompt, "id": prompt, "sessionId": id}})
			equal(t, "answer", c.response(prompt).Get(want[0]).String(), want[1])
			<-dropped
		})
	}
}

func TestRequestsThatAreSentTogetherBeginInOrder(t *testing.T) {
	c := connect(t, newWorld(t, toucher), plainClient)
	id := c.newSession()
	c.begin("session/set_mode", object{"sessionId": id, "modeId": "bypassPermissions"})
	c.must("session/prompt", message(id, "Touch"))
	equal(t, "asks", c.all("id", "method", "session/request_permission"), nil)
	equal(t, "mode", c.all("update.currentModeId", "kind", "current_mode_update"), []string{"bypassPermissions"})
}

func TestI6_RequestsPastTheLimitAreToldToTryAgain(t *testing.T) {
	c := connect(t, newWorld(t, nil), plainClient)
	c.stall.Lock()
	for range maxRequests + 2 { // The client reads one answer before it stalls.
		c.begin("initialize", object{"protocolVersion": 1})
	}
	c.send(object{"method": "nothing"}) // Once this is read, so are they.
	c.send(object{"method": "nothing"})
	c.stall.Unlock()
	c.await("error.code", fmt.Sprint(protocol.CodeBusy))
	c.response(c.lastID)
}

func TestI6_AStalledClientHoldsUpNoAgentAndCatchesUp(t *testing.T) {
	const steps = 40
	finished := make(chan struct{})
	var want strings.Builder
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		reply := scripted.Say(fmt.Sprintf("Step %d. ", r.Step()))
		want.WriteString(reply.Text)
		if r.Step() < steps {
			reply.Calls = []scripted.Call{scripted.Tool("Read", object{"file_path": "a.txt"})}
		} else {
			close(finished)
		}
		return reply
	})
	w.write(t, "a.txt", "a\n")
	c := connect(t, w, subagentClient)
	id := c.newSession()
	c.stall.Lock()
	prompt := c.begin("session/prompt", message(id, "Read"))
	<-finished
	c.stall.Unlock()
	c.response(prompt)
	equal(t, "text", c.text(id), want.String())
	equal(t, "finished calls", len(c.all("update.toolCallId", "update.status", "completed")), steps)
}

func TestI7_WhatWasAskedBeforeStdinClosedIsAnswered(t *testing.T) {
	var out strings.Builder
	Serve(t.Context(), strings.NewReader("{\n"+`{"id":1,"method":"initialize","params":{"protocolVersion":1}}`), &out, Options{})
	contains(t, "output", out.String(), `"protocolVersion":1`)
	contains(t, "output", out.String(), `-32700`)
}

func TestI8_ASecondSidecarReadsAndIsToldWhoOwns(t *testing.T) {
	w := newWorld(t, func(r *scripted.Request) scripted.Reply { return scripted.Say(fmt.Sprint("Reply ", r.Step())) })
	owner, reader := connect(t, w, subagentClient), connect(t, w, subagentClient)
	id := owner.newSession()
	owner.must("session/prompt", message(id, "One"))

	reader.must("session/load", object{"sessionId": id, "cwd": w.cwd})
	equal(t, "replay", reader.text(id), "Reply 0")
	refusal := reader.call("session/prompt", message(id, "Two"))
	equal(t, "code", refusal.Get("error.code").Int(), protocol.CodeOwned)
	equal(t, "owner", refusal.Get("error.data.owner").Int(), int64(os.Getpid()))

	owner.must("session/prompt", message(id, "Two"))
	reader.await("update.content.text", "Reply 1")
	owner.quit()
	reader.must("session/prompt", message(id, "Three"))
	equal(t, "text", reader.text(id), "Reply 0Reply 1Reply 2")
}

func TestAFailedTurnIsThePromptsError(t *testing.T) {
	c := connect(t, newWorld(t, nil), plainClient)
	contains(t, "error", c.call("session/prompt", message(c.newSession(), "Hello")).Get("error.message").String(), "ANTHROPIC_API_KEY")
}
