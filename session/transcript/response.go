package transcript

import "github.com/brood/brood/cache"

// Response is what the provider said about a reply.
type Response struct {
	// Model is the model that wrote the reply, as "provider/id".
	Model string `json:"model"`
	Stop  Stop   `json:"stop"`
	Usage Usage  `json:"usage"`
	// Format is the wire format that the blocks' Replay fields belong to.
	Format string `json:"format,omitempty"`
	// Restarted means that the provider refused the reasoning before this reply,
	// which was therefore left out, and stays out of later requests (C3).
	Restarted bool `json:"restarted,omitempty"`
	// ImagesRefused says the same of the images before this reply (V2).
	ImagesRefused bool `json:"imagesRefused,omitempty"`
	// Sent fingerprints the request, and Miss is set if it missed the cache (C6).
	Sent *cache.Fingerprint `json:"sent,omitempty"`
	Miss *cache.Miss        `json:"miss,omitempty"`
}

// Stop is why a response ended.
type Stop string

const (
	EndTurn   Stop = "end_turn" // also any reason that Brood does not know
	ToolUse   Stop = "tool_use"
	MaxTokens Stop = "max_tokens"
	Refusal   Stop = "refusal"
)

// Usage is tokens and their price, the same for every provider (C6).
type Usage struct {
	Uncached   int `json:"uncached"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
	Output     int `json:"output"`
	// Cost is in US dollars, and covers only requests whose price is known.
	Cost float64 `json:"cost"`
	// Unpriced is set when some request's price is not known.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Input is every token that was sent.
func (u Usage) Input() int { return u.Uncached + u.CacheRead + u.CacheWrite }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Uncached: u.Uncached + v.Uncached, CacheRead: u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite, Output: u.Output + v.Output,
		Cost: u.Cost + v.Cost, Unpriced: u.Unpriced || v.Unpriced,
	}
}

// Minus returns what is left of u without v, which is a part of it.
func (u Usage) Minus(v Usage) Usage {
	return u.Plus(Usage{Uncached: -v.Uncached, CacheRead: -v.CacheRead, CacheWrite: -v.CacheWrite, Output: -v.Output, Cost: -v.Cost})
}
