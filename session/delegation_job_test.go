//go:build unix

package session_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
)

// stubborn is a pipeline that ignores SIGTERM, and writes the pids of both its sides to a file.
func stubborn(file string) string {
	side := `sh -c 'echo $$ >> ` + file + `; exec sleep 600'`
	return `trap '' TERM; ` + side + ` | ` + side
}

// running waits until a stubborn pipeline has started, and returns its pids.
func (s *stage) running(file string) []string {
	s.t.Helper()
	return strings.Fields(s.fileHolds(file, func(text string) bool { return strings.Count(text, "\n") == 2 }))
}

// wantGone counts a zombie as gone: it runs nothing, and not every container reaps.
func wantGone(t *testing.T, pids []string) {
	t.Helper()
	for _, pid := range pids {
		state, err := os.ReadFile("/proc/" + pid + "/stat")
		if _, noProc := os.Stat("/proc/self"); noProc != nil {
			state, err = exec.Command("ps", "-o", "comm=,stat=", "-p", pid).Output()
		}
		if err == nil && !strings.Contains(string(state), " Z") {
			t.Errorf("process %s is still there: %s", pid, state)
		}
	}
}

func (s *stage) jobID() string { return s.Snapshot(0).Jobs[0].ID }

func TestB6_TheRootsJobOutlivesItsTurnAndWakesIt(t *testing.T) {
	s := newStage(t)
	s.open().use(job(untilFile("go") + "; echo built; exit 3"))
	main, id := s.next("main"), s.jobID()
	wantIn(t, main.news, id)
	main.use(jobs("list", ""))
	s.next("main", id, "running").say("It is building.")
	wantEqual(t, "jobs in the editor", len(s.quiet().Jobs), 1)

	s.write("go", "")
	s.next("main", "[Background job]", id, "3", "built").use(jobs("read", id))
	s.next("main", "built")
	wantEqual(t, "jobs in the editor", len(s.Snapshot(0).Jobs), 0)
}

func TestB6_WaitingForAJobTakesItsEndInPlaceOfAMessage(t *testing.T) {
	s := newStage(t)
	s.open().use(job(untilFile("go") + "; echo built"))
	s.next("main").use(jobs("wait", s.jobID()), bash("touch go"))
	s.next("main", "built").say("Built.")
	wantEqual(t, "turns", s.quiet().Turn.Number, 1)
}

func TestB8_EachLineOfAMonitorWakesItsOwner(t *testing.T) {
	s := newStage(t)
	s.open().use(scripted.Tool("Monitor", input{"description": "the log", "command": untilFile("1") + "; echo first line; " + untilFile("2") + "; echo second line; " + untilFile("never")}))
	s.next("main").say("Watching.")
	s.write("1", "")
	s.next("main", "[Background job]", "first line").say("Seen.")
	s.write("2", "")
	main := s.next("main", "second line")
	wantNotIn(t, main.news, "first line")
	main.use(stop(s.jobID()))
	s.next("main", "Stopped job").say("Enough.")
	wantEqual(t, "jobs", len(s.quiet().Jobs), 0)
}

// claude-code#85534: a child ended its turn to await its own command, and was never woken.
func TestB8_AChildThatWaitsForItsJobIsWokenByIt(t *testing.T) {
	s := newStage(t)
	s.idle("ada")
	s.next("ada").use(job(untilFile("go") + "; echo tests pass"))
	s.next("ada").say("The tests are running.")
	s.next("ada", "still running", "the job").say("I will wait.")
	s.until("the run parked", func(snap session.Snapshot) bool { return strings.HasPrefix(snap.Sessions[1].Activity, "Waiting") })
	s.wantStates(session.Running)

	s.write("go", "")
	s.next("ada", "tests pass").say("They pass.")
	s.next("main", "They pass.").say("Good.")
	s.wantReports(1)
}

func TestB8_AChildWaitsForAChildOfItsOwn(t *testing.T) {
	s := newStage(t).limit(`"depth": 2`)
	s.idle("ada")
	s.next("ada").use(agent("bob"))
	s.next("ada").say("Bob is on it.")
	s.next("ada", "still running", "sub-2").say("I will wait.")
	s.next("bob").say("From below.")
	s.next("ada", "[Subagent finished]", "From below.").say("Passed up.")
	s.next("main", "Passed up.").say("Good.")
	s.wantReports(1)
}

