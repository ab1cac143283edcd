package tool

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/internal/cut"
)

// A Display is how a call is shown to the person.
type Display struct {
	// Title is one short line, free of control characters.
	Title string
	// Kind is an ACP tool kind: read, edit, search, execute, fetch, think, switch_mode or other.
	Kind      string
	Locations []Location
	// Diff holds an Edit's two strings, or a Write's content as New.
	Diff *Diff
}

// A Location is a path as the call gave it, which may be relative, and a line or 0.
type Location struct {
	Path string
	Line int
}

// Describe presents any stored call, even a malformed one or one to another
// package's tool. It looks only at its arguments.
func Describe(name string, input json.RawMessage) Display {
	in := gjson.ParseBytes(input)
	field := func(name string) string { return in.Get(name).String() }
	d, subject, path := Display{Kind: "other"}, "", field("file_path")
	switch name {
	case "Read":
		d.Kind, subject = "read", shortPath(path)
	case "Write":
		d.Kind, subject, d.Diff = "edit", shortPath(path), &Diff{Path: path, New: field("content")}
	case "Edit":
		d.Kind, subject, d.Diff = "edit", shortPath(path), &Diff{Path: path, Old: field("old_string"), New: field("new_string")}
	case "Glob", "Grep":
		d.Kind, subject, path = "search", field("pattern"), field("path")
	case "Bash", "Monitor":
		// The command, not the model's account of it, is what the person must see.
		d.Kind, subject = "execute", field("command")
	case "WebFetch":
		d.Kind, subject = "fetch", field("url")
	case "TodoWrite":
		d.Kind = "think"
	case "ExitPlanMode":
		d.Kind = "switch_mode"
	default:
		subject = cmp.Or(field("description"), field("skill"), field("to"), field("task_id"))
	}
	d.Title = headline(name + " " + subject)
	if path != "" && d.Kind != "other" {
		d.Locations = []Location{{Path: path}}
		if name == "Read" {
			d.Locations[0].Line = int(max(0, in.Get("offset").Int()))
		}
	}
	return d
}

// shortPath keeps a path's last two elements.
func shortPath(path string) string {
	parts := strings.Split(filepath.ToSlash(path), "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

// headline makes one short line of any text.
func headline(text string) string {
	words := strings.FieldsFunc(validText(cut.Short(text, 400)), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	return cut.Short(strings.Join(words, " "), 100)
}
