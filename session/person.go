package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// Sent is a stored message of the person's.
type Sent struct {
	ID int
	// Done gets the outcome of the run that read the message, or "cancelled" if
	// it was recalled, or stopped before it was read.
	Done <-chan Outcome
}

// Send stores the person's message to the root or a child, idle or running (T4, T7).
// It takes up /commands and @agent.
func (c *Conversation) Send(session string, blocks []transcript.Block) (Sent, error) {
	if err := c.own(); err != nil {
		return Sent{}, err
	}
	l, err := c.compose(session, blocks)
	if err != nil {
		return Sent{}, err
	}
	limits, done := c.limits(), make(chan Outcome, 1)
	sent := Sent{Done: done}
	err = c.edit(func(ch *change) error {
		s, err := ch.session(session)
		if err != nil {
			return err
		}
		kind := delegate.FromPerson
		if l.Command != nil {
			kind = delegate.Command
		}
		ch.tree.Limits = limits
		if sent.ID, err = ch.tree.Write(ch.now, s.number(), kind); err != nil {
			return fmt.Errorf("the message was not sent to this session: %w", err)
		}
		ch.post(sent.ID, l)
		ch.senders[sent.ID] = done
		if ch.header.Title == "" {
			ch.header.Title = cmp.Or(prompt.Line(shown(l.Entry), maxTitle), "Image")
		}
		// Writing starts the spend limit afresh (L6).
		ch.overSpent = false
		ch.then(func() { ch.settleAsks(AskSpend, Answer{Option: optionOnce}) })
		return nil
	})
	return sent, err
}

// compose turns what the person wrote into a letter, or says why it cannot be answered.
func (c *Conversation) compose(session string, blocks []transcript.Block) (*letter, error) {
	e := &transcript.Entry{Kind: transcript.Person, Blocks: slices.DeleteFunc(slices.Clone(blocks), func(b transcript.Block) bool {
		return b.Type == transcript.Text && strings.TrimSpace(b.Text) == ""
	})}
	if len(e.Blocks) == 0 {
		return nil, errors.New("the message is empty")
	}
	if err := checkBlocks(e.Blocks); err != nil {
		return nil, err
	}
	cat := c.Catalog().Current()
	if err := c.usable(cat); err != nil {
		return nil, err
	}
	c.mu.Lock()
	s, err := c.session(session)
	model := ""
	if err == nil {
		model = c.modelOf(s)
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if _, err := c.connect(cat).Resolve(model); err != nil {
		return nil, err
	}

	typed := e.Text()
	l := &letter{Entry: e}
	extra, err := c.promptHooks(cat, s, typed)
	if err != nil {
		return nil, err
	}
	if err := c.takeCommand(cat, s, l); err != nil {
		return nil, err
	}
	if s.isRoot() {
		extra = append(extra, mentionNotes(cat, typed)...)
	} else if first := &e.Blocks[0]; first.Type == transcript.Text {
		first.Text = prompt.FromPerson(first.Text)
	}
	for _, text := range extra {
		e.Blocks = append(e.Blocks, transcript.Block{Type: transcript.Text, Text: prompt.Note(text)})
	}
	if e.Text() != typed {
		e.Display = typed
	}
	return l, nil
}

// checkBlocks mends or refuses what a provider would refuse in this request and every later one.
func checkBlocks(blocks []transcript.Block) error {
	for i, b := range blocks {
		switch b.Type {
		case transcript.Text:
			blocks[i].Text = strings.ToValidUTF8(b.Text, "\uFFFD")
		case transcript.Image:
			image, _, err := tool.FitImage(b.Data)
			if err != nil {
				return InvalidError{err}
			}
			blocks[i].MediaType, blocks[i].Data = image.MediaType, image.Data
		default:
			return fmt.Errorf("a message holds text and images, not %q", b.Type)
		}
	}
	return nil
}

// Recall takes back a message of the person's that has not been read (T4).
func (c *Conversation) Recall(message int) error {
	if err := c.own(); err != nil {
		return err
	}
	return c.edit(func(ch *change) error {
		if !ch.tree.Recall(ch.now, message) {
			return fmt.Errorf("message %d cannot be recalled, since it is not among the unread ones: %w", message, ErrNotFound)
		}
		ch.unpost(message)
		ch.cancelSender(message)
		return nil
	})
}

// cancelSender tells whoever waits on a message that no run is about to read it.
func (ch *change) cancelSender(message int) {
	ch.then(func() {
		if done, ok := ch.senders[message]; ok {
			delete(ch.senders, message)
			done <- Outcome{Stop: stopCancelled}
		}
	})
}
