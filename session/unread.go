package session

import (
	"fmt"
	"slices"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// unread is the end of a history, which the model has yet to answer. It follows
// a summary word for word: a summary of a file that was just read would only
// have the model read it again.
type unread struct{ results, messages []transcript.Block }

// splitUnread returns the history to summarise, and what follows the summary.
// withResults takes out the results of the last step too.
func splitUnread(history []*transcript.Entry, withResults bool) (read []*transcript.Entry, u unread) {
	end := len(history)
	for end > 0 && !slices.Contains([]transcript.Kind{transcript.Reply, transcript.Result, transcript.Summary}, history[end-1].Kind) {
		end--
	}
	for _, e := range history[end:] {
		if !e.Topical {
			u.messages = append(u.messages, e.Blocks...)
		}
	}
	read = slices.Clone(history[:end])
	last := lastReply(read)
	if !withResults || last < 0 {
		return read, u
	}
	for _, call := range read[last].Calls() {
		for i, e := range read[last:] {
			if e.Kind == transcript.Result && e.Blocks[0].CallID == call.CallID {
				text := prompt.Returned(call.Name, string(call.Input), e.Blocks[0].Text, e.Blocks[0].IsError)
				u.results = append(append(u.results, transcript.Block{Type: transcript.Text, Text: text}), e.Blocks[1:]...)
				read[last+i] = result{Text: prompt.AfterSummary}.entry(call)
			}
		}
	}
	return read, u
}

func (u unread) tokens() int { return tokens(u.results) + tokens(u.messages) }

// fit returns the blocks in about room tokens, with at most so many images.
// Results give way first, and leave a third of the room for the work that follows.
func (u unread) fit(room, images int) (blocks []transcript.Block, cutMessage bool) {
	messages, cutMessage := fitBlocks(u.messages, room, &images)
	results, cutResult := fitBlocks(u.results, room*2/3-tokens(messages), &images)
	if cutResult {
		results = append(results, transcript.Block{Type: transcript.Text, Text: prompt.Note(prompt.ResultsCut)})
	}
	return append(results, messages...), cutMessage
}

// fitBlocks keeps short texts whole, and has long ones share the rest of the room.
func fitBlocks(blocks []transcript.Block, room int, images *int) (fitted []transcript.Block, cut bool) {
	const leastBytes = 1000
	fitted = slices.Clone(blocks)
	sizes := make([]int, len(fitted))
	for i, b := range slices.Backward(fitted) {
		switch {
		case b.Type != transcript.Image:
			sizes[i] = len(b.Text)
		case *images > 0 && room >= imageTokens:
			*images, room = *images-1, room-imageTokens
		default:
			fitted[i], cut = transcript.Block{Type: transcript.Text, Text: prompt.ImageLeftOut}, true
		}
	}
	share := max(prompt.Share(sizes, int(float64(room)*bytesPerToken)), leastBytes)
	for i, size := range sizes {
		if size > share {
			fitted[i].Text, cut = abridge(fitted[i].Text, share), true
		}
	}
	return fitted, cut
}

// abridge cuts the middle out of a text. It starts no line, so quoted text stays quoted (R4).
func abridge(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return fmt.Sprintf("%s [… %d bytes left out …] %s", cut.Head(text, size/3), len(text)-size, cut.Tail(text, size-size/3))
}
