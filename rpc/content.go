package rpc

import (
	"encoding/base64"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/session/transcript"
)

// promptBlocks turns ACP content into the person's message. Editors cut a sentence
// at each file that it mentions, so text and links are joined again, and whatever
// is attached follows them.
func promptBlocks(content []acp.ContentBlock) ([]transcript.Block, error) {
	var text strings.Builder
	var attached []transcript.Block
	for i, c := range content {
		switch {
		case c.Text != nil:
			if i > 0 && content[i-1].Text != nil {
				text.WriteString("\n\n")
			}
			text.WriteString(c.Text.Text)
		case c.ResourceLink != nil:
			if sofar := text.String(); sofar != "" && !strings.ContainsAny(sofar[len(sofar)-1:], " \n(") {
				text.WriteString(" ")
			}
			text.WriteString("`" + location(c.ResourceLink.Uri) + "`")
		default:
			block, err := attachment(c)
			if err != nil {
				return nil, err
			}
			attached = append(attached, block)
		}
	}
	if strings.TrimSpace(text.String()) != "" {
		attached = slices.Insert(attached, 0, transcript.Block{Type: transcript.Text, Text: text.String()})
	}
	if len(attached) == 0 {
		return nil, invalid("the prompt is empty")
	}
	return attached, nil
}

func attachment(c acp.ContentBlock) (transcript.Block, error) {
	switch {
	case c.Image != nil:
		return imageBlock(c.Image.MimeType, c.Image.Data)
	case c.Resource != nil && c.Resource.Resource.TextResourceContents != nil:
		r := c.Resource.Resource.TextResourceContents
		return transcript.Block{Type: transcript.Text, Text: "`" + location(r.Uri) + "`:\n" + Fenced(r.Text)}, nil
	case c.Resource != nil && c.Resource.Resource.BlobResourceContents != nil:
		if r := c.Resource.Resource.BlobResourceContents; r.MimeType != nil && strings.HasPrefix(*r.MimeType, "image/") {
			return imageBlock(*r.MimeType, r.Blob)
		}
	}
	return transcript.Block{}, invalid("a prompt may hold text, images, text resources and resource links")
}

func imageBlock(mimeType, encoded string) (transcript.Block, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		return transcript.Block{}, invalid("an image's data must be base64, and not empty")
	}
	return transcript.Block{Type: transcript.Image, MediaType: mimeType, Data: data}, nil
}

// location gives a file's URI as the path that the tools take, with any range of lines.
func location(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" {
		return uri
	}
	path := u.Path
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	path = filepath.FromSlash(path)
	if u.Fragment != "" {
		path += "#" + u.Fragment
	}
	return path
}

// Fenced returns text as a Markdown code block that nothing in it can close.
func Fenced(text string) string {
	longest, run := 2, 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
