package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// The tools in this file show the person something, or ask them.

const maxTodos = 200

func (r *run) prepareTodoWrite(call transcript.Block) (*action, error) {
	var in struct {
		Todos []Todo `json:"todos"`
	}
	if err := decode(call, &in, "todos"); err != nil {
		return nil, err
	}
	if len(in.Todos) > maxTodos {
		return nil, fmt.Errorf("invalid input for TodoWrite: a list holds at most %d items", maxTodos)
	}
	for i, todo := range in.Todos {
		if strings.TrimSpace(todo.Content) == "" || !slices.Contains([]string{"pending", "in_progress", "completed"}, todo.Status) {
			return nil, fmt.Errorf(`invalid input for TodoWrite: item %d needs "content", and a "status" of pending, in_progress or completed`, i+1)
		}
		in.Todos[i].Content, in.Todos[i].ActiveForm = prompt.Line(todo.Content, 500), prompt.Line(todo.ActiveForm, 500)
	}
	return &action{run: func(context.Context) result {
		old := []Todo{}
		return r.within(call, func(*change) result {
			old, r.s.Todos = append(old, r.s.Todos...), in.Todos
			return result{Text: "The list is updated."}
		}).withFields(func() tool.Fields { return tool.Fields{"oldTodos": old, "newTodos": in.Todos} })
	}}, nil
}

func (r *run) prepareQuestions(call transcript.Block) (*action, error) {
	var in struct {
		Questions   []Question `json:"questions"`
		Answers     ignored    `json:"answers"`
		Annotations ignored    `json:"annotations"`
		Metadata    ignored    `json:"metadata"`
	}
	if err := decode(call, &in, "questions"); err != nil {
		return nil, err
	}
	if n := len(in.Questions); n < 1 || n > 4 {
		return nil, errors.New("invalid input for AskUserQuestion: ask one to four questions")
	}
	for i, q := range in.Questions {
		repeated := slices.ContainsFunc(in.Questions[:i], func(o Question) bool { return o.Question == q.Question })
		if strings.TrimSpace(q.Question) == "" || repeated || len(q.Options) < 2 || len(q.Options) > 4 {
			return nil, fmt.Errorf("invalid input for AskUserQuestion: question %d needs a text of its own and two to four options", i+1)
		}
	}
	return &action{run: func(ctx context.Context) result {
		if client := r.c.client.Load(); client.NoQuestions && !client.Headless {
			return refusal("The person's editor cannot show these questions. Ask them in your reply instead.")
		}
		answer, err := r.ask(ctx, Ask{Kind: AskQuestions, CallID: call.CallID, Tool: call.Name, Input: call.Input, Title: in.Questions[0].Question, Questions: in.Questions})
		if err != nil {
			return refusal("No answer: %v. Choose sensibly, and say what you assumed.", err)
		}
		if len(answer.Answers) == 0 {
			return refusal("The person declined to answer.%s", feedback(answer))
		}
		lines := []string{"The person answered:"}
		for _, q := range in.Questions {
			lines = append(lines, fmt.Sprintf("- %s → %s", q.Question, cmp.Or(answer.Answers[q.Question], "(no answer)")))
		}
		return result{Text: strings.Join(lines, "\n")}
	}}, nil
}

func feedback(a Answer) string {
	if a.Feedback == "" {
		return ""
	}
	return " They say: " + a.Feedback
}

func (r *run) prepareExitPlanMode(call transcript.Block) (*action, error) {
	var in struct {
		Plan           string  `json:"plan"`
		AllowedPrompts ignored `json:"allowedPrompts"`
	}
	if err := decode(call, &in); err != nil {
		return nil, err
	}
	return &action{run: func(ctx context.Context) result {
		if r.mode() != permission.Plan {
			return refusal("Plan mode is not on, so there is nothing to leave. Go on with the work.")
		}
		if in.Plan == "" {
			// As in Claude Code, the plan may be the text that came with the call.
			if entries, err := r.c.Entries(r.s.id, r.replyAt, r.replyAt+1); err == nil {
				in.Plan = entries[0].Text()
			}
		}
		answer, err := r.ask(ctx, Ask{Kind: AskPlan, CallID: call.CallID, Tool: call.Name, Input: call.Input, Title: "Carry out this plan?", Detail: in.Plan, Options: []Option{
			{optionOnce, "Yes, and ask before edits", optionOnce},
			{optionAlways, "Yes, and accept edits", optionAlways},
			{optionReject, "No, keep planning", optionReject},
		}})
		if err != nil {
			return refusal("The plan was not approved: %v. Give it as your reply.", err)
		}
		mode, approved := map[string]permission.Mode{optionOnce: permission.Default, optionAlways: permission.AcceptEdits}[answer.Option]
		if !approved {
			return refusal("The person wants to keep planning.%s", feedback(answer))
		}
		return r.within(call, func(ch *change) result {
			ch.settings.Mode = string(mode)
			return result{Text: "The person approved the plan. Carry it out."}
		})
	}}, nil
}
