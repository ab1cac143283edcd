package demo

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brood/brood/session/provider/scripted"
)

type input = map[string]any

// A task is one child: what it is asked, its steps, and its report on their results.
type task struct {
	title, agent, prompt string
	steps                []scripted.Reply
	report               func(last string) string
}

func step(text, tool string, in input) scripted.Reply {
	return scripted.Reply{Text: text, Calls: []scripted.Call{scripted.Tool(tool, in)}}
}

func runTests(text string) scripted.Reply {
	return step(text, "Bash", input{"command": "sh test.sh", "description": "Run the tests"})
}

// tasks ends with the worker's.
func tasks() []task {
	return []task{{
		"Map the pricing code", "Explore", "Say how till.sh works out what a customer pays.",
		[]scripted.Reply{
			step("Listing the scripts.", "Glob", input{"pattern": "**/*.sh"}),
			step("Reading the entry point.", "Read", input{"file_path": "till.sh"}),
			step("Following it into the receipt.", "Read", input{"file_path": "lib/receipt.sh"}),
			step("Reading how prices are worked out.", "Read", input{"file_path": "lib/price.sh"}),
		},
		func(last string) string {
			return "The till sums the basket and takes off `discount`, which is `" + lineFrom(last, "echo $((") + "`."
		},
	}, {
		"Find every use of the discount", "Explore", "List each place that calls discount.",
		[]scripted.Reply{
			step("Checking what the README promises.", "Read", input{"file_path": "README.md"}),
			step("Searching for callers.", "Grep", input{"pattern": `\$\(discount`, "output_mode": "content"}),
		},
		func(last string) string { return "These call `discount`:\n\n```\n" + last + "\n```" },
	}, {
		"Reproduce the overcharge", "general-purpose", "Run the tests and report what fails. Change nothing.",
		[]scripted.Reply{step("Reading the tests.", "Read", input{"file_path": "test.sh"}), runTests("Running the tests.")},
		func(last string) string {
			if failure := lineFrom(last, "FAIL"); failure != "" {
				return "One test fails: `" + failure + "`"
			}
			return "I saw no test fail: " + last
		},
	}, {
		"Fix the discount's rounding", "worker", "discount in lib/price.sh divides before it multiplies. Fix it, add a test, and run the tests.",
		[]scripted.Reply{
			step("Reading the function in my own worktree.", "Read", input{"file_path": "lib/price.sh"}),
			step("Multiplying before dividing.", "Edit", input{"file_path": "lib/price.sh", "old_string": "$1 / 100 * $2", "new_string": "$1 * $2 / 100"}),
			step("Reading the tests.", "Read", input{"file_path": "test.sh"}),
			step("Adding a test for small amounts.", "Edit", input{
				"file_path": "test.sh", "old_string": "exit $failed", "new_string": "check \"10% off 90\" \"$(discount 90 10)\" 9\nexit $failed",
			}),
			runTests("Running the tests."),
		},
		func(last string) string { return "My last step gave:\n\n```\n" + last + "\n```" },
	}}
}

// lineFrom returns the rest of the line from a mark on, or nothing.
func lineFrom(text, mark string) string {
	_, rest, found := strings.Cut(text, mark)
	if !found {
		return ""
	}
	line, _, _ := strings.Cut(rest, "\n")
	return mark + line
}

// Model plays the root and the children. Paced, it takes its time, so that a person can watch.
func Model(paced bool) func(*scripted.Request) scripted.Reply {
	all := tasks()
	return func(r *scripted.Request) scripted.Reply {
		child := slices.IndexFunc(all, func(t task) bool { return !r.HasTool("Agent") && strings.Contains(r.FirstUserText(), t.prompt) })
		var reply scripted.Reply
		if child >= 0 {
			reply = all[child].next(r)
		} else {
			reply = root(r, all)
		}
		if paced {
			reply.Delay, reply.Pace, reply.Chunk = time.Duration(350+60*(child%3+1))*time.Millisecond, 16*time.Millisecond, 5
		}
		return reply
	}
}

const offScript = "I am a scripted model, and my script ends here. Connect a provider to give Brood tasks of your own."

func (t task) next(r *scripted.Request) scripted.Reply {
	switch results := r.LastResults(); {
	case r.Step() > len(t.steps) || r.Step() > 0 && len(results) == 0:
		return scripted.Say(offScript)
	case r.Step() == len(t.steps) || r.Step() > 0 && results[0].IsError:
		return scripted.Say(t.report(strings.TrimSpace(results[0].Text)))
	}
	return t.steps[r.Step()]
}

func (t task) call() scripted.Call {
	return scripted.Tool("Agent", input{"description": t.title, "subagent_type": t.agent, "prompt": t.prompt})
}

// root takes its cue from what it has called and heard, since reports come in any order.
func root(r *scripted.Request, all []task) scripted.Reply {
	var heard string
	called := map[string]int{}
	for _, m := range r.Messages {
		if m.Role == "user" {
			heard += m.Text() + "\n"
		}
		for _, call := range m.Calls {
			called[call.Name]++
		}
	}
	var last scripted.Result
	if results := r.LastResults(); len(results) > 0 {
		last = results[0]
	}
	reports, woken := strings.Count(heard, "[Subagent finished]"), last.Name == ""
	switch {
	case last.IsError:
		return scripted.Say("That did not go through, so I will stop here: " + last.Text)
	case called["Agent"] == 0:
		return scripted.Reply{Text: "I will look at this from three sides at once.", Calls: []scripted.Call{all[0].call(), all[1].call(), all[2].call()}}
	case called["Agent"] == 3 && reports < 3 && !woken:
		return scripted.Say("Three agents are on it. Their reports will wake me, together.")
	case called["Agent"] == 3:
		text := "`discount` divides before it multiplies, so the cents are thrown away."
		if failure := strings.TrimSuffix(lineFrom(heard, "50% off 1298: got"), "`"); failure != "" {
			text += " A test shows it (" + failure + ")."
		}
		return scripted.Reply{Text: text + " A worker will fix it in a git worktree of its own.", Calls: []scripted.Call{all[3].call()}}
	case called["review_worktree"] == 0 && reports < 4 && !woken:
		return scripted.Say("Your checkout stays as it is until I have reviewed its work.")
	case called["review_worktree"] == 0:
		return step("The worker has finished. A report proves nothing, so I will read the diff.", "review_worktree", input{"task_id": "sub-4"})
	}
	return merge(last)
}

func merge(last scripted.Result) scripted.Reply {
	field := func(name string) string { return strings.TrimPrefix(lineFrom(last.Text, name+": "), name+": ") }
	switch last.Name {
	case "review_worktree":
		return step("That is the fix and a test for it, and nothing else. Merging.", "integrate_worktree", input{
			"task_id": "sub-4", "reviewed_commit": field("reviewed_commit"), "diff_sha256": field("diff_sha256"),
		})
	case "integrate_worktree":
		return runTests("")
	case "Bash":
		return scripted.Say(fmt.Sprintf("The fix is merged, and all %d tests pass.\n\n"+
			"- **Cause:** `discount` in `lib/price.sh` divided by 100 first, so it ignored the cents of the subtotal.\n"+
			"- **Fix:** it now multiplies first, and `test.sh` has a case for amounts under a dollar.", strings.Count(last.Text, "ok  ")))
	}
	return scripted.Say(offScript)
}
