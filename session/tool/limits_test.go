//go:build unix

package tool

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestLimitOfAFileInMemory(t *testing.T) {
	const most = 32 << 20
	w := workspace(t, "large", strings.Repeat("text\n", 2000), "line", strings.Repeat("x", most+1)+"\nneedle\n", "image.png", picture(t, 9, 9))
	for _, name := range []string{"large", "image.png"} {
		check(t, os.Truncate(filepath.Join(w.Root, name), most+1))
	}
	ok(t, use(t, w, "Read", in{"file_path": "large", "limit": 1}))
	refused(t, use(t, w, "Edit", edit("large", "text", "words")), "32 MiB")
	refused(t, use(t, w, "Write", in{"file_path": "new", "content": strings.Repeat("x", most+1)}), "32 MiB")
	refused(t, use(t, w, "Read", in{"file_path": "image.png"}), "over 32 MiB")
	has(t, use(t, w, "Grep", in{"pattern": "needle", "path": "line"}).Text, "32 MiB")
}

func TestLimitOfAnImagesPixels(t *testing.T) {
	// A GIF's header states its size with no checksum, so no pixels need be made.
	w := workspace(t, "vast.gif", "GIF89a\x01\x20\x00\x20\x00\x00\x00") // 8193 by 8192
	refused(t, use(t, w, "Read", in{"file_path": "vast.gif"}), "64 megapixels")
}

func TestLimitsOfAJobsTime(t *testing.T) {
	w := workspace(t)
	past := func(d time.Duration) int64 { return d.Milliseconds() + 1 }
	equal(t, startJob(t, w, "Bash", in{"command": "true", "run_in_background": true, "timeout": past(2 * time.Hour)}).Timeout, 2*time.Hour)
	equal(t, startJob(t, w, "Monitor", in{"command": "true", "description": "d", "timeout_ms": past(time.Hour)}).Timeout, time.Hour)
}

func TestLimitsOfAnAddressAndItsRedirects(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.URL.Path[1:]); left > 0 {
			http.Redirect(w, r, fmt.Sprint("/", left-1), http.StatusFound)
		}
		fmt.Fprint(w, "arrived")
	})
	w := workspace(t)
	equal(t, ok(t, use(t, w, "WebFetch", in{"url": site + "/10"})), "arrived")
	refused(t, use(t, w, "WebFetch", in{"url": site + "/11"}), "redirect")

	longest := site + "/" + strings.Repeat("a", 8000-len(site)-1)
	equal(t, ok(t, use(t, w, "WebFetch", in{"url": longest})), "arrived")
	_, err := prepare(w, "WebFetch", in{"url": longest + "a"})
	has(t, fmt.Sprint(err), "at most 8000 bytes")
}

func TestLimitsOfAGlob(t *testing.T) {
	w := workspace(t)
	for most, past := range map[string]string{
		strings.Repeat("a", 1000):                  "a",
		strings.Repeat("{0,1,2,3,4,5,6,7,8,9}", 3): "{a,b}",
		strings.Repeat("**/", 8) + "a":             "/**",
	} {
		_, err := prepare(w, "Glob", in{"pattern": most})
		check(t, err)
		_, err = prepare(w, "Glob", in{"pattern": most + past})
		has(t, fmt.Sprint(err), "too complex")
	}
}

func TestLimitOfAMonitorsLine(t *testing.T) {
	longest := strings.Repeat("x", 1000)
	var heard string
	startJob(t, workspace(t), "Monitor", in{"description": "d", "command": "echo " + longest + "; echo " + longest + "y"}).Follow(func(lines string) { heard += lines })
	equal(t, strings.Count(heard, longest), 2)
	equal(t, strings.Contains(heard, "xy"), false)
}

func TestLimitOfAnIgnoreFile(t *testing.T) {
	const rule = "built\n#"
	for size, listed := range map[int]bool{4 << 20: false, 4<<20 + 1: true} {
		w := workspace(t, "built", "", ".gitignore", rule+strings.Repeat("x", size-len(rule)))
		equal(t, ok(t, use(t, w, "Glob", in{"pattern": "built"})) == "built", listed)
	}
}

func TestLimitOfTheDiffOfAHooksEdit(t *testing.T) {
	for size, want := range map[int]string{8<<10 - 100: "need not read it", 8 << 10: "Read it before"} {
		w := workspace(t)
		written := use(t, w, "Write", in{"file_path": "f", "content": "a\n"})
		put(t, w, "f", strings.Repeat("b", size)+"\n")
		has(t, written.Reread(), want)
	}
}
