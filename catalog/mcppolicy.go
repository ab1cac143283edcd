package catalog

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A serverPolicy says which MCP servers may be used, whoever defines them.
type serverPolicy struct {
	allowed, denied []serverMatch
	// limited means that there is a list of allowed servers, even an empty one.
	limited, managedOnly bool
	// exclusive is the path of managed-mcp.json, if there is one: no other file's servers are used.
	exclusive string
}

// A serverMatch is an entry of allowedMcpServers or deniedMcpServers.
type serverMatch struct {
	name, address string
	command       []string
	origin        Origin
}

// serverMatches reads one of those lists. An entry that cannot be read breaks the file, since it may have been a denial.
func (y layer) serverMatches(key string, list gjson.Result) (matches []serverMatch) {
	for _, v := range elements(list) {
		at := y.doc.at(v)
		m := serverMatch{name: v.Get("serverName").Str, address: y.expandVariables(place{}, at, v.Get("serverUrl").Str), origin: at}
		for _, word := range stringList(v.Get("serverCommand")) {
			m.command = append(m.command, y.expandVariables(place{}, at, word))
		}
		if m.name == "" && m.address == "" && m.command == nil {
			y.broken(at, "each entry of "+key+` needs a "serverName", "serverCommand" or "serverUrl"`)
		}
		matches = append(matches, m)
	}
	return matches
}

// refusal says why a server may not be used, or is empty.
func (p *serverPolicy) refusal(s *MCPServer) string {
	if p.exclusive != "" && s.Origin.Path != p.exclusive {
		return "only the servers of " + p.exclusive + " may be used"
	}
	if i := slices.IndexFunc(p.denied, func(m serverMatch) bool { return m.names(s) || m.reaches(s) }); i >= 0 {
		return "deniedMcpServers lists it, in " + p.denied[i].origin.String()
	}
	allowed := slices.DeleteFunc(slices.Clone(p.allowed), func(m serverMatch) bool { return p.managedOnly && m.origin.Scope != Managed })
	// Anyone can give a server any name, so names count only where the list has no command or address for its kind.
	byName := !slices.ContainsFunc(allowed, func(m serverMatch) bool { return m.isFor(s) })
	if p.limited && !slices.ContainsFunc(allowed, func(m serverMatch) bool { return m.reaches(s) || byName && m.names(s) }) {
		return "allowedMcpServers does not list it"
	}
	return ""
}

func (m serverMatch) names(s *MCPServer) bool { return m.name != "" && serverName(m.name) == s.Name }

func (m serverMatch) isFor(s *MCPServer) bool {
	return s.Type == "stdio" && m.command != nil || s.Type != "stdio" && m.address != ""
}

// reaches reports whether the entry has the server's very command, or covers its address.
func (m serverMatch) reaches(s *MCPServer) bool {
	switch {
	case !m.isFor(s):
		return false
	case s.Type == "stdio":
		return slices.Equal(m.command, append([]string{s.Command}, s.Args...))
	}
	u, err := url.Parse(s.URL)
	if err != nil {
		return false
	}
	scheme, rest, hasScheme := strings.Cut(m.address, "://")
	if !hasScheme {
		scheme, rest = "*", m.address
	}
	// The host is matched apart, so that no * in it can be satisfied by a path.
	host, path, hasPath := strings.Cut(rest, "/")
	name := strings.TrimSuffix(u.Hostname(), ".")
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	port := cmp.Or(u.Port(), usual)
	host, name = strings.ToLower(host), strings.ToLower(name)
	return wildcard(strings.ToLower(scheme), u.Scheme) &&
		(wildcard(host, name+":"+port) || port == usual && wildcard(host, name)) &&
		(!hasPath || wildcard("/"+path, u.RequestURI()))
}

// wildcard matches the whole of text, with * for any run of characters.
func wildcard(pattern, text string) bool {
	matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", text)
	return matched
}
