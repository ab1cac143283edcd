package provider

import (
	"bytes"
	"slices"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/transcript"
)

// imageSize is the length of text that costs about as much as one image.
const imageSize = 6000

// refusals are what a provider has refused of a history, and is sent no more of.
type refusals struct{ reasoning, images bool }

// prepare looks up the encoding of each part of a request and plans its caching.
// It reads none of the bytes that an earlier request has sent.
func prepare(wire Wire, model models.Model, req *Request, refused refusals, lacks Feature) *Call {
	format, ref := wire.Format(), model.Ref()
	call := &Call{
		Effort: model.Effort(req.Effort), Head: req.Prefix.head(wire), Lacks: lacks,
		History: req.History, Pieces: make([]*Piece, len(req.History)),
	}
	shape := cache.Shape{Model: ref, Effort: call.Effort, Key: req.CacheKey, Parts: make([]cache.Part, cache.FirstEntry+len(req.History))}
	copy(shape.Parts, call.Head.parts[:])

	replayKey, lastStretch := format+" replayed", true
	for i, e := range slices.Backward(req.History) {
		key, replay := format, false
		if r := e.Response; e.Kind == transcript.Reply && r != nil {
			if replay = !refused.reasoning && r.Model == ref && r.Format == format; replay {
				key = replayKey
			}
			if r.Model == ref {
				refused = refusals{refused.reasoning || r.Restarted, refused.images || r.ImagesRefused}
			}
		}
		textOnly := (refused.images || lacks&Images != 0) && slices.ContainsFunc(e.Blocks, func(b transcript.Block) bool { return b.Type == transcript.Image })
		if textOnly {
			key += " text only"
		}
		call.Pieces[i] = transcript.Encoded(e, key, func(e *transcript.Entry) *Piece {
			if textOnly {
				e = withoutImages(e)
			}
			return encodeEntry(wire, e, replay)
		})
		shape.Parts[cache.FirstEntry+i] = call.Pieces[i].part
		switch {
		case !lastStretch || i == 0:
		case e.Kind == transcript.Reply:
			shape.Previous, call.previous, lastStretch = cache.FirstEntry+i-1, e.Response, false
		case e.Kind == transcript.Task:
			shape.Common = cache.FirstEntry + i - 1
		}
	}
	call.Shape, call.Plan = shape, cache.Decide(wire.Policy(), &shape)
	return call
}

func encodeEntry(wire Wire, e *transcript.Entry, replay bool) *Piece {
	piece := wire.EncodeEntry(e, replay)
	if cap(piece.Data) > len(piece.Data)+len(piece.Data)/4 {
		piece.Data = bytes.Clone(piece.Data) // it lives as long as the entry
	}
	piece.part = cache.Part{Size: len(piece.Data) + len(piece.After), Digest: cache.Digest(piece.Data, piece.After)}
	for i := range e.Blocks {
		if b := &e.Blocks[i]; b.Type == transcript.Image {
			piece.part.Size = max(piece.part.Size-len(b.Data)*4/3, 0) + imageSize
		}
	}
	return &piece
}

// head returns the prefix in the wire's format, encoding it once.
func (p *Prefix) head(wire Wire) *Head {
	if p == nil {
		return &Head{}
	}
	known, _ := p.encoded.Load().([]*Head)
	for _, h := range known {
		if h.of == p && h.format == wire.Format() {
			return h
		}
	}
	h := &Head{of: p, format: wire.Format()}
	for i, tool := range p.Tools {
		list := &h.OtherTools
		if i < p.Shared {
			list = &h.SharedTools
		}
		*list = append(Join(*list), wire.EncodeTool(tool)...)
	}
	if system := slices.DeleteFunc(slices.Clone(p.System), Blank); len(system) > 0 {
		h.System = wire.EncodeSystem(system)
	}
	for i, data := range [][]byte{h.SharedTools, h.OtherTools, h.System} {
		h.parts[i] = cache.Part{Size: len(data), Digest: cache.Digest(data)}
	}
	p.encoded.Store(append(slices.Clip(known), h))
	return h
}
