package search

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLimitOfAnIgnoreRule(t *testing.T) {
	for size, listed := range map[int]bool{4096: false, 4097: true} {
		c := newCheckout(t)
		c.put("", "b")
		c.put("["+strings.Repeat("b", size-2)+"]\n", ".gitignore")
		if got := c.walk(""); slices.Contains(got, "b") != listed {
			t.Errorf("with a rule of %d bytes: %v", size, got)
		}
	}
}

func TestLimitOfTheIndex(t *testing.T) {
	c := newCheckout(t)
	c.put("*.log\n", ".gitignore", "tracked.log")
	c.git("add", "-f", "tracked.log")
	if err := os.Truncate(filepath.Join(c.dir, ".git", "index"), 512<<20+1); err != nil {
		t.Fatal(err)
	}
	if got := c.walk(""); !slices.Equal(got, []string{".gitignore"}) {
		t.Error(got)
	}
}
