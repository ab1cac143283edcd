package session_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/store"
	"github.com/brood/brood/session/transcript"
)

// testdata holds a store of each released format, as it was left in the middle of
// a job, and what it then showed. Neither is ever changed: a new format adds its own.
var writeFixture = flag.Bool("write-fixture", false, "add the current format's store to testdata")

// fixtureFolder stands in a fixture for the folder that it was made in.
const fixtureFolder = "/fixture-folder"

func fixture(format int) string { return filepath.Join("testdata", fmt.Sprint("format-", format)) }

func TestAStoreOfEveryReleasedFormatOpensWholeAndGoesOn(t *testing.T) {
	if *writeFixture {
		makeFixture(t)
	}
	for format := 1; format <= store.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			s := newStage(t)
			stored, err := os.ReadFile(fixture(format) + ".db")
			must(t, err)
			s.write(filepath.Join(s.data, store.File), string(stored))
			s.relocate(fixtureFolder, filepath.Dir(s.dir))
			s.engine = s.newEngine()
			listed, _, err := s.engine.List(s.dir, "", 10)
			must(t, err)
			wantEqual(t, "conversations", len(listed), 1)

			s.Conversation, err = s.engine.Open(listed[0].ID, session.Client{ReadOnly: true})
			must(t, err)
			want, err := os.ReadFile(fixture(format) + ".txt")
			must(t, err)
			wantEqual(t, "the contents", s.contents(), string(want))

			s.Conversation, err = s.engine.Open(listed[0].ID, session.Client{})
			must(t, err)
			s.next("main", "The fork's finding.", "interrupted").use(message("sub-2", "Again, fork."), message("sub-3", "Again, cy."))
			main, fork := s.next("main"), s.next("bo", "Again, fork.")
			wantOrder(t, fork.history(), "You are main.", "Ada's finding.", "The fork's finding.")
			fork.say("Found again.")
			s.next("cy", "Outcome unknown", "Unread as yet.", "Again, cy.").say("Finished now.")
			s.card(2, session.Done)
			s.card(3, session.Done)
			main.say("Noted.")
			s.next("main", "Found again.", "Finished now.").say("All done.")
			s.wantReports(5)
		})
	}
}

// makeFixture leaves a delivered report, a fork's held report, a cut-off call and an unread message.
func makeFixture(t *testing.T) {
	s := newStage(t)
	s.write("notes.txt", "Naïve notes, 雪.\n")
	s.open().use(scripted.Tool("Read", input{"file_path": "notes.txt"}),
		scripted.Tool("TodoWrite", input{"todos": []input{{"content": "Find it", "status": "in_progress", "activeForm": "Finding it"}}}), waitFor("ada"))
	s.next("ada").answer <- scripted.Reply{Reasoning: "It is plain.", Text: "Ada's finding."}
	s.next("main").use(coldAgent("bo", "subagent_type", "fork"), agent("cy"))
	s.next("main").say("They are at work.")
	s.card(0, session.Done)
	s.finish(2, "bo", "The fork's finding.")
	s.next("cy").use(bash("echo > begun; " + untilFile("never")))
	s.wantFile("begun", "\n")
	s.send(s.id(3), "Unread as yet.")
	must(t, s.engine.Close())

	s.engine = s.newEngine()
	var err error
	s.Conversation, err = s.engine.Open(s.ID(), session.Client{ReadOnly: true})
	must(t, err)
	contents := s.contents()
	must(t, s.engine.Close())
	s.relocate(filepath.Dir(s.dir), fixtureFolder)
	stored, err := os.ReadFile(filepath.Join(s.data, store.File))
	must(t, err)
	must(t, os.MkdirAll("testdata", 0o755))
	must(t, os.WriteFile(fixture(store.Format)+".db", stored, 0o644))
	must(t, os.WriteFile(fixture(store.Format)+".txt", []byte(contents), 0o644))
}

// relocate rewrites a folder's path throughout the closed store.
func (w *world) relocate(from, to string) {
	db, err := sqlite3.Open(filepath.Join(w.data, store.File))
	must(w.t, err)
	defer db.Close()
	for _, at := range [][2]string{{"conversations", "cwd"}, {"conversations", "state"}, {"sessions", "state"}, {"entries", "body"}, {"mail", "body"}, {"prefixes", "body"}} {
		must(w.t, db.Exec(fmt.Sprintf("UPDATE %s SET %s = replace(%[2]s, %s, %s)", at[0], at[1], sqlite3.Quote(from), sqlite3.Quote(to))))
	}
	must(w.t, db.Exec("VACUUM"))
}

// contents is all that a client can see of the conversation.
func (w *world) contents() string {
	var b strings.Builder
	snap := w.Snapshot(0)
	fmt.Fprintln(&b, snap.Title, snap.Settings.Model, snap.Settings.Mode, snap.Usage.Input(), snap.Usage.Output)
	for _, v := range snap.Sessions {
		fmt.Fprintln(&b, "\n##", v.ID, v.Title, v.State, v.Model, v.Todos, len(v.Unread), "unread")
		entries, err := w.Entries(v.ID, 0, v.Entries)
		must(w.t, err)
		for _, e := range entries {
			for _, block := range e.Blocks {
				fmt.Fprintf(&b, "%s %s %s %s %q\n", e.At.UTC().Format("15:04:05.000"), e.Kind, block.Type, block.Name, block.Text+string(block.Input))
			}
			if e.Kind == transcript.Reply {
				fmt.Fprintln(&b, "\t", e.Response.Stop, e.Response.Usage.Input())
			}
		}
	}
	return strings.ReplaceAll(b.String(), filepath.Dir(w.dir), fixtureFolder)
}
