//go:build unix

package session_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func hookAnswers(fields input) string {
	return "echo '" + asJSON(input{"hookSpecificOutput": fields}) + "'"
}

func TestH1_EveryEventIsRaisedInOrderWithClaudeCodesInput(t *testing.T) {
	var pairs []string
	for _, event := range strings.Fields(`PreToolUse PermissionRequest PostToolUse PostToolUseFailure UserPromptSubmit
		SessionStart SessionEnd Stop SubagentStart SubagentStop PreCompact`) {
		pairs = append(pairs, event, `cat >>"$CLAUDE_PROJECT_DIR/events"`)
	}
	s := guarded(t, "default", input{"hooks": hooked(pairs...)})
	s.open().use(bash("touch made"))
	must(t, s.Answer(s.asked().ID, session.Answer{Option: "allow_once"}))
	ada := s.hire(s.next("main"), "ada", "claude")
	s.try(ada, "ada", scripted.Tool("Read", input{"file_path": "missing"})).say("Not there.")
	s.next("main").say("All done.")
	s.quiet()
	s.send(s.ID(), "/compact the files")
	s.next("main").say("You are main. A summary.")
	s.quiet()
	child := s.id(1)
	s.restart()

	var got []string
	for line := range strings.Lines(s.fileHolds("events", func(text string) bool { return strings.Contains(text, `"resume"`) })) {
		event := gjson.Parse(line)
		wantEqual(t, "session_id", event.Get("session_id").Str, s.ID())
		wantEqual(t, "cwd", event.Get("cwd").Str, s.dir)
		wantEqual(t, "permission_mode", event.Get("permission_mode").Str, "default")
		fields := event.Get(`[hook_event_name,source,reason,trigger,custom_instructions,prompt,agent_id,agent_type,tool_name,tool_input.command,last_assistant_message]`)
		var words []string
		for _, field := range fields.Array() {
			words = append(words, strings.Replace(field.Str, child, "CHILD", 1))
		}
		got = append(got, strings.Join(words, " "))
	}
	wantEqual(t, "the events", strings.Join(got, "\n"), `SessionStart startup
UserPromptSubmit You are main.
PreToolUse Bash touch made
PermissionRequest Bash touch made
PostToolUse Bash touch made
PreToolUse Agent
SubagentStart CHILD general-purpose
PreToolUse CHILD general-purpose Read
PostToolUseFailure CHILD general-purpose Read
SubagentStop CHILD general-purpose Not there.
PostToolUse Agent
Stop All done.
UserPromptSubmit /compact the files
PreCompact manual the files
SessionStart compact
SessionEnd other
SessionStart resume`)
}

func TestH1_ContextAndExportsReachTheModelAndItsCommands(t *testing.T) {
	s := guarded(t, "bypassPermissions", input{"hooks": hooked(
		"SessionStart", `echo from-start; echo 'export STAGE=blue' >>"$CLAUDE_ENV_FILE"`,
		"UserPromptSubmit", "echo from-prompt",
		"SubagentStart Explore", hookAnswers(input{"additionalContext": "for-explore"}),
		"SubagentStart general-purpose", hookAnswers(input{"additionalContext": "for-general"}),
		"PreToolUse Bash", hookAnswers(input{"additionalContext": "from-before"}),
		"PostToolUse Bash", "echo lint failed >&2; exit 2",
		"PostToolUse Task", hookAnswers(input{"additionalContext": "after-child"}),
		"PostToolUse Glob", hookAnswers(input{"updatedToolOutput": "replaced"}),
		"PreToolUse Glob", "echo broken >&2; exit 1",
	)})
	main := s.open()
	wantIn(t, main.news, "from-start", "from-prompt")
	ada := s.hire(s.try(main, "main", look(), "replaced"), "ada", "general-purpose")
	wantIn(t, ada.news, "for-general")
	wantNotIn(t, ada.news, "for-explore", "from-start")
	s.try(ada, "ada", bash("echo stage $STAGE"), "stage blue", "from-before", "lint failed").say("Done.")
	s.next("main", "after-child").say("Done.")
	s.quiet()
	wantIn(t, s.noticeTexts(), "exited with code 1. broken")
}

