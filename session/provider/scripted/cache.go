package scripted

import (
	"hash/maphash"
	"sync"
)

const (
	bytesPerToken = 4
	maxMarkers    = 4
	lookBack      = 20
)

// A block is one cacheable part of a request.
type block struct {
	// prefix and bytes cover the request up to the block's end.
	prefix uint64
	bytes  int
	// position is as the look-back counts.
	position int
	marked   bool
}

// The kinds of block that count in a way of their own.
const (
	plainBlock = iota
	callBlock
	resultBlock
	reasoningBlock
)

// A chain gathers a request's blocks.
type chain struct {
	seed maphash.Seed
	// mergeRuns makes a run of calls, or of results, one position. Only Anthropic's own API is known to.
	mergeRuns bool
	blocks    []block
	last      block
	kind      int
	// bound is the prefix to which reasoning is bound: it leaves out settings and other reasoning.
	bound uint64
}

func (c *chain) link(prefix, digest uint64) uint64 {
	return maphash.Comparable(c.seed, [2]uint64{prefix, digest})
}

// setting adds something that invalidates the cache from here on and is not billed.
func (c *chain) setting(text string) {
	c.last.prefix = c.link(c.last.prefix, maphash.String(c.seed, text))
}

// mix is setting for something that reasoning is bound to as well.
func (c *chain) mix(text string) {
	c.setting(text)
	c.bound = c.link(c.bound, maphash.String(c.seed, text))
}

// add appends a block, and reports whether it is a breakpoint. The marker is no part of the prefix.
func (c *chain) add(kind int, b members) (marked bool) {
	var digest uint64
	for i := range b {
		if name := b[i].name; name == "cache_control" || name == "prompt_cache_breakpoint" {
			marked = true
		} else {
			digest = c.link(c.link(digest, maphash.String(c.seed, name)), maphash.String(c.seed, b[i].value.Raw))
			c.last.bytes += len(name) + len(`"":,`) + len(b[i].value.Raw)
		}
	}
	if !c.mergeRuns || kind != c.kind || kind != callBlock && kind != resultBlock {
		c.last.position++
	}
	if kind != reasoningBlock {
		c.bound = c.link(c.bound, digest)
	}
	c.kind, c.last.prefix, c.last.marked = kind, c.link(c.last.prefix, digest), marked
	c.blocks = append(c.blocks, c.last)
	return marked
}

// markEnd makes the last block a breakpoint.
func (c *chain) markEnd() {
	if len(c.blocks) > 0 {
		c.blocks[len(c.blocks)-1].marked = true
	}
}

// caching is how a provider caches one request.
type caching struct {
	// scope is whatever must be equal, besides the prefix, for one request to read another's entry.
	scope string
	// minimum is the shortest prefix that is kept, in tokens.
	minimum int
	// everywhere keeps the prefix at every block, not only at breakpoints.
	everywhere bool
	// lookBack, if set, is how many positions before a breakpoint are searched.
	lookBack int
	// premium means that writes are counted apart from uncached input.
	premium bool
}

func (c *caching) keeps(b block) bool {
	return (b.marked || c.everywhere) && b.bytes/bytesPerToken >= c.minimum
}

// A cache simulates every provider's. Its entries never expire.
type cache struct {
	mu      sync.Mutex
	entries map[entry]bool
}

type entry struct {
	scope  string
	prefix uint64
}

func (r *Request) entry(b block) entry { return entry{r.caching.scope, b.prefix} }

// read prices a request by what is readable now.
func (c *cache) read(r *Request) (u Usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	written, breakpoint := 0, 0
	for i := len(r.blocks) - 1; i >= 0; i-- {
		b := r.blocks[i]
		if r.caching.keeps(b) {
			written, breakpoint = max(written, b.bytes/bytesPerToken), b.position
		}
		reached := written > 0 && (r.caching.lookBack == 0 || breakpoint-b.position < r.caching.lookBack)
		if reached && c.entries[r.entry(b)] {
			u.CacheRead = b.bytes / bytesPerToken
			break
		}
	}
	if r.caching.premium {
		u.CacheWrite = written - u.CacheRead
	}
	u.Uncached = r.blocks[len(r.blocks)-1].bytes/bytesPerToken - u.CacheRead - u.CacheWrite
	return u
}

// write makes a request's prefixes readable, which they are once its response begins.
func (c *cache) write(r *Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range r.blocks {
		if r.caching.keeps(b) {
			c.entries[r.entry(b)] = true
		}
	}
}
