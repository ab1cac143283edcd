package rpc

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

func TestLimitsOfAPageOfHistory(t *testing.T) {
	c := connect(t, newWorld(t, func(r *scripted.Request) (reply scripted.Reply) {
		reply.Text = "Done."
		for range 500 * (1 - min(r.Step(), 1)) {
			reply.Calls = append(reply.Calls, scripted.Tool("Unknown", object{}))
		}
		return reply
	}), pagedClient)
	page := func(id string, limit int) int {
		return int(c.must("_brood/transcript", object{"sessionId": id, "from": 0, "limit": limit}).Get("entries.#").Int())
	}
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	equal(t, "entries by default, and at most", []int{page(id, 0), page(id, 501)}, []int{50, 500})
}

func TestLimitOfAPagesBytes(t *testing.T) {
	c := connect(t, newWorld(t, func(*scripted.Request) scripted.Reply { return scripted.Say(strings.Repeat("x", 4<<20+1)) }), pagedClient)
	id := c.newSession()
	c.must("session/prompt", message(id, "Go"))
	first := c.must("_brood/transcript", object{"sessionId": id, "from": 0})
	equal(t, "entries before the large one", first.Get("entries.#").Int(), first.Get("total").Int()-1)
	equal(t, "the last page", c.must("_brood/transcript", object{"sessionId": id}).Get("entries.#.kind").Raw, `["reply"]`)
}

func TestLimitOfFollowedFolders(t *testing.T) {
	w := newWorld(t, nil)
	c := connect(t, w, pagedClient)
	folder := func(n int) string { return filepath.Join(w.cwd, fmt.Sprint(n)) }
	for n := 1; n <= 33; n++ {
		w.write(t, fmt.Sprint(n, "/.claude/agents/.keep"), "")
		c.must("_brood/agents/list", object{"cwd": folder(n)})
	}
	for _, n := range []int{33, 32} {
		w.write(t, fmt.Sprint(n, "/.claude/agents/scout.md"), "---\nname: scout\ndescription: Looks\n---\nLook.\n")
	}
	c.await("method", "_brood/agents/changed", "params.cwd", folder(32))
	contains(t, "the list", c.must("_brood/agents/list", object{"cwd": folder(33)}).Raw, "scout")
	equal(t, "news of the last", c.all("method", "params.cwd", folder(33)), nil)
}

func TestLimitOfAPageOfConversations(t *testing.T) {
	c := connect(t, newWorld(t, nil), plainClient)
	for n := range 101 {
		id := c.newSession()
		c.must("session/set_title", object{"sessionId": id, "title": fmt.Sprint(n)})
		c.must("session/close", object{"sessionId": id})
	}
	first := c.must("session/list", object{})
	equal(t, "the first page", first.Get("sessions.#").Int(), 100)
	equal(t, "the rest", c.must("session/list", object{"cursor": first.Get("nextCursor").Str}).Get("[sessions.#,nextCursor]").Raw, "[1]")
}
