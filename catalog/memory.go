package catalog

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/brood/brood/catalog/cut"
)

// How much of MEMORY.md joins an agent's instructions (A12).
const (
	memoryLines = 200
	memoryBytes = 25_000
)

// Memory returns an agent's memory folder, with links resolved, and the text that joins its instructions
// (A12). Both are empty if it has none. It reads the disk, and does not create the folder.
func (c *Catalog) Memory(a *Agent) (dir, text string, err error) {
	if dir, err = c.memoryDir(a); dir == "" {
		return "", "", err
	}
	notes, err := readMemory(dir)
	if err != nil {
		return "", "", fmt.Errorf("reading the memory of %s in %s: %w", a.Name, dir, err)
	}
	text = fmt.Sprintf("# Memory\nThe folder %s is yours and outlasts this task. Keep what later tasks should know there: "+
		"an index in MEMORY.md, of which the first %d lines are shown here, and detail in other files.\n\n%s", dir, memoryLines, notes)
	return dir, text, nil
}

func (c *Catalog) memoryDir(a *Agent) (string, error) {
	name := fileName(strings.ReplaceAll(a.Name, ":", "-"))
	if name != strings.ReplaceAll(a.Name, ":", "-") {
		name += "-" + shortHash(a.Name)[:8] // Two names never share a folder.
	}
	switch a.Memory {
	case "":
		return "", nil
	case "user":
		return canonical(under(c.options.configDir(), "agent-memory", name)), nil
	}
	folder := map[string]string{"project": "agent-memory", "local": "agent-memory-local"}[a.Memory]
	dir := under(c.Root, ".claude", folder, name)
	// The agent may write there unasked, so a link that a repository ships must not choose the place.
	for path := dir; path != c.Root; path = filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			return "", fmt.Errorf("agent %s cannot keep its memory in %s: %s is a link or a file; make it a folder", a.Name, dir, path)
		}
	}
	return dir, nil
}

func readMemory(dir string) (string, error) {
	if info := stat(filepath.Join(dir, "MEMORY.md")); info == nil || !info.Mode().IsRegular() {
		return "MEMORY.md is empty so far.", nil
	}
	f, err := os.OpenInRoot(dir, "MEMORY.md")
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, 4*memoryBytes))
	if err != nil {
		return "", err
	}
	whole, err := decode(data)
	lines := strings.SplitAfterN(whole, "\n", memoryLines+1)
	notes := cut.Head(strings.Join(lines[:min(len(lines), memoryLines)], ""), memoryBytes)
	if len(notes) < len(whole) {
		notes += "\n[MEMORY.md goes on. Read the rest if you need it, and shorten it.]"
	}
	return strings.TrimSpace(notes), err
}
