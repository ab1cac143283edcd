package session_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
)

func (w *world) teach(name, header, body string) {
	w.write(".claude/skills/"+name+"/SKILL.md", "---\ndescription: About "+name+".\n"+header+"\n---\n"+body)
}

func useSkill(name, args string) scripted.Call {
	return scripted.Tool("Skill", input{"skill": name, "args": args})
}

func TestH3_P4_InstructionsArriveAtTheStartOnAccessAndOnChange(t *testing.T) {
	s := newStage(t)
	s.write("CLAUDE.md", "House rules.")
	s.write(".claude/rules/go.md", "---\npaths: '*.go'\n---\nGo rules.")
	s.write("lib/CLAUDE.md", "Library rules. @../../home/secret.md")
	s.write("lib/a.go", "package a")
	s.write(filepath.Join(s.home, "secret.md"), "The secret.")
	must(t, os.Symlink(filepath.Join(s.home, "secret.md"), filepath.Join(s.dir, "CLAUDE.local.md")))
	read := scripted.Tool("Read", input{"file_path": "lib/a.go"})

	root := s.open()
	wantIn(t, root.SystemText(), "House rules.")
	wantNotIn(t, string(root.Body), "Go rules.", "Library rules.")
	root.use(read)
	s.next("main", "Go rules.", "Library rules.").use(read)
	s.next("main").say("Read.")
	s.quiet()
	wantIn(t, s.notices(), "CLAUDE.md:1: the import of", "is skipped")

	s.write("CLAUDE.md", "New rules.")
	last := s.nudge("This replaces the earlier version", "New rules.")
	wantEqual(t, "times that a rule was sent", strings.Count(string(last.Body), "Go rules."), 1)
	wantNotIn(t, string(last.Body), "The secret.")
}

func TestH4_TheModelSeesDescriptionsAndLoadsABodyOnUse(t *testing.T) {
	s := newStage(t)
	s.teach("ship", "", "Ship $0 to $1.")
	s.teach("manual", "disable-model-invocation: true", "By hand.")
	s.teach("denied", "", "Forbidden.")
	s.write(".claude/settings.json", `{"permissions": {"deny": ["Skill(denied)"]}}`)
	root := s.open()
	wantIn(t, root.SystemText(), "- ship: About ship.")
	wantNotIn(t, string(root.Body), "Ship $0", "About manual.", "About denied.")
	root.use(useSkill("ship", `v2 "the moon"`), useSkill("manual", ""), useSkill("denied", ""))
	news := s.next("main", "Ship v2 to the moon.", `no skill is named "manual"`, "Skill(denied)").news
	wantNotIn(t, news, "By hand.", "Forbidden.")
}

func TestH4_ThePersonsCommandRunsItsShellOnlyInATrustedFolder(t *testing.T) {
	for trusted, want := range map[bool]string{true: "Fix 12 on low, at 42.", false: "was not run: this folder is not trusted"} {
		s := newStage(t)
		s.client.Trust, s.settings.Effort = trusted, "low"
		s.write(".claude/commands/fix.md", "---\ndescription: Fixes.\nargument-hint: ISSUE\n---\nFix $ARGUMENTS on ${CLAUDE_EFFORT}, at !`echo $((6*7))`.")
		s.teach("hidden", "user-invocable: false", "For the model.")
		s.open().say("Hello.")
		s.quiet()
		wantEqual(t, "commands", slices.Equal(s.Commands()[1:], []session.Command{{Name: "fix", Description: "Fixes.", Hint: "ISSUE"}}), true)

		s.send(s.ID(), "/fix 12")
		s.next("main", want).say("Fixed.")
		s.quiet()
		s.send(s.ID(), "/hidden")
		wantNotIn(t, s.next("main", "/hidden").news, "For the model.")
	}
}

func TestH4_C1_AnInlineSkillChangesToolRulesForItsTurnAndNeverTheModel(t *testing.T) {
	s := newStage(t)
	s.settings.Mode, s.client = "default", session.Client{Headless: true, Trust: true}
	s.teach("mark", "model: haiku\neffort: low\nallowed-tools: Bash(touch *)\ndisallowed-tools: Glob", "Mark it.")
	s.write(".claude/settings.json", `{"permissions": {"deny": ["Bash(touch never)"]}}`)
	failed := func(p *step) (failed []bool) {
		for _, result := range p.LastResults() {
			failed = append(failed, result.IsError)
		}
		return failed
	}
	first := s.open()
	first.use(useSkill("mark", ""))
	s.next("main").use(bash("touch one"), bash("touch never"), look())
	during := s.next("main")
	wantEqual(t, "what failed with the skill", fmt.Sprint(failed(during)), "[false true true]")
	wantEqual(t, "model and effort", during.Model+during.Effort, first.Model+first.Effort)
	during.say("Marked.")
	s.quiet()

	s.nudge().use(bash("touch two"), look())
	wantEqual(t, "what failed a turn later", fmt.Sprint(failed(s.next("main"))), "[true false]")
}

func TestH5_S7_AForkedSkillRunsBesideFullLanesAndItsResultIsTheReply(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1, "depth": 2`)
	s.install("lead")
	s.settings.Agent = "lead"
	s.teach("audit", "context: fork\nagent: Explore\nmodel: opus\neffort: low", "You are auditor. Audit $ARGUMENTS.")
	s.idle("ada")
	before := len(s.requests("You are main."))

	sent := s.send(s.ID(), "/audit the till")
	child := s.next("auditor", "Audit the till.")
	s.wantStates(session.Running, session.Running)
	wantIn(t, child.SystemText(), "The prompt of lead.")
	wantOrder(t, child.Model+" "+child.Effort, "opus", " low")
	wantNotIn(t, child.history(), "You are main.")
	wantNotIn(t, child.offered(), "Agent")
	child.say("The till is sound.")
	wantIn(t, (<-sent.Done).Text, "The till is sound.", "`agent: Explore` was ignored")
	wantEqual(t, "the root's requests", len(s.requests("You are main.")), before)
	wantIn(t, s.nudge().history(), "The till is sound.")
}

func TestH5_AForkedSkillThatFailsIsAFailedTurn(t *testing.T) {
	s := newStage(t)
	s.teach("audit", "context: fork", "You are auditor.")
	sent := s.begin().send(s.ID(), "/audit")
	s.next("auditor").refuse("No credit.")
	wantIn(t, (<-sent.Done).Error, "/audit did not finish", "No credit.")
	s.quiet()
}
