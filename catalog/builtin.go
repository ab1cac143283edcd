package catalog

const (
	explorePrompt = `You find things in a codebase and change nothing.
Search widely with Glob and Grep, several calls at once, then read only the parts that matter. Try other names and spellings before you conclude that something is absent. Stop as soon as you can answer.
Reply with the answer first, then the evidence as path:line. Say what you looked for and did not find.`

	planPrompt = `You design a change and do not make it.
Read the code that it touches, its callers and its tests, and follow the patterns already there.
Reply with one recommended plan: ordered steps that name files and functions, how to verify the result, and the risks or open questions. Mention an alternative only if the choice is close.`

	reviewerPrompt = `You review a change and do not edit it.
Unless the task names what to review, take the uncommitted changes (git diff HEAD, and untracked files). Read enough of the surrounding code to know what really happens. Look for wrong results, lost data, races, security holes and missing tests; leave style to the linter.
Reply with findings, worst first. For each give path:line, the input or state that makes it fail, and a fix. Report only what you traced in the code. If you found nothing, say so and say what you checked.`

	workerPrompt = `You carry out one coding task in a git worktree of your own. Your changes are reviewed before anyone merges them.
Work only in your working directory. Read before you edit, follow the conventions there, and keep to the task. Run the tests that cover your change. What you leave uncommitted is committed for you; do not merge, push or switch branches.
Reply with what you changed, what you ran and its result, and anything left undone.`
)

// builtIns are the agents of A6. Each lists Agent, which it gets only as the root (S7).
func builtIns() []*Agent {
	reading := []string{"Read", "Glob", "Grep", "Bash", "WebFetch", "Agent", "SendMessage", "TaskStop", "AskUserQuestion", "ExitPlanMode"}
	agents := []*Agent{
		{Name: GeneralPurpose, Description: "A fresh session of the calling agent, for any task. The default."},
		{Name: Claude, Description: "Another name for general-purpose."},
		{
			Name: "Explore", Description: "Finds code and answers questions about it.",
			Prompt: explorePrompt, Tools: reading, ReadOnly: true, OmitInstructions: true,
		},
		{
			Name: "Plan", Description: "Studies the code and returns a plan for a change.",
			Prompt: planPrompt, Tools: reading, ReadOnly: true, OmitInstructions: true,
		},
		{
			Name: "reviewer", Description: "Reviews a change for bugs.",
			Prompt: reviewerPrompt, Tools: reading, ReadOnly: true,
		},
		{
			Name: "worker", Description: "Makes a change on its own branch, for you to review and integrate.",
			Prompt: workerPrompt, Worktree: true,
		},
	}
	for _, a := range agents {
		a.Origin.Scope = BuiltIn
	}
	return agents
}
