package prompt

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/cut"
)

// Bounds on what a parent is sent (R4).
const (
	MaxReport = 32 << 10
	MaxBatch  = 128 << 10
)

const (
	headerFinished = "[Subagent finished]"
	headerQuestion = "[Subagent is waiting for your answer]"
	headerMessage  = "[Message from subagent]"
	headerJob      = "[Background job]"
)

// A Report is what one run sends to its parent. Its JSON form is stored.
type Report struct {
	// Handle is "sub-N"; Label adds the title and id.
	Handle   string `json:"handle"`
	Label    string `json:"label"`
	Question bool   `json:"question,omitempty"`
	// Facts are the host's own lines, the status first.
	Facts []string `json:"facts"`
	// Earlier is the public text before Final, the last reply (R3).
	Earlier string `json:"earlier,omitempty"`
	Final   string `json:"final,omitempty"`
}

// Text is all that the child wrote, uncut.
func (r *Report) Text() string { return strings.TrimSpace(r.Earlier + "\n\n" + r.Final) }

// Trim drops text that no rendering would show, and leaves enough for the cut to be marked.
func (r *Report) Trim() {
	r.Earlier, r.Final = cut.Tail(r.Earlier, MaxReport), cut.Head(r.Final, MaxReport)
}

// Batch renders reports as one message of about limit bytes, numbered if there are several (R5).
func Batch(reports []*Report, limit int) string {
	const separator = "\n\n"
	number := func(i int) string {
		if len(reports) == 1 {
			return ""
		}
		return fmt.Sprintf(" %d of %d:", i+1, len(reports))
	}
	texts, sizes := make([]string, len(reports)), make([]int, len(reports))
	for i, r := range reports {
		texts[i] = r.render(number(i), MaxReport)
		sizes[i] = len(texts[i])
	}
	share := Share(sizes, limit-len(separator)*(len(reports)-1))
	for i, r := range reports {
		if sizes[i] > share {
			texts[i] = r.render(number(i), share)
		}
	}
	return strings.Join(texts, separator)
}

// Share returns the most that any one text may have, for all to fit the room.
// Short ones stay whole, and long ones share the rest.
func Share(sizes []int, room int) int {
	for done, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - done); size > share {
			return share
		}
		room -= size
	}
	return math.MaxInt
}

func (r *Report) render(number string, limit int) string {
	const leastFacts = 200 // however small the share, the status shows
	header := headerFinished
	if r.Question {
		header = headerQuestion
	}
	top := header + number + " " + r.Label + "\n" + cut.Head(strings.Join(r.Facts, "\n"), max(limit/3, leastFacts)) + "\n"
	if r.Text() == "" {
		return top + "It wrote nothing."
	}
	if whole := top + Quote(r.Text()); len(whole) <= limit {
		return whole
	}
	mark := fmt.Sprintf(`[Cut here to fit. Jobs {"action":"read","id":%q} gives the full text.]`, r.Handle)
	final := Quote(r.Final)
	room := limit - len(top) - len(mark) - len("\n> \n")
	if len(final) >= room {
		return top + cut.Head(final, room) + "\n" + mark
	}
	// The cut falls inside a quoted line, so that line is opened again.
	return top + mark + "\n> " + strings.TrimLeft(cut.Tail(Quote(r.Earlier), room-len(final)), "> ") + "\n" + final
}

var quoter = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for _, lineEnd := range []string{"\r\n", "\n", "\r", "\v", "\f", "\u0085", "\u2028", "\u2029"} {
		pairs = append(pairs, lineEnd, "\n> ")
	}
	for _, header := range []string{headerFinished, headerQuestion, headerMessage, headerJob} {
		pairs = append(pairs, header, "("+strings.Trim(header, "[]")+")")
	}
	return strings.NewReplacer(pairs...)
})

// Quote marks every line as someone else's words, so that none can pass for a
// header, a host fact or another child's report (R4).
func Quote(text string) string { return "> " + quoter().Replace(strings.TrimRight(text, "\r\n")) }

// Line makes one line, of at most about limit bytes, that holds no header.
func Line(text string, limit int) string {
	return cut.Short(quoter().Replace(strings.Join(strings.Fields(cut.Head(text, 4*limit)), " ")), limit)
}
