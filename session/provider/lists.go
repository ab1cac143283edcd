package provider

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brood/brood/catalog/models"
)

const (
	listLifetime = 24 * time.Hour
	// listRetry is how long a provider whose list could not be fetched is left alone.
	listRetry = 10 * time.Minute
)

// ErrNoList means that a provider has no list of models to ask for.
var ErrNoList = errors.New("the provider has no list of models")

// A list is a provider's own list of models, as last fetched.
type list struct {
	load    sync.Once
	current atomic.Pointer[listFile]
	// tried is when a fetch last began, in Unix nanoseconds.
	tried    atomic.Int64
	fetching sync.Mutex
}

// A listFile is only a cache: one that cannot be read is fetched again.
type listFile struct {
	Version int            `json:"version"`
	Fetched time.Time      `json:"fetched"`
	Models  []models.Model `json:"models"`
}

func (c *Client) listPath(e *Endpoint) string {
	sum := sha256.Sum256([]byte(e.BaseURL))
	return filepath.Join(c.shared.options.CacheDir, fmt.Sprintf("models-%s-%x.json", e.Type, sum[:6]))
}

// listed returns the provider's own list, or nil if it is not known.
func (c *Client) listed(e *Endpoint) []models.Model {
	l := &e.link.list
	l.load.Do(func() {
		var file listFile
		if c.shared.options.CacheDir == "" {
			return
		}
		if data, err := os.ReadFile(c.listPath(e)); err == nil && json.Unmarshal(data, &file) == nil && file.Version == 1 {
			l.current.Store(&file)
		}
	})
	if file := l.current.Load(); file != nil {
		return file.Models
	}
	return nil
}

func (c *Client) listIsFresh(e *Endpoint) bool {
	l := &e.link.list
	return c.listed(e) != nil && time.Since(l.current.Load().Fetched) < listLifetime || time.Since(time.Unix(0, l.tried.Load())) < listRetry
}

// Refresh fetches every provider's list of models, which also tries its address
// and key. The results are in the order of Endpoints.
func (c *Client) Refresh(ctx context.Context) []error { return c.refreshAll(ctx, c.endpoints, true) }

func (c *Client) refreshAll(ctx context.Context, endpoints []*Endpoint, force bool) []error {
	results := make([]error, len(endpoints))
	var wg sync.WaitGroup
	for i, e := range endpoints {
		wg.Go(func() { results[i] = c.refresh(ctx, e, force) })
	}
	wg.Wait()
	return results
}

func (c *Client) refresh(ctx context.Context, e *Endpoint, force bool) error {
	if e.Problem != nil {
		return e.Problem
	}
	if e.adapter.List == nil {
		return ErrNoList
	}
	l := &e.link.list
	l.fetching.Lock()
	defer l.fetching.Unlock()
	if c.listIsFresh(e) && !force {
		return nil // perhaps fetched while this call waited for the lock
	}
	l.tried.Store(time.Now().UnixNano())
	listed, err := e.adapter.List(ctx, e)
	if errors.Is(err, ErrNoList) {
		return err
	}
	if err != nil {
		return c.explain(e, err)
	}
	if len(listed) > 0 {
		file := &listFile{Version: 1, Fetched: time.Now(), Models: listed}
		l.current.Store(file)
		c.saveList(e, file)
	}
	return nil
}

// saveList ignores failures: the list is then fetched again by the next process.
func (c *Client) saveList(e *Endpoint, file *listFile) {
	dir := c.shared.options.CacheDir
	data, err := json.Marshal(file)
	if dir == "" || err != nil || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	temporary := fmt.Sprintf("%s.%d", c.listPath(e), os.Getpid())
	if os.WriteFile(temporary, data, 0o600) != nil || os.Rename(temporary, c.listPath(e)) != nil {
		_ = os.Remove(temporary)
	}
}

func (c *Client) refreshInBackground(e *Endpoint) {
	s := c.shared
	if s.options.CacheDir == "" || e.adapter.List == nil || c.listIsFresh(e) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.background.Err() == nil {
		s.refreshing.Go(func() {
			ctx, cancel := context.WithTimeout(s.background, 5*time.Second)
			defer cancel()
			_ = c.refresh(ctx, e, false) // the table serves meanwhile, and `brood doctor` reports the failure
		})
	}
}
