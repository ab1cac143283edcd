package protocol

// FolderParams names a working folder by its absolute path.
type FolderParams struct {
	Cwd string `json:"cwd"`
	// Trust reads the folder as a conversation opened with `trust` would.
	Trust bool `json:"trust,omitempty"`
}

// AgentsResult is a folder's catalog.
type AgentsResult struct {
	Agents      []Agent      `json:"agents"`
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// An Agent is one agent of the catalog.
type Agent struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Tools is absent where the agent has them all.
	Tools []string `json:"tools,omitzero"`
	// Model is the one that the agent's definition names.
	Model string `json:"model,omitempty"`
	// Source says where the definition comes from, such as `project` or `built-in`.
	Source   string        `json:"source"`
	Path     string        `json:"path,omitempty"`
	Settings AgentSettings `json:"settings"`
}

// AgentSettings are the person's choices for one agent. What is absent has its default.
type AgentSettings struct {
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Disabled turns delegation to the agent off.
	Disabled bool `json:"disabled,omitempty"`
	// Allow, Ask and Deny are the permission rules that hold in every project. A project's own are not listed.
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// A Diagnostic is a skip, shadowing or repair in a file of the catalog.
type Diagnostic struct {
	Path string `json:"path"`
	// Line counts from 1, and is 0 for the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Severity is `error`, `warning` or `info`.
	Severity string `json:"severity"`
}

// ConfigureAgentParams replaces one agent's settings.
type ConfigureAgentParams struct {
	FolderParams
	Name     string        `json:"name"`
	Settings AgentSettings `json:"settings"`
}

// TrustParams reads a folder's trust or, with `trusted`, sets it.
type TrustParams struct {
	Cwd     string `json:"cwd"`
	Trusted *bool  `json:"trusted,omitempty"`
}

// TrustResult is a folder's stored trust.
type TrustResult struct {
	Trusted bool `json:"trusted"`
}
