package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/session/process"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
)

// A finding is one line of a check-up. Only a fault keeps Brood from working.
type finding struct {
	Topic  string `json:"topic"`
	Status string `json:"status"`
	Text   string `json:"text"`
}

const (
	fine    = "ok"
	unset   = "off"
	warning = "warning"
	fault   = "error"
)

// A checkup gathers findings.
type checkup struct {
	*host
	cat      *catalog.Catalog
	client   *provider.Client
	findings []finding
}

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is configured, what is missing, and how to mend it",
		Long: `Say what is configured, what is missing, and how to mend it. It ends with 1 if it finds an error.
It tries each connected provider by asking for its list of models, which costs no tokens. It prints no key.`,
		Args: cobra.NoArgs,
		RunE: a.hosted(func(h *host, command *cobra.Command, _ []string) error {
			k := &checkup{host: h, cat: catalog.Load(h.catalog), client: h.models}
			k.checkProviders(command.Context())
			k.checkFiles()
			k.checkPrograms(command.Context())
			var err error
			if asJSON {
				err = terminal.WriteJSON(a.out, k.findings)
			} else {
				err = k.print(a.out)
			}
			if err == nil && slices.ContainsFunc(k.findings, func(f finding) bool { return f.Status == fault }) {
				return &exitError{code: exitFailed}
			}
			return err
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (k *checkup) add(topic, status, format string, args ...any) {
	k.findings = append(k.findings, finding{topic, status, k.client.Redact(fmt.Sprintf(format, args...))})
}

func (k *checkup) print(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "brood %s\n", buildVersion())
	for i, f := range k.findings {
		if i == 0 || f.Topic != k.findings[i-1].Topic {
			fmt.Fprintf(&text, "\n%s\n", f.Topic)
		}
		fmt.Fprintf(&text, "  %-8s%s\n", f.Status, terminal.Line(f.Text))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (k *checkup) checkProviders(ctx context.Context) {
	const topic = "Providers"
	client, err := k.engine.Models(k.cat)
	if err != nil {
		k.add(topic, fault, "%v", err)
		return
	}
	k.client = client
	endpoints := client.Endpoints()
	if len(endpoints) == 0 {
		k.add(topic, fault, "None is connected. Connect one of these, or try `brood demo`, which needs none.")
	}
	for i, err := range askProviders(ctx, client) {
		e := endpoints[i]
		failure, _ := errors.AsType[*provider.Error](err)
		switch {
		case err == nil:
			k.add(topic, fine, "%s answers at %s", e.Name, whereabouts(e))
		case errors.Is(err, provider.ErrNoList), failure != nil && failure.Status == http.StatusNotFound:
			k.add(topic, warning, "%s is set up at %s, but has no list of models to try that with. `brood run hello` tries it.", e.Name, whereabouts(e))
		case failure != nil && failure.Status == http.StatusForbidden:
			k.add(topic, warning, "%v It may lack only the right to list models; `brood run hello` tries it.", err)
		default:
			k.add(topic, fault, "%v", err)
		}
	}
	for _, a := range adapters.All() {
		if !slices.ContainsFunc(endpoints, func(e *provider.Endpoint) bool { return e.Name == a.Name }) {
			k.add(topic, unset, "%s: %s", a.Name, howToConnect(a))
		}
	}
	if len(endpoints) > 0 {
		k.checkModels()
	}
}

// whereabouts leaves out the parts of an address that may hold a secret.
func whereabouts(e *provider.Endpoint) string {
	text := "its address"
	if u, err := url.Parse(e.BaseURL); err == nil {
		text = u.Scheme + "://" + u.Host + u.Path
	}
	switch {
	case e.APIKeyEnv != "":
		return text + ", with the key in " + e.APIKeyEnv
	case e.APIKey != "":
		return text + ", with the key in the settings"
	}
	return text
}

func howToConnect(a *provider.Adapter) string {
	var ways []string
	for _, name := range a.SwitchVars {
		ways = append(ways, name+"=1")
	}
	if ways = slices.Concat(ways, a.KeyVars, a.URLVars); len(ways) == 0 {
		return `add {"providers": {"NAME": {"baseUrl": "URL"}}} to the settings`
	}
	return "set " + strings.Join(ways, " or ")
}

func (k *checkup) checkModels() {
	const topic = "Models"
	if m, err := k.client.Resolve(""); err != nil {
		k.add(topic, fault, "There is no default model: %v", err)
	} else if m.Price == nil {
		k.add(topic, warning, `The default is %s. Its price is not known, so no cost is shown or limited; the setting "models" can give one.`, m.Ref())
	} else {
		k.add(topic, fine, "The default is %s", m.Ref())
	}
	for _, name := range slices.Sorted(maps.Keys(k.cat.Settings.Agents)) {
		wanted := k.cat.Settings.Agents[name].Model
		if m, ok := k.client.Offered(wanted); ok {
			k.add(topic, fine, "The agent %s runs on %s", name, m.Ref())
		} else if wanted != "" && !strings.EqualFold(wanted, "inherit") {
			k.add(topic, warning, "No connected provider offers %q, so the agent %s runs on the conversation's model. `brood models` lists the choices.", wanted, name)
		}
	}
}

func (k *checkup) checkFiles() {
	const topic = "Files"
	k.add(topic, fine, "Settings go in %s", k.cat.SettingsPath(catalog.Everywhere))
	if _, _, err := k.engine.List("", "", 1); err != nil {
		k.add(topic, fault, "%v", err)
	} else {
		k.add(topic, fine, "Conversations are kept in %s", k.data)
	}
	k.add(topic, fine, "In this folder: agents %d, skills %d, instruction files %d, hooks %d, MCP servers %d",
		len(k.cat.Agents), len(k.cat.Skills), len(k.cat.Instructions), len(k.cat.Hooks), len(k.cat.MCPServers))
	for _, d := range k.cat.Diagnostics {
		switch {
		case slices.Contains(k.cat.Broken, d):
			k.add(topic, fault, "%s. Nothing runs until this file is mended.", d)
		case d.Severity != catalog.Info && !slices.Contains(k.cat.Withheld, d):
			k.add(topic, warning, "%s", d)
		}
	}
	if n := len(k.cat.Withheld); n > 0 {
		k.add(topic, warning, "This folder is not trusted, which leaves %d of its settings off. `brood trust` lists them and turns them on.", n)
	}
}

// checkPrograms starts none of the person's servers.
func (k *checkup) checkPrograms(ctx context.Context) {
	const topic = "Programs"
	env := k.cat.Settings.Environ(k.catalog.Env)
	if shell, err := process.Script(env, k.cat.Cwd, ""); err != nil {
		k.add(topic, warning, "Agents cannot run commands: %v", err)
	} else {
		k.add(topic, fine, "Commands run in %s", shell.Path)
	}
	if err := k.engine.Worktrees().CheckGit(ctx); err != nil {
		k.add(topic, warning, "%v", err)
	} else {
		k.add(topic, fine, "git is new enough for worktrees")
	}
	for _, server := range k.cat.MCPServers {
		if _, err := process.Command(env, k.cat.Cwd, server.Command); server.Type == "stdio" && err != nil {
			k.add(topic, warning, "The MCP server %s cannot start: %v", server.Name, err)
		}
	}
}
