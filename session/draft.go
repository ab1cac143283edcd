package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// A draft is the reply being streamed. Builders hand readers their text without a copy.
type draft struct {
	attempt         uint64
	reasoning, text strings.Builder
}

// partial is the public text that a stop cut short. The person has seen it, so it is kept.
func (d *draft) partial() *transcript.Entry {
	e := transcript.New(transcript.Reply, strings.TrimSpace(d.text.String()+" [stopped]"))
	e.Response = &transcript.Response{Stop: transcript.EndTurn}
	return e
}

// progress changes what readers see of a run, without storing anything.
func (r *run) progress(f func()) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	if r.s.run == r {
		f()
		r.c.publish(r.s)
	}
}

// A sink shows a response as it streams.
type sink struct {
	*run
	// hidden responses, such as summaries, make no draft.
	hidden bool
	began  bool
	// pause holds a retry back at the spend limit (L6). A refusal cancels the run.
	pause func()
}

func (r *run) sink(ctx context.Context, hidden bool) *sink {
	return &sink{run: r, hidden: hidden, pause: func() { _ = r.checkSpend(ctx) }}
}

func (k *sink) begin() {
	if !k.began && k.steps == 0 {
		k.c.work.Go(k.announce)
	}
	k.began = true
}

func (k *sink) Delta(t transcript.BlockType, text string) {
	k.begin()
	if k.hidden {
		return
	}
	k.progress(func() {
		if k.draft == nil {
			k.draft = &draft{attempt: k.c.revision}
			k.s.activity = ""
		}
		if t == transcript.Reasoning {
			k.draft.reasoning.WriteString(text)
		} else {
			k.draft.text.WriteString(text)
			k.s.activity = ""
		}
	})
}

func (k *sink) Calling(name string) {
	k.begin()
	k.progress(func() { k.s.activity = prompt.Line(name, maxTitle) })
}

func (k *sink) Wasted(usage transcript.Usage) {
	err := k.edit(func(ch *change) error {
		ch.charge(k.s, usage)
		return nil
	})
	if errors.Is(err, errClosed) {
		k.c.mu.Lock()
		defer k.c.mu.Unlock()
		k.s.cutOff = usage
	}
}

func (k *sink) Retry(attempt int, wait time.Duration, cause error) {
	k.progress(func() {
		k.draft = nil
		wait, why := wait.Round(100*time.Millisecond), prompt.Line(cause.Error(), maxTitle)
		k.s.activity = fmt.Sprintf("Retrying in %s (attempt %d): %s", wait, attempt, why)
		if attempt == 0 {
			k.s.activity = fmt.Sprintf("Waiting %s for a rate limit: %s", wait, why)
		}
	})
	k.pause()
}

// progressLine is the last line of public text (B7).
func progressLine(text string) string {
	text = strings.TrimSpace(cut.Tail(text, 4*maxTitle))
	return prompt.Line(text[strings.LastIndexByte(text, '\n')+1:], maxTitle)
}
