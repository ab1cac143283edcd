package scripted

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/models"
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
	// position is as the look-back counts: a run of calls, or of results, is one.
	position int
	marked   bool
}

// A chain gathers a request's blocks.
type chain struct {
	hash   maphash.Hash
	blocks []block
	last   block
	kind   string
}

// mix adds something that invalidates the cache from here on and is not billed.
func (c *chain) mix(text string) { c.hash.WriteString(text + "\x00") }

func (c *chain) add(kind string, marked bool, text ...string) {
	for _, part := range text {
		c.hash.WriteString(part)
		c.last.bytes += len(part)
	}
	if kind != c.kind || !strings.HasPrefix(kind, "tool_") {
		c.last.position++
	}
	c.kind, c.last.prefix, c.last.marked = kind, c.hash.Sum64(), marked
	c.blocks = append(c.blocks, c.last)
}

// A cache simulates explicit breakpoints. Its entries never expire.
type cache struct {
	mu      sync.Mutex
	entries map[uint64]bool
}

// read prices a request by what is readable now.
func (c *cache) read(r *Request) (u Usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	written := 0
	for i, marker := range r.blocks {
		if !cacheable(r, marker) {
			continue
		}
		written = marker.bytes / bytesPerToken
		for ; i >= 0 && marker.position-r.blocks[i].position < lookBack; i-- {
			if c.entries[r.blocks[i].prefix] {
				u.CacheRead = max(u.CacheRead, r.blocks[i].bytes/bytesPerToken)
				break
			}
		}
	}
	u.CacheWrite = written - u.CacheRead
	u.Uncached = r.blocks[len(r.blocks)-1].bytes/bytesPerToken - written
	return u
}

// write makes a request's breakpoints readable, which they are once its response begins.
func (c *cache) write(r *Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range r.blocks {
		if cacheable(r, b) {
			c.entries[b.prefix] = true
		}
	}
}

func cacheable(r *Request, b block) bool {
	return b.marked && b.bytes/bytesPerToken >= models.CacheMinimum(r.Model)
}
