package prompt

import (
	"encoding/json"

	"github.com/brood/brood/session/provider"
)

func define(name, description, required, properties string) provider.Tool {
	schema := `{"type":"object","properties":{` + properties + `}`
	if required != "" {
		schema += `,"required":[` + required + `]`
	}
	return provider.Tool{Name: name, Description: description, Schema: json.RawMessage(schema + `}`)}
}

// Agent describes the tool to a parent whose children may, or may not, delegate in turn (B4, S7).
func Agent(childrenDelegate bool) provider.Tool {
	reach := "Agents cannot start or stop other agents, and can message only you."
	if childrenDelegate {
		reach = "Agents can start agents of their own, down to a depth limit."
	}
	return define("Agent", `Start a subagent on a task. Calls in one response start together; past the limit on running agents they queue. `+reach+`
- It runs in the background, and its report wakes you. Meanwhile do other work or end your turn. Never poll, sleep, redo its task or guess its result.
- Set run_in_background to false only when your very next step needs the reply.
- It knows nothing of this conversation, so write a prompt that stands alone: the goal and its reason, what you know, paths, limits, whether to edit, and what to report.
- Give agents that edit at the same time separate files, or a type that has its own worktree.
- To follow up or correct, use SendMessage: the agent keeps what it has learned. Do not start a new one.
- subagent_type "fork" copies you with your whole context, and needs only a short directive. Fork only when the task needs that context.`,
		`"description","prompt"`,
		`"description":{"type":"string","description":"A title of a few words"},"prompt":{"type":"string","description":"The task"},`+
			`"subagent_type":{"type":"string","description":"A name from the agent directory, or fork. Omit it for a fresh agent like you"},`+
			`"model":{"type":"string","description":"sonnet, opus, haiku, fable or a model id. Usually omit it"},`+
			`"run_in_background":{"type":"boolean","description":"Default true"},`+
			`"name":{"type":"string","description":"A short name to address it by"}`)
}

const messageFields = `"to":{"type":"string"},"message":{"type":"string"},"summary":{"type":"string"}`

// SendMessage describes the tool to a session that can have children.
func SendMessage() provider.Tool {
	return define("SendMessage", `Write to an agent that you started, by id, sub-N, name or description. A running agent reads it before its next step; one that has ended runs again with all that it knew. Either way a report follows, so do not poll. If you are a subagent, "main" is the agent that started you. summary is a few words for the person.`,
		`"to","message"`, messageFields)
}

// MessageMain describes SendMessage to a child at the depth limit (T3).
func MessageMain() provider.Tool {
	return define("SendMessage", `Send "main", the agent that started you, a question or news that cannot wait. Work on, or end your turn to await its answer. Never send your final report this way.`,
		`"to","message"`, messageFields)
}

// TaskStop describes T5.
func TaskStop() provider.Tool {
	return define("TaskStop", `Stop an agent that you started (by id, sub-N, name or description) with everything below it, or a background job (by id). A stopped agent sends no report, and can be messaged later.`,
		`"task_id"`, `"task_id":{"type":"string"}`)
}

// Jobs describes B6.
func Jobs() provider.Tool {
	return define("Jobs", `Your background work: commands, monitors and agents (sub-N). list shows it. read gives a command's output, or the full text of a report that was cut, from a byte offset. wait holds your turn until one job ends; use it only when your next step needs the result, since an ending wakes you anyway.`,
		`"action"`, `"action":{"type":"string","enum":["list","read","wait"]},"id":{"type":"string"},"offset":{"type":"integer"}`)
}

// TodoWrite describes the session's task list.
func TodoWrite() provider.Tool {
	return define("TodoWrite", `Replace the task list that the person sees. Use it for work of several steps, and keep it current.`,
		`"todos"`, `"todos":{"type":"array","items":{"type":"object","properties":{"content":{"type":"string"},`+
			`"status":{"type":"string","enum":["pending","in_progress","completed"]},"activeForm":{"type":"string"}},"required":["content","status"]}}`)
}

// AskUserQuestion describes the root's way to offer choices.
func AskUserQuestion() provider.Tool {
	return define("AskUserQuestion", `Ask the person one to four multiple-choice questions, when a decision is theirs and changes what you do. Put the option that you recommend first. They can always answer in their own words.`,
		`"questions"`, `"questions":{"type":"array","minItems":1,"maxItems":4,"items":{"type":"object","properties":{"question":{"type":"string"},`+
			`"header":{"type":"string","description":"A word or two"},"multiSelect":{"type":"boolean"},`+
			`"options":{"type":"array","minItems":2,"maxItems":4,"items":{"type":"object","properties":{"label":{"type":"string"},"description":{"type":"string"}},"required":["label","description"]}}},`+
			`"required":["question","header","options"]}}`)
}

// ExitPlanMode describes how a root asks to carry out its plan.
func ExitPlanMode() provider.Tool {
	return define("ExitPlanMode", `In plan mode, show the person your finished plan and ask to carry it out. Not for tasks that only need an answer.`,
		``, `"plan":{"type":"string","description":"The plan, in Markdown"}`)
}

// Skill describes H4.
func Skill() provider.Tool {
	return define("Skill", `Load a listed skill's instructions. Do so first when one fits the task.`,
		`"skill"`, `"skill":{"type":"string"},"args":{"type":"string"}`)
}

// UseTool reaches tools that appeared after the tool list was fixed (C1).
func UseTool() provider.Tool {
	return define("UseTool", `Call a tool that a note announced after this list was fixed.`,
		`"tool"`, `"tool":{"type":"string"},"input":{"type":"object"}`)
}
