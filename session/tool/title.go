package tool

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/cut"
)

// Title names a call in a permission prompt, on one short line that is free of control characters.
// It takes any stored call, even a malformed one or one to another package's tool.
func Title(name string, input json.RawMessage) string {
	field := func(name string) string { return gjson.GetBytes(input, name).String() }
	var subject string
	switch name {
	case "Read", "Write", "Edit":
		subject = shortPath(field("file_path"))
	case "Glob", "Grep":
		subject = field("pattern")
	case "Bash", "Monitor":
		// The command, not the model's account of it, is what the person must see.
		subject = field("command")
	case "WebFetch":
		subject = field("url")
	default:
		subject = cmp.Or(field("description"), field("skill"), field("to"), field("task_id"))
	}
	return headline(name + " " + subject)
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