// claude-code#93889: finished children left shell loops running.
func TestB8_AChildsJobsEndWithItsRun(t *testing.T) {
	for name, end := range map[string]func(*stage){
		"it gives them up": func(s *stage) { s.next("ada").say("My findings."); s.next("ada", "still running").say("STOP") },
		"it fails":         func(s *stage) { s.next("ada").sayAndUse("My findings.", look()); s.next("ada").refuse("bad request") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			s.idle("ada")
			s.next("ada").use(job(stubborn("pids")))
			pids := s.running("pids")
			end(s)
			wantNotIn(t, s.next("main", "My findings.").news, "STOP")
			wantGone(t, pids)
		})
	}
}

// claude-code#85200: TaskStop claimed success while a command ran on.
func TestT5_StoppedIsSaidOnlyOnceTheProcessesAreGone(t *testing.T) {
	s := newStage(t)
	s.launch("ada").use(job(stubborn("job")))
	main, id := s.next("main"), s.jobID()
	s.next("ada").use(bash(stubborn("child")))
	pids := append(s.running("job"), s.running("child")...)
	main.use(stop("ada"), stop(id))
	s.next("main", "Stopped sub-1", "Bash", "Stopped job "+id)
	wantGone(t, pids)
}

func TestT6_AfterStopNoGoroutineLaneOrProcessRemains(t *testing.T) {
	s := newStage(t).limit(`"lanes": 3, "depth": 2`)
	// Connections to the model are kept for reuse, and the stage holds the server's side of them.
	leaks := []goleak.Option{goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("net/http.(*conn).serve"),
		goleak.IgnoreAnyFunction("net/http.(*connReader).backgroundRead"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop")}
	s.open().use(job(stubborn("root")), agent("ada"), agent("bob"), waitFor("cy"), waitFor("queued"))
	s.next("ada").use(bash(stubborn("ada")))
	s.next("bob").use(scripted.Tool("Monitor", input{"description": "watch", "command": stubborn("bob")}))
	s.next("bob")
	s.next("cy").use(waitFor("dee"))
	s.next("dee").use(bash(stubborn("dee")))
	var pids []string
	for _, file := range []string{"root", "ada", "bob", "dee"} {
		pids = append(pids, s.running(file)...)
	}

	must(t, s.Stop(s.ID()))
	wantGone(t, pids)
	if snap := s.Snapshot(0); !snap.Quiet || len(snap.Jobs) > 0 {
		t.Errorf("after Stop: %+v", snap)
	}
	goleak.VerifyNone(t, leaks...)

	s.nudge().use(agent("eve"), agent("fay"), agent("gus"))
	wantNotIn(t, s.next("main").news, "queued")
}

func TestT6_StopEndsTheJobsOfAnIdleRoot(t *testing.T) {
	s := newStage(t)
	s.open().use(job(stubborn("pids")))
	main, pids := s.next("main"), s.running("pids")
	main.say("It runs.")
	s.quiet()
	must(t, s.Stop(s.ID()))
	wantGone(t, pids)
	wantEqual(t, "turns", s.quiet().Turn.Number, 1)
}

func TestT6_TheModelLearnsWhatStopEnded(t *testing.T) {
	s := newStage(t)
	s.open().use(agent("ada"), agent("bob"), job(untilFile("never")))
	s.next("main").say("Waiting.")
	s.card(0, session.Done)
	must(t, s.Stop(s.id(2)))
	must(t, s.Stop(s.ID()))
	wantEqual(t, "turns", s.quiet().Turn.Number, 1)
	wantOrder(t, s.nudge().news, `The person stopped sub-2 "bob"`, "All work was stopped", `"the job"`, `sub-1 "ada"`)
}

func TestB6_AJobPastTheLimitNeverStarts(t *testing.T) {
	s := newStage(t)
	s.open().use(append(slices.Repeat([]scripted.Call{job("sleep 600")}, 32), job("echo ran >ran"))...)
	s.next("main", "the command did not run: 32 background jobs")
	if _, err := os.Stat(filepath.Join(s.dir, "ran")); err == nil {
		t.Error("the command ran")
	}
}
