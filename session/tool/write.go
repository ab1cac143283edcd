package tool

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

func writeTool() *Tool {
	return &Tool{
		Name:        "Write",
		Description: "Creates a file, with its folders, or replaces one that you have read and that has not changed since. To change part of a file, use Edit.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"]}`),
		prepare:     prepareWrite,
	}
}

func prepareWrite(w *Workspace, input json.RawMessage) (*Call, error) {
	var in struct {
		Path    string `json:"file_path"`
		Content string `json:"content"`
	}
	if err := Decode(input, &in, "file_path", "content"); err != nil {
		return nil, err
	}
	file, err := w.target("file_path", in.Path)
	if err != nil {
		return nil, err
	}
	return change{w, file, "write", Fields{"content": in.Content}, func(old *original) (string, string, error) {
		if old.info == nil {
			return in.Content, "Created " + file.path + ".", nil
		}
		text := in.Content
		if !utf8.ValidString(old.text) && strings.ContainsRune(text, utf8.RuneError) {
			return "", "", errors.New("it is not UTF-8, and the characters that Read showed as \uFFFD would be lost. Use Edit on the text around them")
		}
		if old.encoding != "" {
			text = strings.TrimPrefix(text, utf8BOM)
		}
		if strings.Contains(old.text, "\n") {
			text = splice(old.text, []int{0}, withLF(old.text), withLF(text))
		}
		return text, "Replaced " + file.path + ".", nil
	}}.call(), nil
}
