// Command gen writes the JSON Schema, the extension's types and the tables of
// docs/protocol.md from package protocol. Run it with go generate ./rpc/protocol.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/brood/brood/rpc/protocol"
)

func main() {
	root := filepath.Join("..", "..")
	files, err := generate(root)
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the content of each generated file, by its path under root.
func generate(root string) (map[string]string, error) {
	m, err := load(root)
	if err != nil {
		return nil, err
	}
	schema, err := m.schema()
	if err != nil {
		return nil, err
	}
	const manual = "docs/protocol.md"
	page, err := os.ReadFile(filepath.Join(root, manual))
	if err != nil {
		return nil, err
	}
	const begin, end = "<!-- methods: go generate ./rpc/protocol -->\n", "<!-- end of methods -->"
	before, _, begun := strings.Cut(string(page), begin)
	_, after, ended := strings.Cut(string(page), end)
	if !begun || !ended {
		return nil, fmt.Errorf("%s needs the lines %q and %q", manual, begin, end)
	}
	tables := table("To the sidecar", protocol.ToAgent()) + "\n" + table("To the client", protocol.ToClient())
	return map[string]string{
		"docs/protocol.schema.json":     schema,
		"extension/src/protocol.gen.ts": m.typeScript(),
		manual:                          before + begin + tables + end + after,
	}, nil
}

func table(title string, methods []protocol.Method) string {
	cell := func(v any) string {
		switch {
		case v == nil:
			return "notification"
		case isACP(typeOf(v)):
			return "ACP"
		}
		return "`" + nameOf(typeOf(v)) + "`"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n| Method | Params | Result | Purpose |\n|---|---|---|---|\n", title)
	for _, m := range methods {
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", m.Name, cell(m.Params), cell(m.Result), m.Doc)
	}
	return b.String()
}
