package webtext

import (
	"net/url"
	"strings"
	"testing"
)

func convert(page string) string {
	return Markdown(page, &url.URL{Scheme: "https", Host: "docs.test", Path: "/guide/"})
}

func TestMarkdown(t *testing.T) {
	for page, want := range map[string]string{
		"<title>A &amp; B</title><style>p{}</style><p>one\n  <b>two</b>,<br>three<p>four":                                        "# A & B\n\none two,\nthree\n\nfour",
		"<ul><li>a<ol><li><p>b</p><li>c</ol><li><li>d</ul>":                                                                      "- a\n  1. b\n\n  2. c\n- d",
		"<pre><code>\nif a &lt; b {\n\t<span>f</span>()\n}</code></pre>Use <code>f</code>":                                       "```\nif a < b {\n\tf()\n}\n```\n\nUse `f`",
		"<table><tr><th>a<th>b<tr><td><p>1</p><td></table>":                                                                      "| a | b |\n| 1 | |",
		`<a href="../x"> y </a><a href="/icon"><svg><svg></svg>z</svg></a><a href="#top">top</a> <a href="javascript:f()">f</a>`: "[y](https://docs.test/x) top f",
		`<h2></h2><img alt="A chart" src="data:,"><!-- note -->`:                                                                 "[image: A chart]",
	} {
		if got := convert(page); got != want {
			t.Errorf("%s\ngot  %q\nwant %q", page, got, want)
		}
	}
}

func TestX2_DeepNestingDoesNotInflateThePage(t *testing.T) {
	page := strings.Repeat("<ul><li>x<pre><table>", 20_000)
	if got := convert(page); len(got) > len(page) {
		t.Errorf("%d bytes became %d", len(page), len(got))
	}
}
