//nolint:bodyclose // The client closes the responses that these tests make for it.
package provider_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// simulate runs a case on a simulated clock, with Anthropic connected and every default as shipped.
func simulate(t *testing.T, name string, answer func(int, *http.Request) (*http.Response, error), test func(*testing.T, *network, *provider.Client)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			n := &network{answer: answer}
			test(t, n, n.connect(t, keys("ANTHROPIC", "DEEPSEEK"), provider.Settings{}))
		})
	})
}

// once fails the first request only.
func once(fail func(*http.Request) (*http.Response, error)) func(int, *http.Request) (*http.Response, error) {
	return func(n int, r *http.Request) (*http.Response, error) {
		if n == 0 {
			return fail(r)
		}
		return hello()
	}
}

func TestV2_TheBackoffDoublesUntilTheRetriesRunOut(t *testing.T) {
	for name, c := range map[string]struct {
		answer   func(int, *http.Request) (*http.Response, error)
		attempts int
		says     string
	}{
		"overload": {func(int, *http.Request) (*http.Response, error) { return respond(529, "Overloaded") }, 9, "Gave up after 9 attempts"},
		"unreachable": {func(int, *http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
		}, 5, "Check the network"},
	} {
		simulate(t, name, c.answer, func(t *testing.T, n *network, client *provider.Client) {
			_, err := client.Complete(t.Context(), request(""), nil)
			if wantIn(t, err, c.says); len(n.times) != c.attempts {
				t.Fatalf("it tried at %v", n.times)
			}
			for i := range c.attempts - 1 {
				if wait, most := n.times[i+1]-n.times[i], min(500*time.Millisecond<<i, 32*time.Second); wait > most || wait < most*3/4 {
					t.Errorf("wait %d was %v, want a little under %v", i, wait, most)
				}
			}
		})
	}
}

func TestV2_RetryAfterIsObeyedInEachOfItsForms(t *testing.T) {
	for name, c := range map[string]struct {
		body   string
		header []string
	}{
		"seconds":      {"", []string{"Retry-After", "90"}},
		"milliseconds": {"", []string{"Retry-After", "1", "Retry-After-Ms", "90000"}},
		"a date":       {"", []string{"Retry-After", "Sat, 01 Jan 2000 00:01:30 GMT"}}, // the simulated clock starts at midnight
		"the body":     {`{"error": {"details": [{"reason": "x"}, {"retryDelay": "90s"}]}}`, nil},
	} {
		limited := once(func(*http.Request) (*http.Response, error) {
			return respond(http.StatusTooManyRequests, c.body, c.header...)
		})
		simulate(t, name, limited, func(t *testing.T, n *network, client *provider.Client) {
			if _, err := client.Complete(t.Context(), request(""), nil); err != nil || n.times[1] < 90*time.Second || n.times[1] > 92*time.Second {
				t.Errorf("it tried at %v: %v", n.times, err)
			}
		})
	}
}

func TestV2_OneRateLimitHoldsBackAllOfItsProvidersSessionsAndNoOthers(t *testing.T) {
	limited := once(func(*http.Request) (*http.Response, error) {
		time.Sleep(time.Second)
		return respond(http.StatusTooManyRequests, "", "Retry-After", "30")
	})
	simulate(t, "siblings at the gate and a latecomer", limited, func(t *testing.T, n *network, client *provider.Client) {
		var all sync.WaitGroup
		ask := func(req *provider.Request) {
			all.Go(func() {
				if _, err := client.Complete(t.Context(), req, nil); err != nil {
					t.Error(err)
				}
			})
		}
		for range 10 {
			ask(request(strings.Repeat("A large prefix. ", 2000)))
		}
		time.Sleep(5 * time.Second)
		ask(request("Another agent."))
		all.Wait()
		if len(n.times) != 12 || slices.Min(n.times[1:]) < 31*time.Second {
			t.Errorf("the requests came at %v", n.times)
		}
	})
	simulate(t, "another provider", limited, func(t *testing.T, n *network, client *provider.Client) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if _, err := client.Complete(ctx, request(""), nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(n.start) != 5*time.Second {
			t.Errorf("a stop during the wait gave %v after %v", err, time.Since(n.start))
		}
		other := request("")
		other.Model = "deepseek/deepseek-v4-pro"
		_, _ = client.Complete(t.Context(), other, nil) // only when it is sent matters
		if n.times[1] != 5*time.Second {
			t.Errorf("the requests came at %v", n.times)
		}
	})
}

