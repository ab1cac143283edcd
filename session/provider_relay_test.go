package session_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

// A relay is a stage on which every reply has signed reasoning, and every request
// must carry on from its session's last: the same bytes, all read from the cache.
type relay struct {
	*stage
	provider string
	last     map[string]*step
}

// connect adds providers to the world, and instructions long enough for any of them to cache.
func (w *world) connect(providers ...string) {
	for _, name := range providers {
		w.env = append(w.env, w.model.EnvFor(name)...)
	}
	w.write("CLAUDE.md", "House rules: "+bulk(4200))
	w.write("dot.png", string(dotPNG(w.t)))
}

func newRelay(t testing.TB, providers ...string) *relay {
	r := &relay{stage: newStage(t), last: map[string]*step{}}
	r.connect(providers...)
	r.settings.Model = scripted.Model(providers[0])
	return r
}

func onEveryProvider(t *testing.T, test func(*testing.T, *relay)) {
	for _, name := range scripted.Providers() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelay(t, name)
			r.provider = name
			test(t, r)
			for _, request := range r.model.Requests() {
				wantEqual(t, "the provider", request.Provider, name)
			}
		})
	}
}

// start opens the conversation, and returns the root's first step.
func (r *relay) start() *step {
	r.last["main"] = r.open()
	return r.last["main"]
}

// then is next, for a request that must carry on from the session's last, if it has made one.
func (r *relay) then(name string, news ...string) *step {
	r.t.Helper()
	p := r.next(name, news...)
	if last := r.last[name]; last != nil {
		wantCarriesOn(r.t, p.Request, last.Request)
	}
	r.last[name] = p
	return p
}

// forked is then for a fork's first request, which carries on from one of its parent's.
func (r *relay) forked(name string, parent *step) *step {
	r.t.Helper()
	r.last[name] = parent
	return r.then(name)
}

// afresh is next for a request that may begin a new prefix.
func (r *relay) afresh(name string, news ...string) *step {
	r.t.Helper()
	delete(r.last, name)
	return r.then(name, news...)
}

// think answers with reasoning, text and calls, in many small deltas.
func (p *step) think(text string, calls ...scripted.Call) {
	p.answer <- scripted.Reply{Reasoning: thought(text), Text: text, Calls: calls, Chunk: 16}
}

func thought(text string) string { return fmt.Sprintf("I shall say “%s” <&>\n\u2028", text) }

func wantCarriesOn(t testing.TB, r, earlier *scripted.Request) {
	t.Helper()
	if err := carriesOn(r, earlier); err != nil {
		t.Fatal(err)
	}
}

// carriesOn checks that a request begins with all of an earlier one, and reads that from the cache.
func carriesOn(r, earlier *scripted.Request) error {
	which := fmt.Sprintf("step %d on %s %s", r.Step(), r.Provider, r.Model)
	if !r.Extends(earlier) {
		now, before, at := fmt.Sprint(r.Tools, r.System, r.Messages), fmt.Sprint(earlier.Tools, earlier.System, earlier.Messages), 0
		for at < min(len(now), len(before)) && now[at] == before[at] {
			at++
		}
		return fmt.Errorf("%s does not extend the request before: it has %.300q for %.300q", which, now[at:], before[at:])
	}
	if r.Usage.CacheRead < earlier.Usage.Input() {
		return fmt.Errorf("%s read %d tokens from the cache, after a request of %d", which, r.Usage.CacheRead, earlier.Usage.Input())
	}
	return nil
}

func dotPNG(t testing.TB) []byte {
	var data bytes.Buffer
	must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))))
	return data.Bytes()
}

// show is the person's message with an image.
func (w *world) show(to, text string) error {
	_, err := w.Send(to, []transcript.Block{{Type: transcript.Text, Text: text}, {Type: transcript.Image, Data: dotPNG(w.t)}})
	return err
}

func readDot() scripted.Call { return scripted.Tool("Read", input{"file_path": "dot.png"}) }

func looks(n int) (calls []scripted.Call) {
	for range n {
		calls = append(calls, look())
	}
	return calls
}

// imagesIn counts a request's images, wherever its format has put them.
func imagesIn(r *scripted.Request) (n int) {
	for _, m := range r.Messages {
		n += m.Images
		for _, result := range m.Results {
			n += result.Images
		}
	}
	return n
}

// reasoningIn counts the signed blocks that a request sends back.
func reasoningIn(r *scripted.Request) (n int) {
	for _, m := range r.Messages {
		n += len(m.Reasoning)
	}
	return n
}
