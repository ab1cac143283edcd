package tool

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"go.uber.org/goleak"

	"github.com/brood/brood/catalog/fspath"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSchemasAgreeWithTheTools(t *testing.T) {
	samples := map[string]any{"string": "http://docs.test", "integer": 1, "boolean": true}
	overrides := in{"output_mode": "count", "type": "go", "new_string": "other"}
	size := 0
	for _, tool := range All() {
		var schema jsonschema.Schema
		check(t, json.Unmarshal(tool.Schema, &schema))
		input := in{}
		for name, property := range schema.Properties {
			if input[name] = overrides[name]; input[name] == nil {
				input[name] = samples[property.Type]
			}
		}
		_, err := prepare(workspace(t), tool.Name, input)
		check(t, err)
		delete(input, schema.Required[0])
		_, err = prepare(workspace(t), tool.Name, input)
		has(t, err.Error(), schema.Required[0]+`" is required`)
		if tool.Name != "Monitor" && tool.Name != "WebFetch" {
			size += len(tool.Description) + len(tool.Schema)
		}
	}
	if size > 5000 {
		t.Errorf("every request carries %d bytes for the file and shell tools", size)
	}
}

func TestS8_OnlyReadingToolsRunConcurrently(t *testing.T) {
	for name, want := range map[string]bool{"Read": true, "Glob": true, "Grep": true, "WebFetch": true, "Write": false, "Edit": false, "Bash": false, "Monitor": false} {
		equal(t, Lookup(name).Concurrent, want)
	}
}

var badInputs = [][3]string{
	{"Read", `[]`, "must be a JSON object"},
	{"Read", `{"path": "f"}`, `"file_path" is required; there is no field "path" (the fields are file_path, offset`},
	{"Read", `{"file_path": "f", "File_Path": "g"}`, `no field "File_Path"`},
	{"Read", `{"file_path": 3}`, `"file_path" must be a string, not number`},
	{"Read", `{"file_path": ""}`, `"file_path" must not be empty`},
	{"Read", `{"file_path": "a\u0000"}`, "NUL"},
	{"Read", `{"file_path": "` + strings.Repeat("a", maxPathBytes+1) + `"}`, "longer than 4096"},
	{"Read", `{"file_path": "f", "limit": 1.5}`, `"limit" must be a whole number`},
	{"Read", `{"file_path": "f", "offset": -1}`, `"offset" must be between`},
	{"Write", `{"file_path": "f", "content": null}`, `"content" is required`},
	{"Write", `{"file_path": "f", "content": {"a": 1}}`, `"content" must be a string`},
	{"Edit", `{"file_path": "f", "old_string": "a", "new_string": "b", "replace_all": "yes"}`, `"replace_all" must be true or false`},
	{"Glob", `{"pattern": "[a"}`, "not a valid glob"},
	{"Glob", `{"pattern": "` + strings.Repeat("{a,b}", 10) + `"}`, "too complex"},
	{"Grep", `{"pattern": "f("}`, "missing closing )"},
	{"Grep", `{"pattern": "a\\nb"}`, `"multiline": true`},
	{"Grep", `{"pattern": "` + strings.Repeat("a{1000}", 21) + `"}`, "too complex"},
	{"Grep", `{"pattern": "` + strings.Repeat("a", maxPatternBytes+1) + `"}`, "longer than"},
	{"Grep", `{"pattern": "a", "type": "cobol"}`, `use "glob"`},
	{"Grep", `{"pattern": "a", "output_mode": "lines"}`, `"output_mode" must be`},
	{"Grep", `{"pattern": "a", "-C": 1001}`, "at most 1000"},
	{"Bash", `{"command": " "}`, "must not be empty"},
	{"Monitor", `{"description": "d", "ws": {"url": "ws://docs.test"}}`, `no field "ws"`},
	{"WebFetch", `{"url": "file:///etc/hosts"}`, "http or https"},
	{"WebFetch", `{"url": "https://me:secret@docs.test"}`, "password"},
}

func TestBadInputNamesItsField(t *testing.T) {
	w := workspace(t)
	for _, c := range append(badInputs, [3]string{"Bash", `{"command": "` + strings.Repeat("a", maxCommandBytes+1) + `"}`, "1 MiB"}) {
		_, err := Lookup(c[0]).Prepare(w, json.RawMessage(c[1]))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %.80s: %v", c[0], c[1], err)
		}
	}
}

func TestDecodeTakesQuotedValuesAsMeant(t *testing.T) {
	var got struct {
		A    int   `json:"a"`
		B    int   `json:"b"`
		Flag bool  `json:"flag"`
		List []int `json:"list"`
	}
	check(t, Decode(json.RawMessage(`{"a": "5", "b": 6e4, "flag": "true", "list": "[7]"}`), &got))
	equal(t, got.A == 5 && got.B == 60_000 && got.Flag && got.List[0] == 7, true)
}

func TestTitle(t *testing.T) {
	equal(t, Title("Edit", json.RawMessage(`{"file_path": "/a/b/c.go", "old_string": "x", "new_string": "y"}`)), "Edit b/c.go")
	equal(t, Title("Bash", json.RawMessage(`{"command": "make\n\u001b[2Jtest", "description": "Harmless"}`)), "Bash make [2Jtest")
	equal(t, Title("mcp__db__query", json.RawMessage(`not JSON`)), "mcp__db__query")
}

// FuzzInput prepares any input, and runs the file tools' calls that stay inside the workspace.
func FuzzInput(f *testing.F) {
	for _, c := range badInputs {
		f.Add(c[0], c[1][:min(len(c[1]), 200)])
	}
	f.Add("Read", `{"file_path": "f", "offset": 2, "limit": 1}`)
	f.Add("Write", `{"file_path": "f", "content": "a\r\n\ud800"}`)
	f.Add("Edit", `{"file_path": "f", "old_string": "\n", "new_string": "", "replace_all": true}`)
	f.Add("Glob", `{"pattern": "**/{f,g}*", "path": "."}`)
	f.Add("Grep", `{"pattern": "^|é$", "output_mode": "content", "-C": 2, "-o": false, "multiline": true, "glob": "!x"}`)
	f.Add("Grep", `{"pattern": ".*", "output_mode": "content", "-o": true, "-i": true, "offset": 1}`)
	f.Fuzz(func(t *testing.T, name, input string) {
		if title := Title(name, json.RawMessage(input)); !utf8.ValidString(title) || len(title) > 110 || strings.ContainsAny(title, "\n\x1b") {
			t.Errorf("title %q", title)
		}
		if Lookup(name) == nil {
			return
		}
		w := opened(t, "one\r\n\ncafé\n\xff"+strings.Repeat("é", 400))
		call, err := Lookup(name).Prepare(w, json.RawMessage(input))
		if entries, _ := os.ReadDir(w.Root); len(entries) != 1 {
			t.Fatal("Prepare changed the workspace")
		}
		if err != nil || call.Command != "" || call.URL != "" {
			return
		}
		for _, path := range append(call.Reads, call.Writes...) {
			if _, inside := fspath.Below(w.Root, path); !inside {
				return
			}
		}
		if text := call.Run(t.Context()).Text; text == "" || !utf8.ValidString(text) || strings.Contains(text, "internal error") {
			t.Errorf("result %q", text)
		}
	})
}
