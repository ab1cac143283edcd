//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brood/brood/session/provider/scripted"
)

// claudeModel is the newest model that every subject on Anthropic's format knows.
const claudeModel = "claude-sonnet-4-5-20250929"

// A subject is a program under test, and how the scripted model talks to it.
type subject struct {
	key, name string
	// binary is a glob; install, run in the cache, makes it match.
	binary  string
	install []string
	// setup returns the variables, and the files below HOME, that point it at a model.
	setup func(url string) (env []string, files map[string]string)
	// run takes the prompt as one more argument. serve, if set, answers initialize.
	run, serve []string
	initialize string

	read     func(path string) scripted.Call
	delegate func(n int, task string) scripted.Call
	// isolate, if set, starts a child in a worktree.
	isolate func(task string) scripted.Call
	// wait, if set, is how a parent that no report wakes waits for one.
	wait func() scripted.Call
	// lanes is how many children it runs at once.
	lanes int
}

type fields = map[string]any

func readTool(name string) func(string) scripted.Call {
	return func(path string) scripted.Call { return scripted.Tool(name, fields{"file_path": path}) }
}

func agentTool(n int, task string) scripted.Call {
	return scripted.Tool("Agent", fields{"description": fmt.Sprint("Part ", n), "prompt": task, "subagent_type": "general-purpose"})
}

func anthropicEnv(url string) []string {
	return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + scripted.Key}
}

// brood runs as it is shipped: in the default permission mode, with its store on disk.
func brood(cache string) *subject {
	return &subject{
		key: "brood", name: "Brood", binary: filepath.Join(cache, "brood"), lanes: children,
		setup: func(url string) ([]string, map[string]string) { return anthropicEnv(url), nil },
		run:   []string{"run", "--model", claudeModel}, serve: []string{"serve", "--model", claudeModel},
		initialize: `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{}}}`,
		read:       readTool("Read"), delegate: agentTool,
		isolate: func(task string) scripted.Call {
			return scripted.Tool("Agent", fields{"description": "Isolated", "prompt": task, "subagent_type": "worker"})
		},
	}
}

const (
	claudeVersion = "2.1.328"
	codexVersion  = "0.169.0"
	crushVersion  = "0.46.1"
)

func peers(cache string) []*subject {
	npm := func(dir, spec string) []string {
		return []string{"npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", dir, spec}
	}
	claude, codex, crush := "claude-"+claudeVersion, "codex-"+codexVersion, "crush-"+crushVersion
	headless := []string{"-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "bypassPermissions", "--model", claudeModel}
	return []*subject{{
		key: "claude", name: "Claude Code " + claudeVersion, lanes: children,
		install: npm(claude, "@anthropic-ai/claude-code@"+claudeVersion),
		binary:  filepath.Join(cache, claude, "node_modules/@anthropic-ai/claude-code-linux-*/claude"),
		setup: func(url string) ([]string, map[string]string) {
			return append(anthropicEnv(url), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1"), nil
		},
		run: headless, serve: append([]string{"--input-format", "stream-json"}, headless...),
		initialize: `{"type":"control_request","request_id":"1","request":{"subtype":"initialize"}}`,
		read:       readTool("Read"), delegate: agentTool,
		isolate: func(task string) scripted.Call {
			return scripted.Tool("Agent", fields{"description": "Isolated", "prompt": task, "subagent_type": "general-purpose", "isolation": "worktree"})
		},
	}, {
		key: "codex", name: "Codex " + codexVersion, lanes: children,
		install: npm(codex, "@openai/codex@"+codexVersion),
		binary:  filepath.Join(cache, codex, "node_modules/@openai/codex-linux-*/vendor/*/*/codex"),
		setup: func(url string) ([]string, map[string]string) {
			return []string{"MOCK_KEY=" + scripted.Key}, map[string]string{".codex/config.toml": fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.multi_agent_v2 = { enabled = true, max_concurrent_threads_per_session = %d }
model_providers.mock = { name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses" }
`, children+1, url)}
		},
		run: []string{"exec", "--json", "--dangerously-bypass-approvals-and-sandbox"}, serve: []string{"app-server"},
		initialize: `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"broodbench","version":"1"}}}`,
		read: func(path string) scripted.Call {
			return scripted.Tool("exec_command", fields{"cmd": "cat '" + path + "'"})
		},
		delegate: func(n int, task string) scripted.Call {
			return collaborate("spawn_agent", fields{"task_name": fmt.Sprint("part_", n), "message": task, "fork_turns": "none"})
		},
		wait: func() scripted.Call { return collaborate("wait_agent", fields{"timeout_ms": 120_000}) },
	}, {
		key: "crush", name: "Crush " + crushVersion, lanes: 5,
		install: []string{"micromamba", "create", "-y", "-p", filepath.Join(cache, crush), "-c", "conda-forge", "crush=" + crushVersion},
		binary:  filepath.Join(cache, crush, "bin/crush"),
		setup: func(url string) ([]string, map[string]string) {
			model := fmt.Sprintf(`{"provider":"anthropic","model":%q}`, claudeModel)
			return []string{"DO_NOT_TRACK=1"}, map[string]string{".config/crush/crush.json": fmt.Sprintf(
				`{"options":{"disable_metrics":true,"disable_provider_auto_update":true},"providers":{"anthropic":{"base_url":%q,"api_key":%q}},"models":{"large":%s,"small":%s}}`,
				url, scripted.Key, model, model)}
		},
		run: []string{"run", "--quiet"}, read: readTool("view"),
		delegate: func(_ int, task string) scripted.Call { return scripted.Tool("agent", fields{"prompt": task}) },
	}}
}

func collaborate(name string, input fields) scripted.Call {
	call := scripted.Tool(name, input)
	call.Namespace = "collaboration"
	return call
}

// path returns the subject's program, or "" if it is not installed.
func (s *subject) path() string {
	if found, _ := filepath.Glob(s.binary); len(found) > 0 {
		return found[0]
	}
	return ""
}

// install builds Brood and fetches each peer that the cache lacks.
func install(o options, subjects []*subject) error {
	if err := os.MkdirAll(o.cache, 0o755); err != nil {
		return err
	}
	// The cache holds programs that are about to run, and may be in a folder that all can write to.
	var info syscall.Stat_t
	if err := syscall.Lstat(o.cache, &info); err != nil || int(info.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not yours; choose another -cache", o.cache)
	}
	build := []string{"env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", subjects[0].binary, "github.com/brood/brood/cmd/brood"}
	if o.brood != "" {
		build = []string{"cp", o.brood, subjects[0].binary}
	}
	if err := sh("", build...); err != nil {
		return err
	}
	for _, s := range subjects[1:] {
		if s.path() != "" {
			continue
		}
		fmt.Fprintln(os.Stderr, "installing", s.name)
		if err := sh(o.cache, s.install...); err != nil {
			return err
		}
		if s.path() == "" {
			return fmt.Errorf("%s was installed, but nothing matches %s", s.name, s.binary)
		}
	}
	return nil
}
