package models

import (
	"strings"
	"sync"
)

// Vendors whose models the table lists.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
	Google    = "google"
	DeepSeek  = "deepseek"
)

// table holds list prices as of January 2027, each vendor's default first.
var table = sync.OnceValue(func() map[string][]Model {
	const million, all, noMax, three = 1_000_000, "low medium high xhigh max", "low medium high xhigh", "low medium high"
	// Claude 4.5 thinks only when it is given a budget.
	const budgeted = "none " + three
	row := func(id string, window, output int, efforts string, in, out, read, write float64) Model {
		return Model{
			ID: id, Family: Family(id), Window: window, MaxOutput: output, Efforts: append([]string{}, strings.Fields(efforts)...),
			Price: &Price{Input: in, Output: out, CacheRead: read, CacheWrite: write},
		}
	}
	haiku := row("claude-haiku-5-5", million, 128_000, all, 0.1, 0.5, 0.01, 0.125)
	haiku.Price.Above, haiku.Price.Long = 100_000, &Price{Input: 0.5, Output: 2.5, CacheRead: 0.05, CacheWrite: 0.625}
	// Past a size, OpenAI and Google charge for the whole request twice the input and half as much output again.
	dearer := func(above int, m Model) Model {
		p := m.Price
		p.Above, p.Long = above, &Price{Input: 2 * p.Input, Output: 1.5 * p.Output, CacheRead: 2 * p.CacheRead, CacheWrite: 2 * p.CacheWrite}
		return m
	}
	// Sources disagree on these prices.
	unpriced := func(id string, window, output int, efforts string) Model {
		m := row(id, window, output, efforts, 0, 0, 0, 0)
		m.Price = nil
		return m
	}
	// OpenAI's windows are what is left for input beside the longest output.
	return map[string][]Model{
		Anthropic: {
			row("claude-sonnet-5-6", million, 128_000, all, 2, 10, 0.1, 2.5),
			row("claude-opus-5-6", million, 128_000, all, 4, 20, 0.2, 5),
			row("claude-fable-5-2", million, 128_000, all, 8, 40, 0.2, 10),
			haiku,
			row("claude-sonnet-5-5", million, 128_000, all, 2, 10, 0.1, 2.5),
			row("claude-opus-5-5", million, 128_000, all, 4, 20, 0.2, 5),
			row("claude-fable-5-1", million, 128_000, all, 10, 50, 0.25, 12.5),
			row("claude-fable-5", million, 128_000, all, 10, 50, 1, 12.5),
			row("claude-sonnet-5", million, 128_000, all, 2, 10, 0.2, 2.5),
			row("claude-opus-5", million, 128_000, all, 5, 25, 0.5, 6.25),
			row("claude-opus-4-8", million, 128_000, all, 5, 25, 0.5, 6.25),
			row("claude-opus-4-7", million, 128_000, all, 5, 25, 0.5, 6.25),
			row("claude-opus-4-6", million, 128_000, three+" max", 5, 25, 0.5, 6.25),
			row("claude-sonnet-4-6", million, 64_000, three+" max", 3, 15, 0.3, 3.75),
			row("claude-opus-4-5", 200_000, 64_000, budgeted, 5, 25, 0.5, 6.25),
			row("claude-sonnet-4-5", 200_000, 64_000, budgeted, 3, 15, 0.3, 3.75),
			row("claude-haiku-4-5", 200_000, 64_000, budgeted, 1, 5, 0.1, 1.25),
		},
		OpenAI: {
			dearer(272_000, row("gpt-6.2-sol", 922_000, 128_000, all, 2, 10, 0.1, 2.5)),
			dearer(272_000, row("gpt-6.3-astra", 922_000, 128_000, all, 8, 40, 0.4, 10)),
			dearer(272_000, row("gpt-6.2-astra", 922_000, 128_000, all, 8, 40, 0.4, 10)),
			dearer(272_000, row("gpt-6.1-sol", 922_000, 128_000, all, 2, 10, 0.1, 2.5)),
			dearer(272_000, row("gpt-6.1-terra", 922_000, 128_000, all, 1, 5, 0.05, 1.25)),
			dearer(272_000, row("gpt-6-astra", 922_000, 128_000, all, 10, 50, 1, 12.5)),
			dearer(272_000, row("gpt-6-sol", 922_000, 128_000, "none "+all, 2, 10, 0.2, 2.5)),
			dearer(272_000, row("gpt-6-luna", 922_000, 128_000, "none "+all, 0.1, 0.5, 0.01, 0.125)),
			unpriced("gpt-5.6-sol", 922_000, 128_000, "none "+all),
			dearer(272_000, row("gpt-5.6-terra", 922_000, 128_000, "none "+all, 2, 12, 0.2, 2.5)),
			dearer(272_000, row("gpt-5.6-luna", 922_000, 128_000, "none "+all, 0.2, 1.2, 0.02, 0.25)),
			dearer(272_000, row("gpt-5.5", 922_000, 128_000, noMax, 5, 30, 0.5, 0)),
			dearer(272_000, row("gpt-5.4", 922_000, 128_000, noMax, 2.5, 15, 0.25, 0)),
			row("gpt-5.4-mini", 272_000, 128_000, noMax, 0.75, 4.5, 0.075, 0),
		},
		Google: {
			row("gemini-4-argon", 1<<20, 1<<16, three, 4, 20, 0.2, 0),
			row("gemini-4-carbon", 1<<20, 1<<16, three, 4, 20, 0.2, 0),
			row("gemini-4-neon", 1<<20, 1<<16, noMax, 3, 15, 0.15, 0),
			row("gemini-4-hydrogen", 1<<20, 1<<16, noMax, 1.5, 7.5, 0.075, 0),
			row("gemini-3.8-flash", 1<<20, 1<<16, three, 1.5, 7.5, 0.15, 0),
			dearer(200_000, row("gemini-3.1-pro-preview", 1<<20, 1<<16, three, 2, 12, 0.2, 0)),
			unpriced("gemini-2.5-pro", 1<<20, 1<<16, three),
			row("gemini-2.5-flash", 1<<20, 1<<16, three, 0.3, 2.5, 0.03, 0),
		},
		// These are the rates of DeepSeek's peak hours.
		DeepSeek: {
			row("deepseek-v4-pro", million, 384_000, "low high max", 1.32, 3.96, 0.044, 0),
			row("deepseek-flash", million, 384_000, "low high max", 0.3, 1.2, 0.006, 0),
			row("deepseek-v4-flash", million, 384_000, "low high max", 0.3, 1.2, 0.006, 0), // its former name
		},
	}
})

