package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

func editTool() *Tool {
	return &Tool{
		Name: "Edit",
		Description: "Replaces exact text in a file that you have read and that has not changed since. " +
			"Copy old_string from Read's output, with its indentation and without the line numbers. " +
			"It must occur once, so include just enough around it, unless replace_all is set. No need to read the file again afterwards.",
		Schema: json.RawMessage(`{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},` +
			`"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"required":["file_path","old_string","new_string"]}`),
		prepare: prepareEdit,
	}
}

func prepareEdit(w *Workspace, input json.RawMessage) (*Call, error) {
	var in struct {
		Path string `json:"file_path"`
		Old  string `json:"old_string"`
		New  string `json:"new_string"`
		All  bool   `json:"replace_all"`
	}
	if err := Decode(input, &in, "file_path", "old_string", "new_string"); err != nil {
		return nil, err
	}
	file, err := w.target("file_path", in.Path)
	if err != nil {
		return nil, err
	}
	from, to := withLF(in.Old), withLF(in.New)
	if from == to {
		return nil, errors.New(`"old_string" and "new_string" are the same, line endings aside`)
	}
	given := Fields{"oldString": in.Old, "newString": in.New, "replaceAll": in.All}
	return change{w, file, "edit", given, func(old *original) (string, string, error) {
		switch {
		case from == "" && old.text == "":
			return in.New, "Created " + file.path + ".", nil
		case from == "":
			return "", "", errors.New("old_string is empty, but the file is not. Give the text to replace")
		case old.info == nil:
			return "", "", errors.New("it does not exist. Find it with Glob, or create it with Write")
		}
		offsets, err := occurrences(withLF(old.text), from, in.All)
		if err != nil {
			return "", "", err
		}
		if len(offsets)*(len(to)-len(from)) > maxFileBytes {
			return "", "", errTooLarge
		}
		outcome := "Edited " + file.path + "."
		if in.All {
			outcome = fmt.Sprintf("Replaced %s in %s.", plural(len(offsets), "occurrence"), file.path)
		}
		return splice(old.text, offsets, from, to), outcome, nil
	}}.call(), nil
}

// occurrences returns where to replace: everywhere, or in the one place that there must be.
func occurrences(text, from string, all bool) ([]int, error) {
	first := strings.Index(text, from)
	if first < 0 {
		return nil, fmt.Errorf("old_string was not found. %s", nearMiss(text, from))
	}
	if !all {
		if next := strings.Index(text[first+1:], from); next >= 0 { // which may overlap the first
			return nil, fmt.Errorf("old_string has %d matches, the first two at lines %d and %d. Include more of the text around it, or set replace_all",
				max(2, strings.Count(text, from)), lineAt(text, first), lineAt(text, first+1+next))
		}
		return []int{first}, nil
	}
	var offsets []int
	for at, i := 0, first; i >= 0; i = strings.Index(text[at:], from) {
		offsets, at = append(offsets, at+i), at+i+len(from)
	}
	return offsets, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// nearMiss says why from may have missed. An inexact match is never applied,
// since in some languages white space is meaning.
func nearMiss(text, from string) string {
	if strings.ContainsRune(from, utf8.RuneError) && !utf8.ValidString(text) {
		return "The file is not UTF-8: match only text around the characters shown as \uFFFD"
	}
	unspaced := strings.NewReplacer(" ", "", "\t", "", "\u00a0", "").Replace
	bareText, bare := unspaced(text), strings.Trim(unspaced(from), "\n")
	if at := strings.Index(bareText, bare); at >= 0 && bare != "" {
		return fmt.Sprintf("The text at line %d differs from it only in white space: copy its tabs and spaces exactly", lineAt(bareText, at))
	}
	firstLine, _, _ := strings.Cut(bare, "\n")
	if strings.Count(bareText, firstLine) == 1 && firstLine != "" {
		return fmt.Sprintf("Its first line is at line %d, but what follows differs: Read from there", lineAt(bareText, strings.Index(bareText, firstLine)))
	}
	return "Copy it exactly from Read's output, without the line numbers"
}
