//go:build slow && unix

package session_test

import "testing"

func TestLimitOfTheWaitForSessionStartHooks(t *testing.T) {
	s := guarded(t, "default", input{"hooks": hooked("SessionStart", untilFile("heard"), "UserPromptSubmit", "touch heard")})
	s.open().say("Done.")
	s.wantFile("heard", "")
}
