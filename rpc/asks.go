package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

// An openAsk is an ask that the client has been sent (K2).
type openAsk struct {
	protocol.Ask
	withdraw context.CancelFunc
}

func (f *follower) sendAsks(asks []session.Ask) {
	for id, open := range f.asks {
		if !slices.ContainsFunc(asks, func(a session.Ask) bool { return a.ID == id }) {
			open.withdraw()
			delete(f.asks, id)
		}
	}
	for _, a := range asks {
		if f.asks[a.ID] != nil {
			continue
		}
		ctx, withdraw := context.WithCancel(f.ctx)
		ask := askOf(f.id, a)
		f.asks[a.ID] = &openAsk{ask, withdraw}
		var await func(context.Context) (session.Answer, error)
		if a.Kind == session.AskQuestions {
			await = f.elicit(ask)
		} else {
			await = f.requestPermission(ask)
		}
		go f.settle(ctx, a.ID, await)
	}
}

// settle passes the client's answer on. Anything but a choice declines, unless the ask or the client has gone.
func (f *follower) settle(ctx context.Context, id int, await func(context.Context) (session.Answer, error)) {
	defer f.rescue("answering an ask", new(error))
	answer, err := await(ctx)
	if ctx.Err() != nil || errors.Is(err, jsonrpc2.ErrClosed) {
		return
	}
	// A client that cancels also answers its asks. The stop must come first, or the refusal starts another request.
	turn, release := f.joinLine(f.id)
	defer release()
	<-turn
	if err := f.conversation.Answer(id, answer); err != nil && !errors.Is(err, session.ErrNotFound) {
		f.Log.Warn("answer not taken", "conversation", f.id, "ask", id)
	}
}

func askOf(conversation string, a session.Ask) protocol.Ask {
	ask := protocol.Ask{
		ID: a.ID, Kind: protocol.AskKind(a.Kind), ConversationID: conversation, SessionID: a.Session, Asker: a.Asker,
		CallID: a.CallID, Tool: a.Tool, Input: a.Input, Title: a.Title, Detail: a.Detail,
	}
	if a.Diff != nil {
		ask.Diff = &protocol.Diff{Path: a.Diff.Path, OldText: a.Diff.Old, NewText: a.Diff.New}
	}
	for _, o := range a.Options {
		ask.Options = append(ask.Options, protocol.Option{OptionID: o.ID, Name: o.Label, Kind: o.Kind})
	}
	for i, q := range a.Questions {
		question := protocol.Question{
			Field: fmt.Sprintf("q%d", i+1), Question: q.Question, Header: q.Header, MultiSelect: q.MultiSelect, Options: []protocol.Choice{},
		}
		for _, o := range q.Options {
			question.Options = append(question.Options, protocol.Choice(o))
		}
		ask.Questions = append(ask.Questions, question)
	}
	return ask
}

func (f *follower) requestPermission(ask protocol.Ask) func(context.Context) (session.Answer, error) {
	to, call := f.placeCall(ask)
	request := acp.RequestPermissionRequest{
		SessionId: acp.SessionId(to), Meta: meta(protocol.AskMeta{Ask: ask}), Options: []acp.PermissionOption{},
		ToolCall: acp.ToolCallUpdate{ToolCallId: acp.ToolCallId(call.ID), Title: acp.PatchSet(call.Title), Kind: acp.PatchSet(acp.ToolKind(call.Kind))},
	}
	if ask.Input != nil {
		request.ToolCall.RawInput = acp.PatchSet(ask.Input)
	}
	var content []acp.ToolCallContent
	if d := ask.Diff; d != nil {
		content = append(content, acp.ToolCallContent{Diff: &acp.ToolCallContentDiff{Type: "diff", Path: d.Path, OldText: d.OldText, NewText: d.NewText}})
	}
	// A title is one line, and the person must see all of what would run.
	if command := gjson.GetBytes(ask.Input, "command").String(); command != "" && call.Kind == string(acp.ToolKindExecute) {
		content = append(content, acp.ToolContent(acp.TextBlock(Fenced(command))))
	}
	if ask.Detail != "" {
		content = append(content, acp.ToolContent(acp.TextBlock(ask.Detail)))
	}
	request.ToolCall.Content = acp.PatchSet(content)
	for _, o := range ask.Options {
		request.Options = append(request.Options, acp.PermissionOption{
			OptionId: acp.PermissionOptionId(o.OptionID), Name: o.Name, Kind: acp.PermissionOptionKind(o.Kind),
		})
	}
	wait := f.call("session/request_permission", request)
	return func(ctx context.Context) (answer session.Answer, err error) {
		var response acp.RequestPermissionResponse
		if err := wait(ctx, &response); err != nil {
			return answer, err
		}
		if chosen := response.Outcome.Selected; chosen != nil &&
			slices.ContainsFunc(ask.Options, func(o protocol.Option) bool { return o.OptionID == string(chosen.OptionId) }) {
			answer.Option = string(chosen.OptionId)
		}
		var more protocol.AnswerMeta
		err = readMeta(response.Meta, &more)
		answer.Feedback = more.Feedback
		return answer, err
	}
}

