//go:build unix

package hook_test

import (
	"strings"
	"testing"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/hook"
)

func TestLimitOfAReplacedOutput(t *testing.T) {
	var r hook.Runner
	defer r.Close()
	const command = `printf '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": "%0100001d"}}' 0`
	out := run(t.Context(), &r, at(t), hook.Event{Name: hook.PostToolUse}, catalog.Hook{Command: command})
	if out.Output == nil || !strings.HasSuffix(*out.Output, "[cut at 100000 characters]") {
		t.Errorf("%.300v", out)
	}
}
