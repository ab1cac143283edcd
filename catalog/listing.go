package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brood/brood/catalog/cut"
)

// Bounds, in bytes, on the lists that a model is shown (A10, H4).
const (
	directoryBudget = 12 << 10
	skillsBudget    = 8 << 10
	matchesBudget   = 4 << 10
)

// A listed is one line of such a list.
type listed struct {
	name, description, note string
	scope                   Scope
}

func (e listed) line(width int) string {
	description, _, _ := strings.Cut(e.description, "<example>") // Examples are most of the bulk and add little.
	description = clip(strings.ReplaceAll(cmp.Or(description, e.description), `\n`, " "), width)
	if e.note == "" {
		return "- " + e.name + ": " + description + "\n"
	}
	return "- " + e.name + ": " + description + " (" + e.note + ")\n"
}

// lines writes entries until the budget is spent, and returns those left over.
func lines(entries []listed, budget int, line func(listed) string) (string, []listed) {
	var b strings.Builder
	for i, e := range entries {
		text := line(e)
		if b.Len()+len(text) > budget {
			return b.String(), entries[i:]
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// listing fits entries into a budget: by shorter descriptions, then by bare names for the least local ones,
// and last by leaving some to a search, which hint explains.
func listing(entries []listed, budget int, hint string) string {
	nearness := []Scope{BuiltIn, Client, Managed, Project, User, Plugin}
	slices.SortStableFunc(entries, func(a, b listed) int {
		return slices.Index(nearness, a.scope) - slices.Index(nearness, b.scope)
	})
	for _, width := range []int{1536, 400, 200, 120} {
		if text, left := lines(entries, budget, func(e listed) string { return e.line(width) }); left == nil {
			return text
		}
	}
	described, left := lines(entries, budget/2, func(e listed) string { return e.line(120) })
	named, left := lines(left, budget/2, func(e listed) string { return e.name + ", " })
	text := described + "Also: " + strings.TrimSuffix(named, ", ")
	if left != nil {
		text += fmt.Sprintf(", and %d more", len(left))
	}
	return text + ".\n" + hint + "\n"
}

// search lists the entries that best match the words of a query, or all of them if they are few.
func search(entries []listed, query string) string {
	line := func(e listed) string { return e.line(160) }
	if text, left := lines(entries, matchesBudget, line); left == nil {
		return text
	}
	words := strings.FieldsFunc(strings.ToLower(cut.Head(query, 256)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	scores := make(map[string]int, len(entries))
	for _, e := range entries {
		name, description := strings.ToLower(e.name), strings.ToLower(e.description)
		for _, word := range words {
			scores[e.name] += 3*min(strings.Count(name, word), 1) + min(strings.Count(description, word), 1)
		}
	}
	slices.SortStableFunc(entries, func(a, b listed) int { return scores[b.name] - scores[a.name] })
	text, left := lines(entries, matchesBudget, line)
	return fmt.Sprintf("%sThese match best; other words search the remaining %d.\n", text, len(left))
}

// clip puts text on one line of about n bytes at most.
func clip(text string, n int) string {
	text = strings.Join(strings.Fields(cut.Head(text, 4*n)), " ")
	if len(text) <= n {
		return text
	}
	text = cut.Head(text, n)
	if i := strings.LastIndexByte(text, ' '); i > n/2 {
		text = text[:i]
	}
	return text + "…"
}
