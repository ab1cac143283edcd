package session_test

import (
	"testing"

	"github.com/brood/brood/session"
)

func TestS6_EditingAnAgentsFileRaisesNoChildsCeiling(t *testing.T) {
	s := newStage(t)
	s.install("reader", "tools: Read")
	first, root := s.meet(s.open(), "reader")
	root.say("Done.")
	s.quiet()

	s.install("reader", "tools: Read, Bash")
	s.restart()
	s.nudge().use(message("ada", "You may use Bash now."))
	again := s.next("ada")
	wantEqual(t, "tools", again.offered(), "Read")
	wantEqual(t, "the request only grew", again.Extends(first.Request), true)
	again.use(bash("touch made"))
	s.next("ada", `no tool named "Bash"`)
}

func TestS7_EveryShippedAgentDelegatesAsTheRoot(t *testing.T) {
	for _, name := range []string{"general-purpose", "claude", "Explore", "Plan", "reviewer", "worker"} {
		s := newStage(t)
		s.settings.Agent = name
		wantIn(t, s.open().offered(), "Agent ", "SendMessage", "TaskStop")
	}
}

func TestS7_AChildHasBroodsExtraToolsOnlyByName(t *testing.T) {
	s := newStage(t)
	s.install("star", "tools: *")
	s.install("named", "tools: Read, Jobs, list_worktrees, Agent, TaskStop, AskUserQuestion, ExitPlanMode")
	star, root := s.meet(s.open(), "star")
	wantNotIn(t, star.offered(), "Jobs", "worktree", "Agent", "TaskStop", "AskUserQuestion", "ExitPlanMode")
	named, _ := s.meet(root, "named")
	wantEqual(t, "tools", named.offered(), "Jobs Read list_worktrees")
}

func TestS2_ADroppedIsolationNamesAnAgentThatCanBeStarted(t *testing.T) {
	s := newStage(t)
	s.install("yard", "isolation: worktree")
	s.configure(`{"agents": {"worker": {"delegation": false}}}`)
	_, root := s.meet(s.open(), "", "isolation", "worktree")
	wantIn(t, root.news, "the type yard gets a worktree")
}

const countSchema = "outputSchema: {type: object, required: [count], properties: {count: {type: integer}}}"

func TestR9_AReplyIsMendedUntilItValidatesAndTheReportCarriesTheValue(t *testing.T) {
	s := newStage(t)
	s.install("counter", countSchema)
	s.open().use(typed("ada", "counter"))
	child := s.next("ada")
	wantIn(t, child.SystemText(), `"required":["count"]`)
	child.say("About seven.")
	s.next("ada", "not one JSON value").say(`{"count": "seven"}`)
	s.next("ada", "does not match the schema", "integer").say("Here:\n```json\n{\"count\": 7}\n```")
	wantNotIn(t, s.next("main", "Status: completed", `{"count": 7}`).news, "seven", "```")
}

func TestR9_TheThirdInvalidReplyFailsTheRun(t *testing.T) {
	s := newStage(t)
	s.install("counter", countSchema)
	s.open().use(typed("ada", "counter"))
	for range 3 {
		s.next("ada").say("{}")
	}
	s.next("main", "Status: failed", "outputSchema in 3 tries", "count")
	s.wantStates(session.Failed)
}