// Table lists a vendor's models under the vendor's own ids. The result is shared: do not change it.
func Table(vendor string) []Model { return table()[vendor] }

// Vendor guesses who made a model from its id; it is empty for open weights and unknown names.
func Vendor(id string) string {
	switch id = Canonical(id); {
	case strings.HasPrefix(id, "claude-"):
		return Anthropic
	case strings.HasPrefix(id, "gemini-"):
		return Google
	case strings.HasPrefix(id, "deepseek-"):
		return DeepSeek
	case strings.HasPrefix(id, "gpt-oss"):
		return ""
	case strings.HasPrefix(id, "gpt-"), strings.HasPrefix(id, "codex-"), len(id) > 1 && id[0] == 'o' && isNumber(id[1:2]):
		return OpenAI
	}
	return ""
}

// Describe returns what can be said of an id at any host. A model that the table
// lacks gets no price, and the limits of its vendor's nearest older model.
func Describe(id string) (m Model, known bool) {
	canonical, version := Canonical(id), Version(id)
	m = Model{ID: id, Family: Family(id)}
	var nearest Model
	for _, row := range Table(Vendor(id)) {
		if row.ID == canonical {
			return m.Or(row), true
		}
		if v := Version(row.ID); v <= version && v > Version(nearest.ID) {
			nearest = row
		}
	}
	m.Window, m.MaxOutput, m.Efforts = nearest.Window, nearest.MaxOutput, nearest.Efforts
	return m, false
}

// CacheMinimum is the shortest prefix that a model's vendor caches, in tokens.
func CacheMinimum(id string) int {
	version, family := Version(id), Family(id)
	switch vendor := Vendor(id); {
	case vendor == Google && version < 300, family == "opus" && version == 407:
		return 2048
	case vendor == Google, version >= 405 && version < 407 && family != "sonnet" && vendor == Anthropic:
		return 4096
	case vendor == Anthropic && (version > 500 || version == 500 && family != "sonnet"):
		return 512
	}
	return 1024
}
