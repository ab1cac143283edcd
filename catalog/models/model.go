// Package models knows models' ids, windows and prices: from a small table,
// from providers' own lists and from the person's overrides (V4).
package models

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Model is one model at one provider. Zero fields are not known.
type Model struct {
	Provider string `json:"provider,omitempty"`
	ID       string `json:"id"`
	Name     string `json:"name,omitempty"`
	// Family is the alias that can mean this model, such as "opus" (M2).
	Family string `json:"family,omitempty"`
	// Window and MaxOutput are in tokens.
	Window    int `json:"contextWindow,omitempty"`
	MaxOutput int `json:"maxOutput,omitempty"`
	// Efforts are the levels that the model takes, lowest first.
	Efforts []string `json:"efforts,omitempty"`
	Price   *Price   `json:"price,omitempty"`
	// Deprecated models still run, but no alias means them.
	Deprecated bool `json:"deprecated,omitempty"`
}

// Ref is the model's name in settings and transcripts: "provider/id".
func (m Model) Ref() string { return m.Provider + "/" + m.ID }

// Or fills what m does not know from other.
func (m Model) Or(other Model) Model {
	m.Name, m.Family = cmp.Or(m.Name, other.Name), cmp.Or(m.Family, other.Family)
	m.Window, m.MaxOutput = cmp.Or(m.Window, other.Window), cmp.Or(m.MaxOutput, other.MaxOutput)
	m.Price, m.Deprecated = cmp.Or(m.Price, other.Price), m.Deprecated || other.Deprecated
	if m.Efforts == nil {
		m.Efforts = other.Efforts
	}
	return m
}

// Levels lists every effort, lowest first.
func Levels() []string { return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"} }

// Effort returns the level to send for the one wanted: the highest that the
// model takes and that is not above it, else its lowest. So a child on a small
// model can inherit any effort. It is empty for the model's default.
func (m Model) Effort(wanted string) string {
	levels := Levels()
	rank := slices.Index(levels, wanted)
	if rank < 0 || len(m.Efforts) == 0 {
		return ""
	}
	best := m.Efforts[0]
	for _, level := range m.Efforts {
		if slices.Index(levels, level) <= rank {
			best = level
		}
	}
	return best
}

// ThinkingBudget is the tokens that stand for a level, with a model that takes a budget in its place.
func ThinkingBudget(effort string) int {
	switch effort {
	case "none", "minimal":
		return 512
	case "low":
		return 2048
	case "medium":
		return 8192
	}
	return 24576
}

// A Price is in US dollars for a million tokens. A cache price of zero is not
// stated, and those tokens are charged as input.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty"`
	CacheWrite float64 `json:"cacheWrite,omitempty"`
	// Long replaces the price for a request of more than Above input tokens.
	Above int    `json:"above,omitempty"`
	Long  *Price `json:"long,omitempty"`
}

// For returns the rates of a request with this many input tokens.
func (p Price) For(input int) Price {
	if p.Long != nil && input > p.Above {
		p = *p.Long
	}
	p.CacheRead, p.CacheWrite = cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)
	return p
}

// Canonical strips what a host adds to a model's id: a vendor or region before
// it, and a date or revision after. "us.anthropic.claude-opus-4-5-20251101-v1:0"
// and "anthropic/claude-opus-4.5" are both "claude-opus-4-5".
func Canonical(id string) string {
	id = strings.ToLower(id[strings.LastIndexByte(id, '/')+1:])
	at := strings.Index(id, "claude-")
	if at < 0 {
		if date := len(id) - len(time.DateOnly); date > 1 && id[date-1] == '-' && isDate(id[date:]) {
			return id[:date-1]
		}
		return id
	}
	id = id[at:]
	if end := strings.IndexAny(id, "@:["); end >= 0 {
		id = id[:end]
	}
	words := strings.FieldsFunc(id, func(r rune) bool { return r == '-' || r == '.' })
	words = slices.DeleteFunc(words, func(w string) bool {
		return w == "latest" || len(w) == 8 && isNumber(w) || w[0] == 'v' && isNumber(w[1:])
	})
	return strings.Join(words, "-")
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// IsClaude reports whether the id names one of Anthropic's models, at any host.
func IsClaude(id string) bool { return strings.HasPrefix(Canonical(id), "claude-") }

// Families lists the aliases that mean a family's newest model.
func Families() []string { return []string{"sonnet", "opus", "haiku", "fable"} }

// IsFamily reports whether the name is one of Families.
func IsFamily(name string) bool { return slices.Contains(Families(), name) }

// Family guesses a model's family from its id, for hosts that do not state it.
// A variant such as "claude-opus-5-fast" has none, so no alias means it.
func Family(id string) (family string) {
	rest, ok := strings.CutPrefix(Canonical(id), "claude-")
	if !ok {
		return ""
	}
	for word := range strings.SplitSeq(rest, "-") {
		if IsFamily(word) {
			family = word
		} else if !isNumber(word) {
			return ""
		}
	}
	return family
}

// Version is the first two numbers of an id, as 506 for "claude-opus-5-6" or "gpt-5.6-sol".
func Version(id string) int {
	version, scale := 0, 100
	for word := range strings.FieldsFuncSeq(Canonical(id), func(r rune) bool { return r == '-' || r == '.' }) {
		if n, err := strconv.Atoi(word); err == nil && n < 100 {
			version, scale = version+n*scale, scale/100
		} else if scale < 100 {
			break
		}
	}
	return version
}

// Newest returns the newest active model of a family; of equals, the first.
func Newest(offered []Model, family string) (newest Model, ok bool) {
	for _, m := range offered {
		if family != "" && m.Family == family && !m.Deprecated && (!ok || Version(m.ID) > Version(newest.ID)) {
			newest, ok = m, true
		}
	}
	return newest, ok
}
