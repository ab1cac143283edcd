package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// settingsVersion is the format of Brood's own settings files.
const settingsVersion = 1

// A Level picks one of Brood's two settings files. Brood writes no others (A13).
type Level string

// The levels.
const (
	Everywhere  Level = "user"
	ThisProject Level = "project"
)

// SettingsPath is the path of one of Brood's own settings files, which may not exist yet.
func (c *Catalog) SettingsPath(level Level) string {
	if level == Everywhere {
		return under(c.options.SettingsDir, "settings.json")
	}
	if c.project == "" {
		return ""
	}
	return under(c.options.SettingsDir, "projects", fileName(filepath.Base(c.project))+"-"+shortHash(c.project)+".json")
}

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:12])
}

// fileName keeps the characters of name that are safe in a path on every platform.
func fileName(name string) string {
	return strings.Map(func(r rune) rune {
		if r < 128 && isKeyByte(byte(r)) { //nolint:gosec // Checked to be ASCII.
			return r
		}
		return '-'
	}, name[:min(len(name), 64)])
}

// SetTrusted records whether the person trusts this project (P3).
func (s *Source) SetTrusted(trusted bool) error {
	return s.update(ThisProject, func(doc map[string]any) { doc["trusted"] = trusted })
}

// AllowAlways adds allow rules for this project.
func (s *Source) AllowAlways(rules ...string) error {
	return s.update(ThisProject, func(doc map[string]any) {
		permissions := section(doc, "permissions")
		allow, isList := permissions["allow"].([]any)
		if lone := permissions["allow"]; !isList && lone != nil {
			allow = []any{lone}
		}
		for _, rule := range rules {
			if !slices.Contains(allow, any(rule)) {
				allow = append(allow, rule)
			}
		}
		permissions["allow"] = allow
	})
}

// An AgentChange changes the person's choices for an agent. A nil field is left alone; an empty one is cleared.
type AgentChange struct {
	Model      *string   `json:"model,omitempty"`
	Effort     *string   `json:"effort,omitempty"`
	Delegation *bool     `json:"delegation,omitempty"`
	Allow      *[]string `json:"allow,omitempty"`
	Ask        *[]string `json:"ask,omitempty"`
	Deny       *[]string `json:"deny,omitempty"`
}

// SetAgent stores the person's choices for an agent (A13).
func (s *Source) SetAgent(level Level, name string, change AgentChange) error {
	if change.Effort != nil && *change.Effort != "" && parseEffort(*change.Effort) == "" {
		return fmt.Errorf("unknown effort %q: use low, medium, high, xhigh or max", *change.Effort)
	}
	return s.update(level, func(doc map[string]any) {
		choices := section(section(doc, "agents"), ruleName(name))
		for key, value := range map[string]*string{"model": change.Model, "effort": change.Effort} {
			if value != nil {
				store(choices, key, *value, *value != "")
			}
		}
		for key, rules := range map[string]*[]string{"allow": change.Allow, "ask": change.Ask, "deny": change.Deny} {
			if rules != nil {
				store(choices, key, *rules, len(*rules) > 0)
			}
		}
		if change.Delegation != nil {
			choices["delegation"] = *change.Delegation
		}
	})
}

func store(object map[string]any, key string, value any, keep bool) {
	if object[key] = value; !keep {
		delete(object, key)
	}
}

func section(doc map[string]any, key string) map[string]any {
	object, ok := doc[key].(map[string]any)
	if !ok {
		object = map[string]any{}
		doc[key] = object
	}
	return object
}

// update changes a settings file under a lock, since several sidecars share it.
func (s *Source) update(level Level, change func(map[string]any)) error {
	if level != Everywhere && level != ThisProject {
		return fmt.Errorf("unknown settings level %q: use %s or %s", level, Everywhere, ThisProject)
	}
	c := s.Current()
	path := c.SettingsPath(level)
	if path == "" {
		return errors.New("there is no folder for Brood's settings; set BROOD_HOME")
	}
	if i := slices.IndexFunc(c.Broken, func(d Diagnostic) bool { return d.Path == path }); i >= 0 {
		return fmt.Errorf("mend your settings first: %s", c.Broken[i])
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.options.SettingsDir, "settings.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	defer func() { _ = lock.Close() }()
	err := rewrite(canonical(path), func(doc map[string]any) {
		change(doc)
		doc["version"] = settingsVersion
		if level == ThisProject {
			doc["folder"] = c.project // For people: the file's name only hints at it.
		}
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	s.Current()
	return nil
}

func rewrite(path string, change func(map[string]any)) error {
	old, _, err := readFile(path, maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := decode(old)
	if err != nil {
		return err
	}
	parsed, err := parseDocument(text, Origin{})
	if err != nil {
		return err
	}
	if len(old) > 0 && !json.Valid([]byte(text)) { // Its comments do not survive the rewrite.
		if err := replaceFile(path+".bak", old); err != nil {
			return err
		}
	}
	doc := mergedObject(parsed.root)
	change(doc)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	if out.Len() > maxFileSize {
		return fmt.Errorf("it would be larger than %d MiB", maxFileSize>>20)
	}
	return replaceFile(path, out.Bytes())
}

func replaceFile(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".settings-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
