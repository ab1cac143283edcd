//go:build slow && unix

package tool

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLimitOfAFetchsTime(t *testing.T) {
	t.Parallel()
	site := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	refused(t, use(t, workspace(t), "WebFetch", in{"url": site}), "imeout")
}

func TestLimitOfASearchsTime(t *testing.T) {
	t.Parallel()
	w := workspace(t, "file", "")
	// Judging the file stands in for a disk that has stopped answering.
	w.Denied = func(string) bool {
		<-t.Context().Done()
		return true
	}
	call, err := prepare(w, "Glob", in{"pattern": "*"})
	check(t, err)
	refused(t, call.Run(context.Background()), "over a minute")
}

func TestLimitOfAReadsTime(t *testing.T) {
	t.Parallel()
	w := workspace(t, "sparse", strings.Repeat("text\n", 2000))
	check(t, os.Truncate(filepath.Join(w.Root, "sparse"), 4<<40))
	refused(t, use(t, w, "Read", in{"file_path": "sparse", "offset": 3000}), "minute")
}
