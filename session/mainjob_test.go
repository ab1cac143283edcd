package session_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestChildrenWorkInParallelAndTheirReportsWakeTheParent(t *testing.T) {
	parentIdle := make(chan struct{})
	steps := map[string][]scripted.Reply{
		"read":   {scripted.Use(scripted.Tool("Read", input{"file_path": "notes.txt"}))},
		"search": {scripted.Use(scripted.Tool("Grep", input{"pattern": "needle"}))},
		"write":  {scripted.Use(scripted.Tool("Write", input{"file_path": "new.txt", "content": "made"}))},
		"run":    {scripted.Use(scripted.Tool("Bash", input{"command": "echo $((6*7))"}))},
	}
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		task := strings.Fields(r.FirstUserText())[0]
		switch {
		case task == "delegate" && r.Step() == 0:
			return scripted.Use(
				scripted.Tool("Agent", input{"description": "Read", "prompt": "read"}),
				scripted.Tool("Agent", input{"description": "Search", "prompt": "search"}),
				scripted.Tool("Agent", input{"description": "Write", "prompt": "write"}),
				scripted.Tool("Agent", input{"description": "Run", "prompt": "run"}),
			)
		case task == "delegate":
			return scripted.Say("Heard: " + r.LastUserText())
		case r.Step() == 0:
			return steps[task][0]
		}
		<-parentIdle
		return scripted.Say("found " + r.LastResults()[0].Text)
	})
	w.write("notes.txt", "a needle\n")
	w.settings.Mode = "bypassPermissions"
	w.begin()

	<-w.send(w.ID(), "delegate").Done
	close(parentIdle)
	answer := w.quiet().Turn.Outcome

	wantIn(t, answer.Text, "1 of 4", "4 of 4", "found 1\ta needle", "notes.txt", "Changed with Write or Edit: new.txt", "found 42")
	if n := len(w.requests("delegate")); n != 3 {
		t.Errorf("the parent made %d requests, want 3: start, end the turn, read the batch", n)
	}
	made, err := os.ReadFile(filepath.Join(w.dir, "new.txt"))
	if err != nil || string(made) != "made" {
		t.Errorf("new.txt = %q, %v", made, err)
	}

	w.restart()
	for n := 1; n <= 4; n++ {
		w.card(n, session.Done)
	}
	if reports := w.texts(0, transcript.Report); len(reports) != 1 {
		t.Errorf("after a restart the parent has %d batches, want 1", len(reports))
	}
	wantIn(t, w.prompt("again").Text, "Heard: again")
}