// dripping sends a stream one line at a time, and goes silent after this many.
func dripping(pace time.Duration, lines int) func(*http.Request) (*http.Response, error) {
	return func(r *http.Request) (*http.Response, error) {
		body, w := io.Pipe()
		context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
		go func() {
			for _, line := range strings.SplitAfter(events(""), "\n\n")[:lines] {
				time.Sleep(pace)
				_, _ = io.WriteString(w, line)
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	}
}

func TestV2_OnlySilenceTimesOut(t *testing.T) {
	for name, c := range map[string]struct {
		first func(*http.Request) (*http.Response, error)
		// retried is the minute in which the second request comes, if any.
		retried []time.Duration
	}{
		"no header": {func(r *http.Request) (*http.Response, error) { <-r.Context().Done(); return nil, r.Context().Err() }, []time.Duration{5}},
		"half-way":  {dripping(time.Minute, 3), []time.Duration{8}},
		"only slow": {dripping(4*time.Minute, 6), nil},
	} {
		simulate(t, name, once(c.first), func(t *testing.T, n *network, client *provider.Client) {
			reply, err := client.Complete(t.Context(), request(""), nil)
			if err != nil || reply.Text() != "Hi" || !slices.EqualFunc(n.times[1:], c.retried, func(at, minute time.Duration) bool { return at/time.Minute == minute }) {
				t.Errorf("it tried at %v: %v", n.times, err)
			}
		})
	}
}

// A screen is what a Sink would show.
type screen struct{ text string }

func (s *screen) Delta(_ transcript.BlockType, text string) { s.text += text }
func (s *screen) Calling(string)                            {}
func (s *screen) Wasted(transcript.Usage)                   {}
func (s *screen) Retry(int, time.Duration, error)           { s.text = "" }

func TestV2_AStreamThatEndsAtAnyByteBeforeItsFinalEventDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		whole := events("")
		for end := range len(strings.TrimSpace(whole)) {
			n := &network{answer: once(func(*http.Request) (*http.Response, error) { return respond(http.StatusOK, whole[:end]) })}
			var shown screen
			reply, err := n.connect(t, keys("ANTHROPIC"), provider.Settings{}).Complete(t.Context(), request(""), &shown)
			if err != nil || len(n.times) != 2 || reply.Text() != "Hi" || shown.text != "Hi" {
				t.Fatalf("cut at %d: %d requests, %q shown, %v", end, len(n.times), shown.text, err)
			}
		}
	})
}

func TestV2_WhatWouldFailAgainIsTriedOnce(t *testing.T) {
	for says, c := range map[string]struct {
		status int
		body   string
		header []string
	}{
		"(HTTP 500)":       {500, "", []string{"X-Should-Retry", "false"}},
		"base URL":         {307, "", []string{"Location", "https://elsewhere.test/"}},
		"a web page":       {200, "<html>", []string{"Content-Type", "text/html"}},
		"no [redacted] [m": {401, "no\n" + key + "\x1b[m", nil},
		"Add credit":       {429, `{"error": {"code": "insufficient_quota"}}`, nil},
	} {
		refused := once(func(*http.Request) (*http.Response, error) { return respond(c.status, c.body, c.header...) })
		simulate(t, says, refused, func(t *testing.T, n *network, client *provider.Client) {
			_, err := client.Complete(t.Context(), request(""), nil)
			if wantIn(t, err, says); len(n.urls) != 1 {
				t.Errorf("it asked %v", n.urls)
			}
		})
	}
}

func TestV2_V3_EachProvidersErrorsAreToldApart(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   provider.ErrorKind
	}{
		{0, `{"type": "error", "error": {"type": "overloaded_error"}}`, provider.Transient},
		{0, `{"error": {"type": "rate_limit_error"}}`, provider.RateLimited},
		{0, `{"error": {"code": 502, "message": "upstream"}}`, provider.Transient},
		{0, `{"error": {"code": "context_length_exceeded"}}`, provider.Overflow},
		{0, `{"error": {"type": "invalid_request_error"}}`, provider.Rejected},
		{429, `{"error": {"type": "usage_limit_reached", "resets_at": 1800000000}}`, provider.SpendLimit},
		{429, `[{"error": {"status": "RESOURCE_EXHAUSTED", "message": "Quota for input token count"}}]`, provider.RateLimited},
		{402, `{"error": "Insufficient Balance"}`, provider.SpendLimit},
		{400, `{"error": {"status": "INVALID_ARGUMENT", "message": "API key not valid."}}`, provider.Unauthorized},
		{400, `{"error": {"message": "The input token count (9) exceeds the maximum"}}`, provider.Overflow},
		{400, `{"message": "Input is too long for requested model."}`, provider.Overflow},
		{400, `{"error": {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}}`, provider.Overflow},
		{500, `{"error": {"message": "the request exceeds the available context size"}}`, provider.Overflow},
		{400, `{"error": {"type": "invalid_request_error", "message": "Too much media: 0 document pages + 107 images > 100"}}`, provider.Overflow},
		{400, `{"error": {"message": "Too many images in request. Max is 10."}}`, provider.Overflow},
		{413, `{}`, provider.Overflow},
		{400, `{"error": {"code": "invalid_encrypted_content"}}`, provider.StaleReasoning},
		{408, `{}`, provider.Transient},
	} {
		if got := provider.ParseError(c.status, gjson.Parse(c.body)); got.Kind != c.want || errors.Is(got, provider.ErrOverflow) != (c.want == provider.Overflow) {
			t.Errorf("%d %s is of kind %d, want %d", c.status, c.body, got.Kind, c.want)
		}
	}
}
