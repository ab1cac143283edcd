// Package webtext turns a web page into Markdown for a model to read.
package webtext

import (
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

const (
	maxIndent    = 8
	maxLinkBytes = 500
)

// Markdown keeps a page's headings, paragraphs, lists, tables, code and links.
// It works on tokens, not a tree, so any nesting takes linear time.
func Markdown(page string, base *url.URL) string {
	w := &writer{base: base}
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case w.hiding != "":
			w.hide(token)
		case token.Type == html.TextToken:
			w.text(token.Data)
		case token.Type == html.StartTagToken, token.Type == html.SelfClosingTagToken:
			w.open(token)
		case token.Type == html.EndTagToken:
			w.close(token.Data)
		}
	}
	return w.out.String()
}

// A writer holds back breaks and markers until text follows them, so that empty elements leave no trace.
type writer struct {
	base *url.URL
	out  strings.Builder

	breaks int
	space  bool
	marker string // begins the next line
	opener string // begins the next word

	hiding      string // the element whose content is being dropped
	hidingDepth int
	pre         int
	inRow       bool
	lists       []int // each open list's next number, or 0 for bullets
	link        string
}

func (w *writer) hide(token html.Token) {
	if token.Data == w.hiding && token.Type == html.StartTagToken {
		w.hidingDepth++
	} else if token.Data == w.hiding && token.Type == html.EndTagToken {
		if w.hidingDepth--; w.hidingDepth == 0 {
			w.hiding = ""
		}
	}
}

func (w *writer) open(token html.Token) {
	name := token.Data
	w.separate(name)
	switch name {
	case "script", "style", "noscript", "template", "svg", "iframe", "noframes", "noembed", "select":
		if token.Type == html.StartTagToken {
			w.hiding, w.hidingDepth = name, 1
		}
	case "title":
		w.marker = "# "
	case "h1", "h2", "h3", "h4", "h5", "h6":
		w.marker = strings.Repeat("#", int(name[1]-'0')) + " "
	case "ul":
		w.lists = append(w.lists, 0)
	case "ol":
		w.lists = append(w.lists, 1)
	case "li":
		w.item()
	case "td", "th":
		w.space = true
		w.word("|")
		w.space, w.inRow = true, true
	case "pre":
		if w.pre++; w.pre == 1 {
			w.word("```\n")
		}
	case "code":
		w.mark("`")
	case "img":
		if alt := attribute(token, "alt"); alt != "" {
			w.text("[image: " + alt + "]")
		}
	case "a":
		w.openLink(attribute(token, "href"))
	}
}

func (w *writer) close(name string) {
	switch name {
	case "ul", "ol":
		w.lists = w.lists[:max(0, len(w.lists)-1)]
	case "title", "h1", "h2", "h3", "h4", "h5", "h6", "li":
		w.marker = ""
	case "pre":
		if w.pre == 1 {
			if !strings.HasSuffix(w.out.String(), "\n") {
				w.out.WriteByte('\n')
			}
			w.out.WriteString("```")
		}
		w.pre = max(0, w.pre-1)
	case "code":
		w.unmark("`", "`")
	case "a":
		if w.link != "" {
			w.unmark("[", "]("+w.link+")")
		}
		w.link = ""
	}
	if name != "br" {
		w.separate(name)
	}
}

// separate asks for the line breaks that an element has around it.
func (w *writer) separate(name string) {
	breaks := 0
	switch name {
	case "tr", "table":
		if w.inRow {
			w.space = true
			w.word("|")
		}
		if w.inRow, breaks = false, 1; name == "table" {
			breaks = 2
		}
	case "p", "title", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "hr", "dl", "figure":
		breaks = 2
	case "br", "div", "li", "ul", "ol", "dt", "dd", "section", "article", "main", "nav", "header", "footer", "aside", "form", "details", "summary", "caption":
		breaks = 1
	}
	switch {
	case w.pre > 0:
		if name == "br" || breaks > 0 && !strings.HasSuffix(w.out.String(), "\n") {
			w.out.WriteByte('\n')
		}
	case breaks > 0 && w.inRow && name != "pre":
		w.space = true
	case w.marker == "" || name == "li":
		w.breaks = max(w.breaks, breaks)
	}
}

func (w *writer) item() {
	depth := max(0, len(w.lists)-1)
	w.marker = "- "
	if len(w.lists) > 0 && w.lists[depth] > 0 {
		w.marker = strconv.Itoa(w.lists[depth]) + ". "
		w.lists[depth]++
	}
	w.marker = strings.Repeat("  ", min(depth, maxIndent)) + w.marker
}

// openLink keeps only links that WebFetch could follow to another page.
func (w *writer) openLink(href string) {
	to, err := w.base.Parse(strings.TrimSpace(href))
	if err != nil || href == "" || href[0] == '#' || to.Scheme != "http" && to.Scheme != "https" || w.pre > 0 {
		return
	}
	if link := to.String(); len(link) <= maxLinkBytes && w.link == "" {
		w.link = link
		w.mark("[")
	}
}

func (w *writer) mark(opener string) {
	if w.pre == 0 && len(w.opener) < maxIndent {
		w.opener += opener
	}
}

func (w *writer) unmark(opener, closer string) {
	var unused bool
	if w.opener, unused = strings.CutSuffix(w.opener, opener); !unused && w.pre == 0 {
		w.out.WriteString(closer)
	}
}

func (w *writer) text(text string) {
	if w.pre > 0 {
		if strings.HasSuffix(w.out.String(), "```\n") {
			text = strings.TrimPrefix(text, "\n")
		}
		w.out.WriteString(text)
		return
	}
	for text != "" {
		end := strings.IndexAny(text, " \t\r\n\f")
		if end < 0 {
			end = len(text)
		}
		if end == 0 {
			w.space, end = true, 1
		} else {
			w.word(text[:end])
		}
		text = text[end:]
	}
}

func (w *writer) word(word string) {
	switch {
	case w.out.Len() == 0:
	case w.breaks > 0:
		w.out.WriteString("\n\n"[:w.breaks])
	case w.space:
		w.out.WriteByte(' ')
	}
	w.out.WriteString(w.marker + w.opener + word)
	w.breaks, w.space, w.marker, w.opener = 0, false, "", ""
}

func attribute(token html.Token, name string) string {
	for _, a := range token.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
