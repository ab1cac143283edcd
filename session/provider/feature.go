package provider

import (
	"slices"
	"strings"

	"github.com/brood/brood/session/transcript"
)

// A Feature is something that a request can do without, and that only a refusal
// shows a model or an account to lack. Features combine as bits.
type Feature uint8

const (
	Images    Feature = 1 << iota // else one image in a history would fail every later request
	Summaries                     // OpenAI gives reasoning summaries only to verified organisations
)

// refusedFeature reads a failure's wording, since no provider has a code for these.
func refusedFeature(message string) Feature {
	switch message = strings.ToLower(message); {
	case containsAny(message, "support image", "image input is not supported", "unknown variant `image_url`",
		"image_url is only supported", "not a multimodal model", "missing data required for image input"):
		return Images
	case containsAny(message, "reasoning summaries", "reasoning.summary"):
		return Summaries
	}
	return 0
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(text, w) })
}

// lacks returns what the provider has refused for a model, in this process.
func (l *link) lacks(model string) Feature {
	stored, _ := l.refused.Load(model)
	known, _ := stored.(Feature)
	return known
}

// withoutImages returns the entry with a note for the model in place of each image.
func withoutImages(e *transcript.Entry) *transcript.Entry {
	const note = "[An image is left out here, because the model takes none, or its provider refused one as damaged or too large.]"
	bare := &transcript.Entry{Kind: e.Kind}
	for _, b := range e.Blocks {
		if b.Type == transcript.Image {
			b = transcript.Block{Type: transcript.Text, Text: note}
		}
		bare.Blocks = append(bare.Blocks, b)
	}
	return bare
}
