//nolint:bodyclose // The client closes the responses that these tests make for it.
package provider_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

func counting(usage string) func(int, *http.Request) (*http.Response, error) {
	return func(int, *http.Request) (*http.Response, error) { return respond(http.StatusOK, events(usage)) }
}

func TestC6_ARequestIsPricedAtTheRatesThatApplyToIt(t *testing.T) {
	const usage = `"input_tokens":1000,"cache_read_input_tokens":100000,"cache_creation_input_tokens":10000,"output_tokens":100`
	for name, c := range map[string]struct {
		model, providers, usage string
		// want is in millionths of a dollar, and negative for unknown.
		want float64
	}{
		"five minutes":   {"claude-sonnet-5-6", ``, usage, 2000 + 10000 + 25000 + 1000},
		"an hour":        {"claude-sonnet-5-6", `{"anthropic": {"cacheTtl": "1h"}}`, usage, 2000 + 10000 + 40000 + 1000},
		"a long request": {"claude-haiku-5-5", ``, usage, 500 + 5000 + 6250 + 250},
		"no price":       {"claude-opus-9", ``, usage, -1},
		"no count":       {"claude-sonnet-5-6", ``, ``, -1},
	} {
		client := (&network{answer: counting(c.usage)}).connect(t, keys("ANTHROPIC"), provider.Settings{Providers: []byte(c.providers)})
		req := request("")
		req.Model = "anthropic/" + c.model
		reply, err := client.Complete(t.Context(), req, nil)
		if err != nil {
			t.Fatal(err)
		}
		if u := reply.Response.Usage; u.Unpriced != (c.want < 0) || math.Abs(u.Cost*1e6-max(c.want, 0)) > 1e-6 {
			t.Errorf("%s: got %+v, want %v millionths", name, u, c.want)
		}
	}
}

func TestC6_AMissWithNothingChangedIsPutDownToTimeOrToTheProvider(t *testing.T) {
	for cause, idle := range map[cache.Cause]time.Duration{cache.Expired: 6 * time.Minute, cache.Dropped: time.Minute} {
		simulate(t, string(cause), counting(`"cache_creation_input_tokens":10000`), func(t *testing.T, _ *network, client *provider.Client) {
			req := request("")
			first, _ := client.Complete(t.Context(), req, nil)
			time.Sleep(idle)
			req.History = append(req.History, first, transcript.New(transcript.Person, "Again"))
			second, _ := client.Complete(t.Context(), req, nil)
			if m := second.Response.Miss; first.Response.Miss != nil || m == nil || m.Cause != cause || m.Tokens != 10000 || math.Abs(*m.Cost-0.024) > 1e-9 {
				t.Errorf("the miss is %+v", m)
			}
		})
	}
}

func TestC1_AnyTextIsSentAsTheSameBytesAfterItHasBeenStored(t *testing.T) {
	pieces := []string{"a", " ", `"`, `\`, "\n", "\x00", "\x7f", "<&>", "\u2028", "é", "😀", "\xff", "\xed\xa0\x80", "\xf0\x9f", "%s"}
	escapes := []string{"a", "<&>", `\u003c`, `\/`, `\"`, `\\`, `\ud83d\ude00`, `\ud83d`, "\u2028", "é"}
	encode := func(b transcript.Block) string { return string(provider.Appendf(nil, `[%s,%s]`, b.Text, b.Input)) }
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(from []string) string {
			var text strings.Builder
			for range random.IntN(8) {
				text.WriteString(from[random.IntN(len(from))])
			}
			return text.String()
		}
		block := transcript.Block{Text: draw(pieces), Input: []byte(`{ "z` + draw(escapes) + `": [1.50, "` + draw(escapes) + `"], "a": {}}`)}
		var stored transcript.Block
		data, _ := json.Marshal(block)
		var sent []any
		if json.Unmarshal(data, &stored) != nil || json.Unmarshal([]byte(encode(block)), &sent) != nil || sent[0] != stored.Text || encode(block) != encode(stored) {
			t.Fatalf("seed %d: %s became %s", seed, encode(block), encode(stored))
		}
	}
}
