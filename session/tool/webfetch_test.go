package tool

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestWebFetchGivesText(t *testing.T) {
	pages := map[string][2]string{
		"/page":   {"text/html", "<h1>Café</h1><script>hidden()</script><p>See <a href=more>more</a>."},
		"/latin1": {"text/plain; charset=iso-8859-1", "caf\xe9"},
		"/json":   {"application/json", `{"a": "<b>é"}`},
		"/empty":  {"text/html", "<div id=app></div>"},
		"/zip":    {"application/zip", "PK\x00\x00"},
		"/image":  {"image/png", picture(t, 3, 2)},
	}
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.Path]
		if w.Header().Set("Content-Type", page[0]); !found {
			http.Error(w, "no such page", http.StatusNotFound)
		}
		_, _ = io.WriteString(w, page[1])
	})
	get := func(path string) Result {
		return use(t, workspace(t), "WebFetch", in{"url": site + path, "prompt": "anything"})
	}
	equal(t, ok(t, get("/page")), "# Café\n\nSee [more]("+site+"/more).")
	equal(t, ok(t, get("/latin1")), "café")
	equal(t, ok(t, get("/json")), pages["/json"][1])
	has(t, ok(t, get("/empty")), "no text")
	equal(t, len(get("/image").Images), 1)
	refused(t, get("/zip"), "not text but application/zip")
	refused(t, get("/absent"), "HTTP 404 Not Found\nno such page")
}

func TestX2_WebFetchIsPagedAndBounded(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		endless, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(endless, strings.Repeat("€", 10_000))
		}
	})
	w := workspace(t)
	equal(t, strings.Split(ok(t, use(t, w, "WebFetch", in{"url": site})), "\n")[0], strings.Repeat("€", maxPageBytes/3))
	has(t, ok(t, use(t, w, "WebFetch", in{"url": site, "offset": maxFetchBytes - 100})), "€€€", "Only the first 10 MiB")
}

func TestWebFetchFollowsRedirectsOnlyWithinASite(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other site was contacted") })
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/moved": "/here", "/loop": "/loop", "/away": other + "/there"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
		fmt.Fprint(w, "arrived")
	})
	w := workspace(t)
	equal(t, ok(t, use(t, w, "WebFetch", in{"url": site + "/moved"})), "arrived")
	has(t, ok(t, use(t, w, "WebFetch", in{"url": site + "/away"})), "redirects to another site", other+"/there")
	refused(t, use(t, w, "WebFetch", in{"url": site + "/loop"}), "loop")

	parse := func(address string) *url.URL { u, _ := url.Parse(address); return u }
	equal(t, sameSite(parse("http://a.test"), parse("https://A.test/b")), true)
	equal(t, sameSite(parse("https://a.test"), parse("http://a.test")), false)
}

// This judges addresses as text; nothing is dialled.
func TestWebFetchRefusesMetadataAddresses(t *testing.T) {
	for address, allowed := range map[string]bool{
		"169.254.169.254:80": false, "169.254.170.2:80": false, "[::ffff:169.254.169.254]:80": false, "[fe80::1%eth0]:80": false,
		"[fd00:ec2::254]:80": false, "100.100.100.200:80": false, "[64:ff9b::a9fe:a9fe]:80": false, "Metadata.Google.Internal.:80": false,
		"127.0.0.1:3000": true, "10.0.0.1:80": true, "192.0.2.1:443": true, "[2001:db8::1]:443": true, "example.com:443": true,
	} {
		if err := checkDial("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}