// placeCall says in which session, and as which call, the client sees an ask.
func (f *follower) placeCall(ask protocol.Ask) (string, protocol.Call) {
	c := f.cursors[ask.SessionID]
	call := describe(transcript.Block{CallID: ask.CallID, Name: ask.Tool, Input: ask.Input}, c.view.Cwd)
	if call.Title = ask.Title; ask.Asker != "" {
		call.Title = ask.Asker + ": " + ask.Title
	}
	to := ask.SessionID
	_, shown := c.calls[ask.CallID]
	if !f.client.subagents && to != f.id {
		to, call.ID = f.id, ask.SessionID+":"+ask.CallID
	}
	if ask.CallID == "" {
		call.ID = fmt.Sprintf("ask-%d", ask.ID)
	} else if !shown && !f.client.paged {
		c.calls[ask.CallID] = false
		f.update(to, toolCall(call))
	}
	return to, call
}

func (f *follower) elicit(ask protocol.Ask) func(context.Context) (session.Answer, error) {
	form := &acp.CreateElicitationForm{
		Message: cmp.Or(ask.Title, "The agent has a question."), Meta: meta(protocol.AskMeta{Ask: ask}),
		Session:         &acp.ElicitationSessionScope{SessionId: acp.SessionId(f.id), ToolCallId: (*acp.ToolCallId)(optional(ask.CallID))},
		RequestedSchema: acp.ElicitationSchema{Type: "object", Properties: map[string]acp.ElicitationPropertySchema{}},
	}
	for _, q := range ask.Questions {
		form.RequestedSchema.Properties[q.Field] = formField(q)
		form.RequestedSchema.Properties[q.Field+"_other"] = acp.ElicitationPropertySchema{
			String: &acp.ElicitationPropertySchemaString{Title: new(q.Header + ": another answer")},
		}
	}
	wait := f.call("elicitation/create", acp.CreateElicitationRequest{Form: form})
	return func(ctx context.Context) (session.Answer, error) {
		var response acp.CreateElicitationResponse
		if err := wait(ctx, &response); err != nil || response.Accept == nil {
			return session.Answer{}, err
		}
		answers := map[string]string{}
		for _, q := range ask.Questions {
			content := response.Accept.Content
			if parts := slices.Concat(texts(content[q.Field]), texts(content[q.Field+"_other"])); len(parts) > 0 {
				answers[q.Question] = strings.Join(parts, ", ")
			}
		}
		return session.Answer{Answers: answers}, nil
	}
}

func formField(q protocol.Question) acp.ElicitationPropertySchema {
	var choices []acp.EnumOption
	for _, o := range q.Options {
		choices = append(choices, acp.EnumOption{Const: o.Label, Title: o.Label, Description: optional(o.Description)})
	}
	if q.MultiSelect {
		return acp.ElicitationPropertySchema{Array: &acp.ElicitationPropertySchemaArray{
			Title: &q.Header, Description: &q.Question, Items: acp.MultiSelectItems{Titled: &acp.TitledMultiSelectItems{AnyOf: choices}},
		}}
	}
	return acp.ElicitationPropertySchema{String: &acp.ElicitationPropertySchemaString{Title: &q.Header, Description: &q.Question, OneOf: choices}}
}

func texts(v acp.ElicitationContentValue) []string {
	switch {
	case v.StringArray != nil:
		return *v.StringArray
	case v.String != nil && *v.String != "":
		return []string{string(*v.String)}
	}
	return nil
}
