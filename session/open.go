package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/store"
)

// Client is what the one who opens a conversation brings to it. None of it is stored.
type Client struct {
	// Headless denies whatever would prompt (K2).
	Headless bool
	// NoQuestions means that the client cannot show AskQuestions.
	NoQuestions bool
	// ReadOnly opens a private copy of what is stored, with no lock and no recovery.
	ReadOnly bool
	// Trust trusts the folder for as long as the conversation is open (P3).
	Trust bool
	// Restricted distrusts it, whatever is recorded.
	Restricted bool
	// Allow and Deny are permission rules.
	Allow, Deny []string
	// Agents is the JSON of --agents; MCPServers is an "mcpServers" object as in .mcp.json.
	Agents, MCPServers json.RawMessage
	Tools              []ClientTool

	// recovering stands for no client at all: nothing may start (R8).
	recovering bool
}

// A ClientTool is a tool that the client runs (H6).
type ClientTool struct {
	Name, Description string
	Schema            json.RawMessage
	// ReadOnly tools need no permission.
	ReadOnly bool
	Call     func(ctx context.Context, conversation, session string, input json.RawMessage) (string, error)
}

// Create starts a conversation. Empty settings take their defaults. It works
// with no provider connected; the first message then says what to set.
func (e *Engine) Create(settings Settings, client Client) (*Conversation, error) {
	cwd, err := workingDir(settings.Cwd)
	if err != nil {
		return nil, err
	}
	if err := client.check(); err != nil {
		return nil, err
	}
	st, err := e.openStore()
	if err != nil {
		return nil, err
	}
	c := e.newConversation(st, newID(), cwd, client)
	cat := c.Catalog().Current()
	if c.settings, err = c.check(cat, c.withDefaults(cat, settings), true); err != nil {
		return nil, err
	}
	c.settings.Cwd = cwd

	if c.lock, err = st.TryLock(c.id); err != nil {
		return nil, err
	}
	c.header = store.Header{ID: c.id, Cwd: cwd, Updated: time.Now(), Owner: e.pid}
	c.tree = delegate.New(c.limits())
	c.sessions = []*session{{id: c.id, rules: c.tree.Sessions[delegate.Root], record: record{Cwd: cwd}}}
	ch := &change{Conversation: c, now: c.header.Updated}
	ch.follow()
	ch.stage()
	if c.key, err = st.Create(c.header, &ch.batch); err != nil {
		c.lock.Remove()
		return nil, err
	}
	c.publish(c.root())
	c.greet(cat)
	return e.keep(c)
}

// Open loads and recovers a conversation. One that is open already is returned,
// with this client in place of the last. One that another process owns can be
// read, and is taken over once that process lets go (I8).
func (e *Engine) Open(id string, client Client) (*Conversation, error) {
	if err := client.check(); err != nil {
		return nil, err
	}
	st, err := e.openStore()
	if err != nil {
		return nil, err
	}
	if client.ReadOnly {
		return e.read(st, id, client)
	}
	e.opening.Lock()
	defer e.opening.Unlock()
	if c := e.find(id); c != nil {
		c.client.Store(&client)
		return c, nil
	}
	c, err := e.read(st, id, client)
	if err != nil {
		return nil, err
	}
	var owned *OwnedError
	if err := c.own(); errors.As(err, &owned) {
		c.followOwner()
	} else if err != nil {
		// What is stored can still be read, and the next message tries again.
		c.warn(err.Error())
	} else {
		c.greet(c.Catalog().Current())
	}
	return e.keep(c)
}

// read returns a conversation as it is stored, not yet writable.
func (e *Engine) read(st *store.Store, id string, client Client) (*Conversation, error) {
	c := e.newConversation(st, id, "", client)
	c.unwritable = errors.New("the conversation is open for reading only")
	if err := c.load(); errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("conversation %q: %w", id, err)
	} else if err != nil {
		return nil, err
	}
	c.cwd = c.header.Cwd
	return c, nil
}

// greet tells the person, before anything runs, what is wrong with their files, and starts what needs time.
func (c *Conversation) greet(cat *catalog.Catalog) {
	if err := cat.Err(); err != nil {
		c.warn(err.Error())
		return
	}
	// A client that restricts the folder says so itself, and `brood trust` would not lift it.
	if n := len(cat.Withheld); n > 0 && !c.client.Load().Restricted {
		c.warn(fmt.Sprintf("This folder is not trusted, so %d of its settings that would run or allow something are off. `brood trust` lists them, and `brood trust grant` turns them on.", n))
	}
	for _, d := range cat.Alerts {
		c.warn(d.String())
	}
	c.sharedServers(false)
	c.sessionStartHooks(cat)
}

// workingDir returns a folder's absolute path, with links resolved (S6).
func workingDir(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the working directory %q is not an absolute path", dir)
	}
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("the working directory cannot be used: %w", err)
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the working directory %q is not a folder", dir)
	}
	return real, nil
}

// newID returns a random UUID, which is what hooks and providers expect of a session id.
func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
