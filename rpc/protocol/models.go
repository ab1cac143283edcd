package protocol

// ModelsResult lists what a conversation can run on.
type ModelsResult struct {
	Providers []Provider `json:"providers"`
	// Models are those of the connected providers.
	Models []Model `json:"models"`
	// Default is the id of the model that a new conversation gets, if there is one.
	Default string `json:"default,omitempty"`
	// Efforts are the levels of effort, lowest first.
	Efforts []string `json:"efforts"`
}

// A Provider serves models.
type Provider struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// KeyEnv is the variable of the sidecar's environment that connects it, where a key is all that it needs.
	KeyEnv    string `json:"keyEnv,omitempty"`
	Connected bool   `json:"connected"`
	// Problem says why a provider that is configured is not connected, and how to mend that.
	Problem string `json:"problem,omitempty"`
}

// A Model is one model of a provider.
type Model struct {
	// ID is `provider/id`.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Aliases are the short names that mean it now, such as `sonnet`.
	Aliases []string `json:"aliases,omitempty"`
	// Window is the size of the context, in tokens.
	Window int `json:"window,omitempty"`
	// Efforts are the levels that it takes, lowest first.
	Efforts []string `json:"efforts,omitempty"`
	// Price is absent where it is not known.
	Price *Price `json:"price,omitempty"`
}

// A Price is in US dollars for a million tokens. Some models charge more for a long request.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}