func TestH1_P1_AHookAnswersForThePersonButPassesNoRule(t *testing.T) {
	rewrite := func(command string) input { return input{"command": command} }
	when := func(word, then string) string { return "if grep -q 'touch " + word + "'; then " + then + "; fi" }
	s := guarded(t, "default", input{"permissions": input{"deny": []string{"Bash(touch denied*)"}}, "hooks": hooked(
		"PreToolUse", when("blocked", "echo not today >&2; exit 2"),
		"PreToolUse", when("allowed", hookAnswers(input{"permissionDecision": "allow", "updatedInput": rewrite("touch changed")})),
		"PreToolUse", when("denied", hookAnswers(input{"permissionDecision": "allow"})),
		"PreToolUse", when("turned", hookAnswers(input{"permissionDecision": "allow", "updatedInput": rewrite("touch denied2")})),
		"PreToolUse Glob", hookAnswers(input{"permissionDecision": "ask", "permissionDecisionReason": "Globs are dear."}),
		"PermissionRequest", when("approved", hookAnswers(input{"decision": input{"behavior": "allow"}})),
		"PermissionRequest", when("swapped", hookAnswers(input{"decision": input{"behavior": "allow", "updatedInput": rewrite("touch denied3")}})),
		"PermissionRequest", when("refused", hookAnswers(input{"decision": input{"behavior": "deny", "message": "never"}})),
	)})
	main := s.open()
	for word, news := range map[string]string{"blocked": "not today", "allowed": "", "denied": "deny rule", "turned": "deny rule", "approved": "", "swapped": "deny rule", "refused": "never"} {
		main = s.try(main, "main", bash("touch "+word), news)
	}
	made, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	wantEqual(t, "the files", strings.ReplaceAll(strings.Join(made, " "), s.dir+"/", ""), "approved changed")
	main.use(look())
	wantIn(t, s.asked().Detail, "Globs are dear.")
}

func TestH1_IfNarrowsAHookToWhatARuleMatches(t *testing.T) {
	s := guarded(t, "bypassPermissions", input{"hooks": input{"PreToolUse": []input{{"hooks": []input{
		{"type": "command", "command": "echo no pushing >&2; exit 2", "if": "Bash(git push *)"},
		{"type": "command", "command": "echo no editing >&2; exit 2", "if": "Edit(*.txt)"},
	}}}}})
	main := s.try(s.open(), "main", bash("echo fine && git push"), "no pushing")
	wantNotIn(t, s.try(main, "main", bash("echo git push >a.txt")).news, "no pushing", "no editing")
}

func TestH1_AStatusMessageShowsOnTheCard(t *testing.T) {
	s := guarded(t, "default", input{"hooks": input{"PostToolUse": []input{{"hooks": []input{
		{"type": "command", "command": untilFile("go"), "statusMessage": "Linting"},
	}}}}})
	s.open().use(look())
	s.until("the message", func(snap session.Snapshot) bool { return snap.Sessions[0].Activity == "Linting" })
	s.write("go", "")
	s.next("main")
}

func TestH1_StopHooksKeepASessionGoingEightTimesAtMost(t *testing.T) {
	s := guarded(t, "default", input{"hooks": hooked(
		"Stop", "echo run the tests >&2; exit 2",
		"SubagentStop", `grep -q '"stop_hook_active":true' || { echo say more >&2; exit 2; }`,
	)})
	s.hire(s.open(), "ada", "general-purpose").say("Little.")
	s.next("ada", "say more").say("Much.")
	s.next("main", "Much.").say("Done.")
	for range 8 {
		s.next("main", "run the tests").say("Done.")
	}
	wantEqual(t, "the stop", s.quiet().Turn.Outcome.Stop, "end_turn")
	wantIn(t, s.noticeTexts(), "overruled")
}

func TestH1_HooksDropAMessageEndATurnAndBlockACompaction(t *testing.T) {
	s := guarded(t, "bypassPermissions", input{"hooks": hooked(
		"UserPromptSubmit", "! grep -q password || { echo no secrets >&2; exit 2; }",
		"PostToolUse", `echo '{"continue": false, "stopReason": "the build is red"}'`,
		"PreCompact manual", "echo keep it all >&2; exit 2",
	)})
	s.open().use(bash("touch first"), bash("touch second"))
	wantIn(t, s.quiet().Turn.Outcome.Error, "the build is red")
	s.wantNoFile("second")
	_, err := s.Send(s.ID(), []transcript.Block{{Type: transcript.Text, Text: "my password"}})
	if err == nil || !strings.Contains(err.Error(), "no secrets") {
		t.Errorf("the message was answered with %v", err)
	}
	wantIn(t, s.prompt("/compact").Error, "keep it all")
	wantNotIn(t, s.nudge().history(), "password")
}

