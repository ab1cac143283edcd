package session_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider/scripted"
)

var rambles = flag.Int("rambles", 18, "how many random conversations TestC4_NoRandom… plays")

// rambleModels adds, to each provider's current model, those that are sent other requests.
func rambleModels() []string {
	all := []string{
		"anthropic/claude-haiku-4-5", "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "vertex/claude-opus-4-6", "anthropic/claude-opus-5-6",
		"openai/gpt-5.5", "codex/gpt-5.5", "gemini/gemini-2.5-pro", "gemini/gemini-4-argon", "openrouter/google/gemini-3.8-flash",
	}
	for _, name := range mixable {
		all = append(all, scripted.Model(name))
	}
	return all
}

// The model itself refuses a request that passes a marker limit, leaves a call unanswered, or
// alters or omits signed reasoning, and a refusal fails the test. The script checks the look-back.
// A seed fixes the choices, and not the order in which the engine's goroutines meet them.
func TestC4_NoRandomConversationIsRefusedOrLosesItsCache(t *testing.T) {
	models := rambleModels()
	for seed := range *rambles {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := &ramble{dice: rand.New(rand.NewPCG(uint64(seed), 1)), steps: 25, asked: map[string]*scripted.Request{}}
			r.world = newWorld(t, r.play)
			r.connect(mixable...)
			r.settings = session.Settings{Mode: "bypassPermissions", Model: models[seed%len(models)]}
			r.begin().prompt("Begin.")
			for range 12 {
				r.act(models)
			}
			// Whatever the acts left behind, each session must be able to go on from it.
			for _, v := range r.quiet().Sessions {
				r.send(v.ID, "Once more.")
			}
			r.quiet()
			r.mu.Lock()
			defer r.mu.Unlock()
			must(t, r.problems)
			if r.checked == 0 {
				t.Error("no request carried on from another")
			}
		})
	}
}

// A ramble is a conversation in which the models and the person act at random.
type ramble struct {
	*world
	mu   sync.Mutex
	dice *rand.Rand
	// steps is how many more replies may be anything but plain text.
	steps int
	// asked holds the request that each reply answered, by the tag that the reply carries.
	asked    map[string]*scripted.Request
	checked  int
	problems error
}

var replyTag = regexp.MustCompile(`reply-\d+-`)

// check finds the request that the history's last reply answered, which this one must carry on from.
func (r *ramble) check(request *scripted.Request) {
	if request.Step() == 0 {
		return
	}
	earlier := r.asked[replyTag.FindString(fmt.Sprint(request.Messages[len(request.Messages)-2]))]
	if earlier == nil || earlier.Provider != request.Provider || earlier.Model != request.Model || earlier.Effort != request.Effort {
		return
	}
	r.checked++
	r.problems = errors.Join(r.problems, carriesOn(request, earlier))
}

func (r *ramble) play(request *scripted.Request) scripted.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.check(request)
	tag := fmt.Sprintf("reply-%d-", len(r.asked))
	r.asked[tag] = request
	if r.steps--; r.steps < 0 || strings.Contains(request.LastUserText(), strings.TrimSpace(prompt.Compact)) {
		return scripted.Reply{Reasoning: thought(tag), Text: tag}
	}
	roll := r.dice.IntN
	reply := scripted.Reply{Text: []string{tag, tag, "", " \n"}[roll(4)], Redacted: roll(6) == 0, Chunk: roll(3) * 7}
	if roll(3) > 0 {
		reply.Reasoning = thought(tag)
	}
	for range []int{0, 0, 1, 1, 2, 3, 3}[roll(7)] {
		reply.Calls = append(reply.Calls, r.call(tag))
	}
	switch roll(24) {
	case 0:
		reply.Fault = &scripted.Fault{Cut: true}
	case 1:
		reply.Fault = &scripted.Fault{InStream: true}
	case 2:
		reply.Fault = &scripted.Fault{Status: 400, Message: "prompt is too long"}
	case 3:
		reply.Stop, reply.Calls = "max_tokens", append(reply.Calls, scripted.Tool("Read", `{"file_path":"cut o`))
	case 4:
		reply.Stop = "max_tokens"
	case 5:
		reply.Stop = "refusal"
	case 6, 7:
		reply.Calls = append(reply.Calls, looks(22)...)
	}
	return reply
}

func (r *ramble) call(tag string) scripted.Call {
	child := fmt.Sprint("sub-", 1+r.dice.IntN(3))
	calls := []scripted.Call{
		agent(tag), waitFor(tag), forkCall(tag), agent(tag, "subagent_type", "fork", "run_in_background", false),
		agent(tag, "model", scripted.Model(mixable[r.dice.IntN(len(mixable))])),
		message(child, tag), message("main", tag), stop(child), readDot(), readDot(),
		scripted.Tool("Glob", input{"pattern": tag}), scripted.Tool("Read", input{"file_path": tag}),
		scripted.Tool("Glob", `{"pattern":`), scripted.Tool("Glob", `[]`), scripted.Tool("no such.tool", input{"tag": tag}),
	}
	return calls[r.dice.IntN(len(calls))]
}

// act is one thing that the person does, after which the conversation gets a little further.
func (r *ramble) act(models []string) {
	before := r.Snapshot(0)
	r.mu.Lock()
	r.steps = max(r.steps, 3)
	target, choice, pick := before.Sessions[r.dice.IntN(len(before.Sessions))].ID, r.dice.IntN(12), r.dice.IntN(len(models))
	further := uint64(r.dice.IntN(20))
	r.mu.Unlock()
	switch choice {
	case 0, 1:
		must(r.t, r.show(target, "Look at this."))
	case 2:
		r.send(target, "/compact")
	case 3, 4:
		must(r.t, r.Stop(target))
	case 5:
		must(r.t, r.Configure(session.Settings{Model: models[pick]}))
	case 6:
		must(r.t, r.Configure(session.Settings{Effort: []string{"low", "high", "max", "default"}[pick%4]}))
	case 7:
		r.restart()
	default:
		r.send(target, "Go on.")
	}
	from := r.Snapshot(0).Revision
	r.until("some progress", func(s session.Snapshot) bool { return s.Quiet || s.Revision >= from+further })
}
