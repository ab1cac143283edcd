package tool

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// An encoding is a file's byte order mark, or "" if it has none.
type encoding string

func (e encoding) utf16() (order unicode.Endianness, ok bool) {
	if e == "\xff\xfe" {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, e == "\xfe\xff"
}

// decodeFile returns text from which encode makes the same bytes again.
func decodeFile(data []byte) (string, encoding, error) {
	if text, marked := bytes.CutPrefix(data, []byte(utf8BOM)); marked {
		return string(text), utf8BOM, nil
	}
	if !isUTF16(data) {
		return string(data), "", nil
	}
	e := encoding(data[:2])
	text, err := unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().String(string(data))
	if err != nil || !bytes.Equal(e.encode(text), data) {
		return "", e, errors.New("it is not valid UTF-16, so only a command can change it safely")
	}
	return text, e, nil
}

func (e encoding) encode(text string) []byte {
	if order, ok := e.utf16(); ok {
		text, _ = unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text) // it replaces what it cannot encode
	}
	return append([]byte(e), text...)
}

// withLF gives text as Read shows it.
func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// commonEnds returns the lengths of the prefix and the suffix that a and b share, without overlap.
func commonEnds(a, b string) (prefix, suffix int) {
	shorter := min(len(a), len(b))
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

// splice replaces from by to in text, at ascending offsets into withLF(text).
// What from and to share at either end keeps its bytes, and new lines end as the
// line that they join does, so even a file of mixed endings changes only where meant.
func splice(text string, offsets []int, from, to string) string {
	prefix, suffix := commonEnds(from, to)
	removed, added := len(from)-prefix-suffix, to[prefix:len(to)-suffix]
	addedCRLF := strings.ReplaceAll(added, "\n", "\r\n")

	at, seen := 0, 0 // the same place in text and in withLF(text)
	advance := func(offset int) {
		for ; seen < offset; at, seen = at+1, seen+1 {
			if text[at] == '\r' && strings.HasPrefix(text[at:], "\r\n") {
				at++
			}
		}
	}
	var out strings.Builder
	out.Grow(len(text) + len(addedCRLF))
	lineEnd, lastLineEnd := -1, strings.LastIndexByte(text, '\n')
	for _, offset := range offsets {
		kept := at
		advance(offset + prefix)
		out.WriteString(text[kept:at])
		if lineEnd < at {
			if lineEnd = lastLineEnd; at < lastLineEnd {
				lineEnd = at + strings.IndexByte(text[at:], '\n')
			}
		}
		if lineEnd > 0 && text[lineEnd-1] == '\r' {
			out.WriteString(addedCRLF)
		} else {
			out.WriteString(added)
		}
		advance(offset + prefix + removed)
	}
	out.WriteString(text[at:])
	return out.String()
}
