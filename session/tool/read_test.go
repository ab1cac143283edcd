package tool

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestReadShowsAFileHoweverItWasSaved(t *testing.T) {
	for name, content := range map[string]string{
		"plain":            "één\n\nthree\n",
		"no final newline": "één\n\nthree",
		"CRLF":             "één\r\n\r\nthree\r\n",
		"BOM":              utf8BOM + "één\n\nthree\n",
		"UTF-16":           string(encoding("\xff\xfe").encode("één\r\n\r\nthree\r\n")),
	} {
		t.Run(name, func(t *testing.T) {
			w := workspace(t, "f", content)
			equal(t, ok(t, use(t, w, "Read", in{"file_path": "f"})), "1\téén\n2\t\n3\tthree")
			equal(t, ok(t, use(t, w, "Read", in{"file_path": "f", "offset": 2, "limit": 1})), "2\t")
			equal(t, ok(t, use(t, w, "Read", in{"file_path": "f", "offset": 4})), "[The file has only 3 lines.]")
			equal(t, ok(t, use(t, w, "Read", in{"file_path": "f", "offset": 99})), "[The file has only 3 lines.]")
			equal(t, ok(t, use(t, w, "Grep", in{"pattern": "^één$|^three$", "output_mode": "content"})), "f:1:één\nf:3:three")
		})
	}
}

func TestReadSaysWhatItCannotShow(t *testing.T) {
	w := workspace(t, "empty", "", "dir/binary", "ELF\x00", "paper", "%PDF-1.7", "latin1", "caf\xe9")
	equal(t, ok(t, use(t, w, "Read", in{"file_path": "empty"})), "[The file is empty.]")
	equal(t, ok(t, use(t, w, "Read", in{"file_path": "latin1"})), "1\tcaf\uFFFD")
	for path, reason := range map[string]string{"absent": "does not exist", "dir": "directory", "dir/binary": "binary", "paper": "pdftotext"} {
		refused(t, use(t, w, "Read", in{"file_path": path}), reason)
	}
}

func numbered(lines int, width int) string {
	var text strings.Builder
	for n := 1; n <= lines; n++ {
		fmt.Fprintf(&text, "%0*d\n", width, n)
	}
	return text.String()
}

func TestX2_ReadSaysWhereItCutAndHowToGoOn(t *testing.T) {
	w := workspace(t, "many", numbered(100_000, 1), "wide", numbered(1000, 999), "line", strings.Repeat("é", 1<<20)+"\nnext\n")
	has(t, ok(t, use(t, w, "Read", in{"file_path": "many"})), "\n2000\t2000\n[The file goes on. Read the rest from offset 2001.]")
	has(t, ok(t, use(t, w, "Read", in{"file_path": "many", "limit": 5000})), "\n5000\t5000")
	equal(t, ok(t, use(t, w, "Read", in{"file_path": "many", "offset": 99_999})), "99999\t99999\n100000\t100000")
	has(t, ok(t, use(t, w, "Read", in{"file_path": "wide", "allow_large": true})), "00130\n[Cut at 128 KiB. Read the rest from offset 131.]")
	has(t, ok(t, use(t, w, "Read", in{"file_path": "line"})), "é\n[Line 1 is cut at 128 KiB", "offset 2.]")
	equal(t, ok(t, use(t, w, "Read", in{"file_path": "line", "offset": 2})), "2\tnext")
}

func TestX2_AHugeFileCostsBoundedMemory(t *testing.T) {
	w := workspace(t, "huge", numbered(5000, 9))
	check(t, os.Truncate(filepath.Join(w.Root, "huge"), 1<<30))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	equal(t, ok(t, use(t, w, "Read", in{"file_path": "huge", "offset": 4000, "limit": 1})), "4000\t000004000")
	has(t, ok(t, use(t, w, "Read", in{"file_path": "huge", "offset": 5001})), "is cut at 128 KiB")
	refused(t, use(t, w, "Edit", in{"file_path": "huge", "old_string": "1", "new_string": "2"}), "over 32 MiB")
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	refused(t, use(t, w, "Grep", in{"pattern": "absent", "path": "huge"}), "over 32 MiB")
	has(t, ok(t, use(t, w, "Grep", in{"pattern": "absent"})), "1 path could not be searched, such as huge")
}

func picture(t testing.TB, width, height int) string {
	var out bytes.Buffer
	check(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))))
	return out.String()
}

func TestReadGivesOnlyImagesThatAProviderTakes(t *testing.T) {
	small := picture(t, 30, 20)
	w := workspace(t, "small.jpg", small, "wide.png", picture(t, 9000, 90), "cut.png", small[:len(small)-20])
	result := use(t, w, "Read", in{"file_path": "small.jpg"})
	has(t, ok(t, result), "30x20")
	equal(t, result.Images[0].MediaType, "image/png")
	equal(t, string(result.Images[0].Data), small)

	result = use(t, w, "Read", in{"file_path": "wide.png"})
	has(t, ok(t, result), "9000x90, shown at 2000x20")
	size, err := png.DecodeConfig(bytes.NewReader(result.Images[0].Data))
	check(t, err)
	equal(t, size.Width, 2000)
	refused(t, use(t, w, "Read", in{"file_path": "cut.png"}), "damaged")

	const afterHeader, badProfile = 33, "\x00\x00\x00\x01iCCPx\x00\x00\x00\x00"
	shown, _, err := FitImage([]byte(small[:afterHeader] + badProfile + small[afterHeader:]))
	check(t, err)
	equal(t, string(shown.Data), small)
}
