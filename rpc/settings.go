package rpc

import (
	"cmp"
	"reflect"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/permission"
)

type choices = acp.SessionConfigSelectOptionsUngrouped

func choice(value, name, description string) acp.SessionConfigSelectOption {
	return acp.SessionConfigSelectOption{Value: acp.SessionConfigValueId(value), Name: name, Description: optional(description)}
}

func modeChoices() choices {
	return choices{
		choice(string(permission.Default), "Ask", "Asks before it writes a file or runs a command"),
		choice(string(permission.AcceptEdits), "Accept edits", "Edits the workspace without asking"),
		choice(string(permission.Plan), "Plan", "Reads and plans, and changes nothing"),
		choice(string(permission.DontAsk), "Don't ask", "Refuses whatever no rule allows"),
		choice(string(permission.Bypass), "Bypass permissions", "Runs whatever no rule denies"),
	}
}

// modes repeats the mode option for clients that predate config options.
func modes(settings session.Settings) *acp.SessionModeState {
	state := &acp.SessionModeState{CurrentModeId: acp.SessionModeId(cmp.Or(settings.Mode, string(permission.Default)))}
	for _, c := range modeChoices() {
		state.AvailableModes = append(state.AvailableModes, acp.SessionMode{Id: acp.SessionModeId(c.Value), Name: c.Name, Description: c.Description})
	}
	return state
}

func (f *follower) configOptions(settings session.Settings) []acp.SessionConfigOption {
	var agents, offered choices
	c := f.conversation.Catalog().Current()
	for _, a := range c.Agents {
		if a.Name != catalog.Claude && a.Name != catalog.Fork && !a.Worktree {
			agents = append(agents, choice(a.Name, a.Name, firstLine(a.Description)))
		}
	}
	if client, err := f.Engine.Models(c); err == nil {
		for _, m := range current(client) {
			offered = append(offered, choice(m.Ref(), m.Name, m.Provider))
		}
	}
	levels := choices{choice("default", "Default effort", "")}
	for _, level := range efforts() {
		levels = append(levels, choice(level, level, ""))
	}
	return []acp.SessionConfigOption{
		configOption("mode", "Permission mode", "mode", cmp.Or(settings.Mode, string(permission.Default)), modeChoices()),
		configOption("model", "Model", "model", cmp.Or(settings.Model, "default"), offered),
		configOption("effort", "Effort", "thought_level", cmp.Or(settings.Effort, "default"), levels),
		configOption("agent", "Agent", "_brood_agent", cmp.Or(settings.Agent, catalog.GeneralPurpose), agents),
	}
}

func configOption(id, name, category, value string, options choices) acp.SessionConfigOption {
	// A model that no list has, or an agent whose file has gone, is still the one in use.
	if !slices.ContainsFunc(options, func(o acp.SessionConfigSelectOption) bool { return string(o.Value) == value }) {
		options = slices.Insert(options, 0, choice(value, value, ""))
	}
	return acp.SessionConfigOption{Select: &acp.SessionConfigOptionSelect{
		Id: acp.SessionConfigId(id), Name: name, Category: new(acp.SessionConfigOptionCategory(category)),
		CurrentValue: acp.SessionConfigValueId(value), Options: acp.SessionConfigSelectOptions{Ungrouped: &options},
	}}
}

func (s *server) setConfigOption(_ *request, p acp.SetSessionConfigOptionRequest) (*acp.SetSessionConfigOptionResponse, error) {
	if p.ValueId == nil || p.ValueId.Value == "" {
		return nil, invalid("value must be the id of one of the option's values")
	}
	var change session.Settings
	field := map[acp.SessionConfigId]*string{
		"mode": &change.Mode, "model": &change.Model, "effort": &change.Effort, "agent": &change.Agent,
	}[p.ValueId.ConfigId]
	if field == nil {
		return nil, invalid("configId must be mode, model, effort or agent")
	}
	*field = string(p.ValueId.Value)
	f, err := s.follower(string(p.ValueId.SessionId))
	if err != nil {
		return nil, err
	}
	if err := f.conversation.Configure(change); err != nil {
		return nil, err
	}
	return &acp.SetSessionConfigOptionResponse{ConfigOptions: f.configOptions(status(f.conversation).Settings)}, nil
}

func (s *server) setMode(_ *request, p acp.SetSessionModeRequest) (protocol.Empty, error) {
	if p.ModeId == "" {
		return protocol.Empty{}, invalid("modeId is required")
	}
	return s.change(string(p.SessionId), func(f *follower) error {
		return f.conversation.Configure(session.Settings{Mode: string(p.ModeId)})
	})
}

func (s *server) setTitle(_ *request, p protocol.TitleParams) (*protocol.TitleResult, error) {
	if p.SessionID == "" {
		return nil, errNoSessionID
	}
	title, err := s.Engine.Rename(p.SessionID, p.Title)
	return &protocol.TitleResult{Title: title}, s.noConversation(p.SessionID, err)
}

// sendChoices sends the settings if they have changed and, with reread, the options and commands if the catalog has.
func (f *follower) sendChoices(now session.Settings, reread bool) {
	was := f.settings
	if f.settings = now; now == was && !reread {
		return
	}
	f.sendCommands()
	if options := f.configOptions(now); !reflect.DeepEqual(options, f.options) {
		f.options = options
		f.update(f.id, acp.SessionConfigOptionUpdate{SessionUpdate: "config_option_update", ConfigOptions: options})
	}
	if now.Mode != was.Mode {
		f.update(f.id, acp.SessionCurrentModeUpdate{SessionUpdate: "current_mode_update", CurrentModeId: modes(now).CurrentModeId})
	}
}

// catalogChanged brings the pickers of an idle conversation up to date (A1).
func (f *follower) catalogChanged() {
	f.sending.Lock()
	defer f.sending.Unlock()
	if f.revision > 0 && f.ctx.Err() == nil {
		f.sendChoices(f.settings, true)
	}
}

func (f *follower) sendCommands() {
	commands := f.conversation.Commands()
	if slices.Equal(commands, f.commands) {
		return
	}
	f.commands = commands
	list := []acp.AvailableCommand{}
	for _, c := range commands {
		command := acp.AvailableCommand{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			command.Input = &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: c.Hint}}
		}
		list = append(list, command)
	}
	f.update(f.id, acp.SessionAvailableCommandsUpdate{SessionUpdate: "available_commands_update", AvailableCommands: list})
}
