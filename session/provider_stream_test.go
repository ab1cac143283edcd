package session_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestV2_AFailedResponseLeavesNothingBehindOnAnyProvider(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		main := r.start()
		first := main.Request
		for _, fault := range []scripted.Fault{{Cut: true}, {InStream: true}, {Status: http.StatusTooManyRequests}} {
			main.answer <- scripted.Reply{Reasoning: "Half a thought.", Text: "Half a reply.", Calls: []scripted.Call{bash("touch ran")}, Fault: &fault}
			main = r.then("main")
			wantEqual(t, "whether the retry is the same request", first.Extends(main.Request), true)
		}
		main.think("The whole reply.")
		r.quiet()
		wantEqual(t, "the replies", strings.Join(r.texts(0, transcript.Reply), "|"), "The whole reply.")
		wantEqual(t, "the calls that ran", len(r.texts(0, transcript.Result)), 0)
	})
}

func TestC6_UsageIsWhatEachProviderCounted(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		first := r.start()
		first.think("Looking.", look())
		second := r.then("main")
		second.think("Done.")
		got := r.quiet().Sessions[0].Usage
		a, b := first.Usage, second.Usage
		wantEqual(t, "the input", scripted.Usage{Uncached: got.Uncached, CacheRead: got.CacheRead, CacheWrite: got.CacheWrite},
			scripted.Usage{Uncached: a.Uncached + b.Uncached, CacheRead: a.CacheRead + b.CacheRead, CacheWrite: a.CacheWrite + b.CacheWrite})
		// Reasoning is output, though Gemini counts it apart. The model rounds each block up.
		output := 0
		for _, text := range []string{thought("Looking."), "Looking.", look().Input, thought("Done."), "Done."} {
			output += len(text)/4 + 1
		}
		wantEqual(t, "the output", got.Output, output)
	})
}

func TestC6_ResponsesThatAreCutOrStoppedAreChargedOnEveryProvider(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		first := r.start()
		first.think("Looking.", look())
		cut := r.then("main")
		before := r.view(0).Usage
		cut.answer <- scripted.Reply{Text: bulk(1000), Fault: &scripted.Fault{Cut: true}}
		r.then("main").answer <- scripted.Reply{Text: bulk(1000), Fault: &scripted.Fault{Stall: true}}
		r.until("the text is shown", func(s session.Snapshot) bool {
			return s.Sessions[0].Draft != nil && len(s.Sessions[0].Draft.Text) >= 4000
		})
		must(t, r.Stop(r.id(0)))
		// Some providers count only in their last event, so these are estimates.
		got, sent := r.quiet().Sessions[0].Usage.Minus(before), 2*cut.Usage.Input()
		if got.Input() < sent*9/10 || got.Input() > sent*11/10 || got.CacheRead < sent*8/10 || got.Output < 1800 || got.Output > 2200 || got.Unpriced == (got.Cost > 0) {
			t.Errorf("two responses to %d tokens in all, of 1,000 tokens each, were charged as %+v", sent, got)
		}
	})
}

func TestL6_AResponseThatFailsCountsTowardsTheSpendLimitAndItsRetryWaits(t *testing.T) {
	s := newStage(t).limit(`"spendUSD": 0.5`)
	s.client.Headless = true
	s.open().answer <- scripted.Reply{Text: bulk(60_000), Fault: &scripted.Fault{InStream: true}}
	wantIn(t, s.quiet().Halted, "spend limit")
	wantEqual(t, "requests", len(s.model.Requests()), 1)
}

func TestC6_AResponseThatClosingCutsOffIsCharged(t *testing.T) {
	s := newStage(t)
	main := s.open()
	main.answer <- scripted.Reply{Text: "Half a reply.", Fault: &scripted.Fault{Stall: true}}
	s.until("the text is shown", func(s session.Snapshot) bool { return s.Sessions[0].Draft != nil })
	s.restart()
	wantEqual(t, "the input", s.view(0).Usage.Input(), main.Usage.Input())
}