func TestH1_AnAsyncHookHoldsNothingUpAndIsHeardLater(t *testing.T) {
	s := guarded(t, "default", input{"hooks": input{"PostToolUse": []input{{"hooks": []input{{
		"type": "command", "async": true, "once": true,
		"command": untilFile("go") + `; echo '{"systemMessage": "ended", "hookSpecificOutput": {"additionalContext": "tests pass"}}'`,
	}}}}}})
	s.try(s.open(), "main", look()).say("Done.")
	s.quiet()
	s.write("go", "")
	s.until("the hook's message", func(snap session.Snapshot) bool { return len(snap.Notices) > 0 })
	s.nudge("tests pass")
}

func TestH1_HooksReadTranscriptsThatGoWithTheConversation(t *testing.T) {
	copyOut := func(field string) string { return `cat "$(sed 's/.*"` + field + `":"\([^"]*\)".*/\1/')" >` + field }
	s := guarded(t, "default", input{"hooks": hooked("PreToolUse", "true", "Stop", copyOut("transcript_path"), "SubagentStop", copyOut("agent_transcript_path"))})
	s.hire(s.open(), "ada", "general-purpose").say("Found it.")
	s.next("main").say("All done.")
	s.quiet()
	replies := func(name string) string {
		return gjson.Get(fileText(filepath.Join(s.dir, name)), `..#(type=="assistant")#.message.content.0.[text,name].0`).Raw
	}
	wantEqual(t, "the root's replies", replies("transcript_path"), `["Agent","All done."]`)
	wantEqual(t, "the child's replies", replies("agent_transcript_path"), `["Found it."]`)
	must(t, s.Close())
	left, _ := os.ReadDir(filepath.Join(s.data, "transcripts"))
	wantEqual(t, "copies left", len(left), 0)
}

func TestH1_ClosingRemovesTheTranscriptsThatAKilledOwnerLeft(t *testing.T) {
	s := newStage(t)
	s.begin()
	copies := filepath.Join(s.data, "transcripts", s.ID())
	s.write(filepath.Join(copies, "left.jsonl"), "{}")
	must(t, s.Close())
	_, err := os.Stat(copies)
	wantEqual(t, "the copies are gone", os.IsNotExist(err), true)
}

func TestH1_I7_AStopEndsARunningHookAndClosingEndsWhatHooksLeft(t *testing.T) {
	s := guarded(t, "default", input{"hooks": hooked("SessionStart", "("+stubborn("left")+") &", "PreToolUse", stubborn("hung"))})
	s.open().use(look())
	left, hung := s.running("left"), s.running("hung")
	must(t, s.Stop(s.ID()))
	wantGone(t, hung)
	must(t, s.Close())
	wantGone(t, left)
}

func TestH1_AHookThatBroodDoesNotRunIsADiagnostic(t *testing.T) {
	section := hooked("Notification", "true")
	section["Stop"] = []input{{"hooks": []input{{"type": "prompt", "prompt": "Done?"}}}}
	s := guarded(t, "default", input{"hooks": section})
	wantIn(t, asJSON(s.begin().Catalog().Current().Diagnostics), "Brood has no Notification event", "not prompt hooks")
}

func TestH1_ASkillsHooksHoldFromItsUseOn(t *testing.T) {
	s := guarded(t, "default", nil)
	s.personal("skills/careful/SKILL.md", frontMatter("careful", input{"hooks": hooked("PreToolUse Glob", "echo be careful >&2; exit 2")}, "Take care."))
	main := s.try(s.open(), "main", look())
	wantNotIn(t, main.news, "be careful")
	s.try(main, "main", scripted.Tool("Skill", input{"skill": "careful"})).say("Loaded.")
	s.quiet()
	s.try(s.hire(s.nudge(), "ada", "general-purpose"), "ada", look(), "be careful")
}

