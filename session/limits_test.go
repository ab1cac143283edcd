//go:build unix

package session_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestLimitOfTodos(t *testing.T) {
	list := func(n int) scripted.Call {
		return scripted.Tool("TodoWrite", input{"todos": slices.Repeat([]input{{"content": "Do", "status": "pending", "activeForm": "Doing"}}, n)})
	}
	s := newStage(t)
	s.open().use(list(200), list(201))
	s.next("main", "at most 200 items")
	wantEqual(t, "todos", len(s.view(0).Todos), 200)
}

func TestLimitsOfQuestions(t *testing.T) {
	ask := func(questions, options int) scripted.Call {
		var all []input
		for n := range questions {
			all = append(all, input{"question": fmt.Sprint("Which ", n), "header": "H", "options": slices.Repeat([]input{{"label": "A", "description": "a"}}, options)})
		}
		return scripted.Tool("AskUserQuestion", input{"questions": all})
	}
	s := newStage(t)
	s.open().use(ask(5, 4), ask(4, 5))
	s.next("main", "one to four questions", "two to four options").use(ask(4, 4))
	wantEqual(t, "questions", len(s.asked().Questions), 4)
}

func TestLimitOfAnAgentsMessage(t *testing.T) {
	s := newStage(t)
	main, ada := s.launch("ada"), s.next("ada")
	largest := strings.Repeat("x", 32<<10)
	main.use(message("ada", largest), message("ada", largest+"y"))
	s.next("main", "longer than 32768 bytes")
	ada.use(look())
	wantNotIn(t, s.next("ada", largest).news, "xy")
}

func TestLimitOfBackgroundJobs(t *testing.T) {
	s := newStage(t)
	s.open().use(slices.Repeat([]scripted.Call{job("sleep 600")}, 33)...)
	wantEqual(t, "refusals", strings.Count(s.next("main").news, "32 background jobs are running"), 1)
	wantEqual(t, "jobs", len(s.Snapshot(0).Jobs), 32)
}

func TestLimitOfRepliesThatAreCutOff(t *testing.T) {
	for cut, want := range map[int]string{3: "end_turn", 4: "max_tokens"} {
		w := newWorld(t, func(r *scripted.Request) scripted.Reply {
			if r.Step() < cut {
				return scripted.Reply{Text: "And so", Stop: "max_tokens"}
			}
			return scripted.Say("on.")
		}).begin()
		wantEqual(t, "the stop", w.prompt("Go").Stop, want)
	}
}

func TestLimitOfChangedPathsInAReport(t *testing.T) {
	s := newStage(t)
	s.idle("ada")
	var writes []scripted.Call
	for n := 1; n <= 50; n++ {
		writes = append(writes, scripted.Tool("Write", input{"file_path": fmt.Sprint("file-", n), "content": "x"}))
	}
	s.next("ada").use(writes...)
	s.next("ada").say("Done.")
	s.next("main", "file-49, and more")
}

func TestLimitsOfAnImageAndATitle(t *testing.T) {
	w := newWorld(t, func(*scripted.Request) scripted.Reply { return scripted.Say("Seen.") }).begin()
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	send := func(size int) (session.Sent, error) {
		return w.Send(w.ID(), []transcript.Block{{Type: transcript.Image, Data: append(picture.Bytes(), make([]byte, size-picture.Len())...)}})
	}
	_, err := send(32<<20 + 1)
	wantIn(t, fmt.Sprint(err), "shrink it first")
	sent, err := send(32 << 20)
	must(t, err)
	wantEqual(t, "the stop", (<-sent.Done).Stop, "end_turn")

	must(t, w.SetTitle(strings.Repeat("x", 121)))
	wantEqual(t, "the title", w.Snapshot(0).Title, strings.Repeat("x", 120)+"…")
}

func TestLimitOfJobsThatHaveEnded(t *testing.T) {
	s := newStage(t)
	main := s.open()
	var ids []string
	for range 18 {
		main.use(job("sleep 600"))
		main = s.next("main")
		ids = append(ids, s.jobID())
		main.use(stop(s.jobID()))
		main = s.next("main")
	}
	main.use(jobs("list", ""))
	listed := s.next("main", ids[2], ids[17]).news
	wantNotIn(t, listed, ids[0]+" ")
}
