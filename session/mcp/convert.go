package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/session/tool"
)

const (
	maxTools       = 2000 // of one server
	maxName        = 64   // the least that a provider takes
	maxDescription = 4 << 10
	maxError       = 2 << 10
	maxText        = 100_000
	maxImages      = 8
)

// Prefix starts the name of each of a server's tools, however long that is.
func Prefix(server string) string {
	name := "mcp__" + server + "__"
	return name[:min(len(name), maxName-9)]
}

func describe(server string, remote *sdk.Tool) Tool {
	safe := strings.Map(func(c rune) rune {
		if c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			return c
		}
		return '_'
	}, remote.Name)
	return Tool{
		Name: "mcp__" + server + "__" + safe, Description: clip(remote.Description, maxDescription), Schema: ObjectSchema(remote.InputSchema),
		Server: server, ReadOnly: remote.Annotations != nil && remote.Annotations.ReadOnlyHint, remote: remote.Name,
	}
}

// disambiguate ends a name that is too long, or that two tools came to share, with a hash of the original.
func disambiguate(tools []Tool) {
	uses := map[string]int{}
	for _, t := range tools {
		uses[t.Name]++
	}
	for i, t := range tools {
		if len(t.Name) > maxName || uses[t.Name] > 1 && t.Name != "mcp__"+t.Server+"__"+t.remote {
			sum := sha256.Sum256([]byte(t.Server + "\x00" + t.remote))
			tools[i].Name = fmt.Sprintf("%s_%x", t.Name[:min(len(t.Name), maxName-9)], sum[:4])
		}
	}
}

// ObjectSchema supplies the "type" and "properties" that providers insist on. Keys come out sorted, so the bytes are stable (C1).
func ObjectSchema(schema any) json.RawMessage {
	fields := map[string]any{"properties": map[string]any{}}
	given, _ := schema.(map[string]any)
	for name, value := range given {
		if name != "$schema" && value != nil {
			fields[name] = value
		}
	}
	fields["type"] = "object"
	encoded, _ := json.Marshal(fields) // it was decoded from JSON
	return encoded
}

// convert bounds a result, and says what it leaves out (X2).
func convert(result *sdk.CallToolResult) tool.Result {
	out := tool.Result{IsError: result.IsError}
	var texts []string
	binary := func(data []byte, what string) {
		if image, _, err := tool.FitImage(data); err == nil && len(out.Images) < maxImages {
			out.Images = append(out.Images, image)
		} else {
			texts = append(texts, fmt.Sprintf("[%s of %d bytes cannot be shown]", what, len(data)))
		}
	}
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, c.Text)
		case *sdk.ImageContent:
			binary(c.Data, "An image")
		case *sdk.AudioContent:
			binary(c.Data, "Audio")
		case *sdk.ResourceLink:
			texts = append(texts, strings.TrimSpace(fmt.Sprintf("[Resource %s] %s %s", c.URI, c.Name, c.Description)))
		case *sdk.EmbeddedResource:
			if c.Resource != nil && len(c.Resource.Blob) > 0 {
				binary(c.Resource.Blob, "The resource "+c.Resource.URI)
			} else if c.Resource != nil {
				texts = append(texts, "[Resource "+c.Resource.URI+"]\n"+c.Resource.Text)
			}
		}
	}
	if len(texts) == 0 && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		texts = append(texts, string(encoded))
	}
	out.Text = Bound(strings.Join(texts, "\n"))
	return out
}

// Bound makes an outside tool's text fit for a model: valid, not empty, and of limited size.
func Bound(text string) string {
	bounded := cmp.Or(clip(text, maxText), "(The tool returned no text.)")
	if len(text) > maxText {
		bounded += fmt.Sprintf("\n[Cut after %d of %d bytes. For the rest, call the tool with a filter or for a smaller page.]", maxText, len(text))
	}
	return bounded
}

func clip(text string, most int) string { return strings.ToValidUTF8(cut.Short(text, most), "") }