func TestH1_HooksSeeAResultUnderClaudeCodesNames(t *testing.T) {
	s := guarded(t, "bypassPermissions", input{"hooks": hooked("PostToolUse", "cat >last")})
	main := s.open()
	seen := func(fields string) string {
		return strings.ReplaceAll(gjson.Get(fileText(filepath.Join(s.dir, "last")), "tool_response|["+fields+"]").Raw, s.dir, "")
	}
	for _, c := range []struct {
		call         scripted.Call
		fields, want string
	}{
		{scripted.Tool("Write", input{"file_path": "a.txt", "content": "one\ntwo\nthree\n"}), "type,filePath,originalFile,content", `["create","/a.txt",null,"one\ntwo\nthree\n"]`},
		{scripted.Tool("Edit", input{"file_path": "a.txt", "old_string": "two", "new_string": "2"}), "oldString,originalFile,structuredPatch.0.lines", `["two","one\ntwo\nthree\n",[" one","-two","+2"," three"]]`},
		{scripted.Tool("Read", input{"file_path": "a.txt", "offset": 2}), "file.content,file.startLine,file.numLines,file.totalLines", `["2\nthree",2,2,3]`},
		{scripted.Tool("Glob", input{"pattern": "*.txt"}), "filenames,numFiles,truncated", `[["a.txt"],1,false]`},
		{scripted.Tool("Grep", input{"pattern": "e$", "glob": "*.txt", "offset": 5}), "mode,filenames", `["files_with_matches",[]]`},
		{scripted.Tool("Grep", input{"pattern": "e$", "glob": "*.txt", "output_mode": "content"}), "content,numLines", `["a.txt:1:one\na.txt:3:three",2]`},
		{bash("echo " + scripted.Key + "; echo err >&2"), "stdout,stderr", `["[redacted]","err"]`},
		{scripted.Tool("TodoWrite", input{"todos": []input{{"content": "Test", "status": "pending"}}}), "oldTodos,newTodos.0.content", `[[],"Test"]`},
	} {
		main = s.try(main, "main", c.call)
		wantEqual(t, c.call.Name, seen(c.fields), c.want)
	}
	s.hire(main, "ada", "Explore").say("Found it.")
	s.next("main")
	wantEqual(t, "Agent", seen("status,agentId,content.0.text"), `["completed","`+s.id(1)+`","Found it."]`)
}

func TestH1_ARelativePathDoesNotSlipPastAHook(t *testing.T) {
	guard := `! grep -qF "\"file_path\":\"$CLAUDE_PROJECT_DIR/kept\"" || { echo protected >&2; exit 2; }`
	s := guarded(t, "acceptEdits", input{"hooks": hooked("PreToolUse Edit|Write", guard)})
	s.try(s.open(), "main", scripted.Tool("Write", input{"file_path": "sub/../kept", "content": "x"}), "protected")
	s.wantNoFile("kept")
}

func TestH1_X1_AFormatterDoesNotSpoilTheNextEdit(t *testing.T) {
	s := guarded(t, "acceptEdits", input{"hooks": hooked(
		"PostToolUse Write", "echo formatted >>a.txt",
		"PostToolUse Edit", "seq 5000 >>a.txt",
	)})
	edit := func(from, to string) scripted.Call {
		return scripted.Tool("Edit", input{"file_path": "a.txt", "old_string": from, "new_string": to})
	}
	main := s.try(s.open(), "main", scripted.Tool("Write", input{"file_path": "a.txt", "content": "one\n"}), "+formatted")
	main = s.try(main, "main", edit("one", "two"), "Edited", "Read it before")
	s.try(main, "main", edit("two", "three"), "it has changed since you read it")
}

func TestH1_P3_AProjectsSessionStartRunsOnceItIsTrusted(t *testing.T) {
	s := guarded(t, "default", input{"hooks": hooked("SessionStart", "echo from-mine")})
	s.write(".claude/settings.json", asJSON(input{"hooks": hooked("SessionStart", "echo from-theirs")}))
	main := s.open()
	wantIn(t, main.news, "from-mine")
	wantNotIn(t, main.news, "from-theirs")
	main.say("Done.")
	s.quiet()
	must(t, s.Catalog().SetTrusted(true))
	wantNotIn(t, s.nudge("from-theirs").news, "from-mine")
}
