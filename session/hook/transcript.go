package hook

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/brood/brood/session/transcript"
)

// Transcripts keeps a conversation's transcripts as files for transcript_path, in the shape of
// Claude Code's. The store is the record: these are copies, made when a hook is about to run.
// The zero value is ready, and it is safe for concurrent use.
type Transcripts struct {
	mu      sync.Mutex
	written map[string]int
	closed  bool
}

// Update appends to a session's file in dir the entries that read gives from a position on, and returns its path.
func (t *Transcripts) Update(dir, session string, read func(from int) ([]*transcript.Entry, error)) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	path := filepath.Join(dir, session+".jsonl")
	if t.closed {
		return path, nil
	}
	if t.written == nil {
		// A process that was killed has left its copies.
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
			return path, err
		}
		t.written = map[string]int{}
	}
	entries, err := read(t.written[session])
	if err != nil {
		return path, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return path, err
	}
	t.written[session] += len(entries)
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, e := range entries {
		_ = encoder.Encode(line(session, e)) // Flush reports a failure to write
	}
	return path, errors.Join(out.Flush(), file.Close())
}

// Close ends all writing. The caller removes the folder.
func (t *Transcripts) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}

type object = map[string]any

func line(session string, e *transcript.Entry) object {
	role, content := "user", []object{}
	if e.Kind == transcript.Reply {
		role = "assistant"
	}
	for _, b := range e.Blocks {
		switch b.Type {
		case transcript.Text:
			content = append(content, object{"type": "text", "text": b.Text})
		case transcript.ToolCall:
			content = append(content, object{"type": "tool_use", "id": b.CallID, "name": b.Name, "input": b.Input})
		case transcript.ToolResult:
			content = append(content, object{"type": "tool_result", "tool_use_id": b.CallID, "content": b.Text, "is_error": b.IsError})
		}
	}
	return object{
		"type": role, "sessionId": session, "timestamp": e.At.UTC(), "isMeta": e.Kind == transcript.Note,
		"message": object{"role": role, "content": content},
	}
}
