//go:build slow

package permission

import (
	"fmt"
	"testing"
)

func TestLimitOfAFolderThatACommandSearches(t *testing.T) {
	f := newFixture(t)
	c := f.config(Bypass)
	c.Deny = Rules("", "Read(**/*.pem)")
	for n := range 199_999 { // The folder itself counts too.
		f.write(fmt.Sprint("vast/", n), "")
	}
	expect(t, New(c), bash("grep -r key vast"), Allow)
	f.write("vast/one-more", "")
	expect(t, New(c), bash("grep -r key vast"), Ask)
}
