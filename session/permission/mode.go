package permission

import (
	"fmt"
	"slices"
	"strings"
)

// A Mode says what happens to a call that no rule decides.
type Mode string

const (
	Default     Mode = "default"
	AcceptEdits Mode = "acceptEdits"
	Plan        Mode = "plan"
	DontAsk     Mode = "dontAsk"
	Bypass      Mode = "bypassPermissions"
)

// Modes lists the modes, from the one that grants least to the one that grants most.
func Modes() []Mode { return []Mode{Plan, DontAsk, Default, AcceptEdits, Bypass} }

// ParseMode reads a mode's name in any letter case. "", "auto" and "manual" are Default.
func ParseMode(name string) (Mode, error) {
	folded := strings.ToLower(strings.TrimSpace(name))
	if folded == "" || folded == "auto" || folded == "manual" {
		return Default, nil
	}
	for _, m := range Modes() {
		if strings.EqualFold(folded, string(m)) {
			return m, nil
		}
	}
	return Default, fmt.Errorf("%q is not a permission mode: use default, acceptEdits, plan, dontAsk or bypassPermissions", name)
}

// Narrow returns the mode of a child whose agent file asks for the mode named
// file (A11). A file may always narrow, and a trusted one may turn Default into
// AcceptEdits. An empty or unknown name changes nothing.
func Narrow(conversation Mode, file string, trusted bool) Mode {
	if conversation == "" {
		conversation = Default
	}
	wanted, err := ParseMode(file)
	if err != nil || strings.TrimSpace(file) == "" {
		return conversation
	}
	narrower := slices.Index(Modes(), wanted) < slices.Index(Modes(), conversation)
	if narrower || trusted && conversation == Default && wanted == AcceptEdits {
		return wanted
	}
	return conversation
}
