package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

const listKey = "sk-list-0123456789"

// listingUser has a provider that lists a model newer than Brood, to the right key only.
func listingUser(t *testing.T, key string) (*user, *httptest.Server) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("X-Api-Key"); given != listKey {
			http.Error(w, fmt.Sprintf(`{"error": {"message": "%s is not a key"}}`, given), http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"data": [{"id": "claude-sonnet-9", "max_input_tokens": 2000000}, {"id": "claude-haiku-4-5"}, {"id": "odd\u001b[2J"}]}`)
	}))
	t.Cleanup(server.Close)
	u := newUser(t, nil)
	u.env = append(u.env, "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+strings.Replace(server.URL, "//", "//me:hunter2@", 1))
	return u, server
}

func lacks(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q is in:\n%s", secret, text)
		}
	}
}

func TestV4_ModelsListsWhatTheProviderOffersAndKeepsTheList(t *testing.T) {
	u, server := listingUser(t, listKey)
	u.write("../home/brood/settings.json", `{"models": {"quick": "haiku"}}`)
	out, _ := u.brood(0, "models")
	inOrder(t, strings.Join(strings.Fields(out), " "), "anthropic/claude-sonnet-9 default, sonnet 2000k ? ? ?", "anthropic/claude-haiku-4-5 haiku, quick 200k 1 0.1 5")
	lacks(t, out, "\x1b")

	server.Close()
	out, warnings := u.brood(0, "models", "--json")
	inOrder(t, warnings, "not up to date", "cannot reach")
	if got := gjson.Get(out, "[default,models.0.price,models.1.price.output]").Raw; got != `["anthropic/claude-sonnet-9",5]` {
		t.Errorf("got %s of %s", got, out)
	}
}

func TestModelsAndDoctorSayHowToConnectAProvider(t *testing.T) {
	u := newUser(t, nil)
	_, errs := u.brood(exitFailed, "models")
	inOrder(t, errs, "ANTHROPIC_API_KEY")
	out, _ := u.brood(exitFailed, "doctor")
	inOrder(t, out, "error   None is connected", "off     anthropic: set", "ANTHROPIC_API_KEY", "settings.json")
}

func TestDoctorTriesTheKeyAndPrintsNoSecret(t *testing.T) {
	u, server := listingUser(t, listKey)
	u.write("../home/brood/settings.json", `{"agents": {"Explore": {"model": "haiku"}, "Plan": {"model": "gpt-1"}}}`)
	u.write(".mcp.json", `{"mcpServers": {"db": {"command": "no-such-server"}}}`)
	out, _ := u.brood(0, "doctor")
	inOrder(t, out, "anthropic answers at "+server.URL+", with the key in ANTHROPIC_API_KEY",
		"The default is anthropic/claude-sonnet-9. Its price is not known", "runs on anthropic/claude-haiku-4-5", `offers "gpt-1"`, "not trusted")
	lacks(t, out, listKey, "hunter2")

	const wrong = "sk-wrong-0123456789"
	u, _ = listingUser(t, wrong)
	out, _ = u.brood(exitFailed, "doctor", "--json")
	inOrder(t, gjson.Get(out, `#(status=="error").text`).Str, "HTTP 401", "Check the key in ANTHROPIC_API_KEY")
	lacks(t, out, wrong, "hunter2")
}

func TestDoctorNamesWhatIsBroken(t *testing.T) {
	u, _ := listingUser(t, listKey)
	u.env = append(u.env, "PATH=")
	u.write(".claude/settings.json", "{\n\"permissions\": [}")
	u.write("../home/brood/brood.db", strings.Repeat("not a database. ", 100))
	u.write("../home/brood/settings.json", `{"providers": {"local": {"url": "x"}}}`)
	u.write("../home/.claude.json", `{"mcpServers": {"db": {"command": "no-such-server"}}}`)
	out, _ := u.brood(exitFailed, "doctor")
	inOrder(t, out, `error   the setting providers["local"]`, "baseUrl", "error   the store", "move it aside", "settings.json:2", "Nothing runs", "git", "no-such-server is not on the PATH")
}

func TestC6_CacheShowsWhatFailedResponsesCost(t *testing.T) {
	u := newUser(t, func(*scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "Half a reply.", Fault: &scripted.Fault{Cut: true}}
	})
	u.write("../home/brood/settings.json", `{"providers": {"anthropic": {"maxRetries": 0}}}`)
	u.brood(exitFailed, "run", "One")
	out, _ := u.brood(0, "cache")
	inOrder(t, out, "requests: 0", "on responses that failed or were stopped", "3 out · $0.0", "In all")
}

func TestC6_CacheNamesTheRequestThatMissedWhyAndAtWhatCost(t *testing.T) {
	u := newUser(t, func(*scripted.Request) scripted.Reply { return scripted.Say("Yes.") })
	u.brood(0, "run", "One")
	u.brood(0, "run", "-c", "Two")
	out, _ := u.brood(0, "cache")
	inOrder(t, out, "main: One", "requests: 2", "% from cache", "Misses: 0")
	lacks(t, out, "request 2")

	u.brood(0, "run", "-c", "--model", "opus", "Three")
	u.brood(0, "run", "-c", "/compact")
	lost := u.model.Requests()[1].Usage.Input()
	out, _ = u.brood(0, "cache")
	inOrder(t, out, "request 3", "missed: the model changed from anthropic/claude-sonnet-5-6 to anthropic/claude-opus-5-6",
		fmt.Sprintf("%d tokens were sent again, which added $%.4f", lost, float64(lost)*(5-0.2)/1e6), "Misses: 1")
	out, _ = u.brood(0, "cache", "--all")
	inOrder(t, out, "request 1", "request 2", "request 3", "missed", "request 4", "compaction")

	out, _ = u.brood(0, "cache", "--json")
	var read int64
	for _, n := range gjson.Get(out, "sessions.0.requests.#.usage.cacheRead").Array() {
		read += n.Int()
	}
	if read == 0 || read != gjson.Get(out, "usage.cacheRead").Int() {
		t.Errorf("the requests should add up to the total: %s", out)
	}
}
