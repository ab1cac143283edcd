// Package adapters lists every provider that Brood can reach.
package adapters

import (
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/anthropic"
)

// All returns the adapters, in order of preference.
func All() []*provider.Adapter {
	return []*provider.Adapter{anthropic.Adapter()}
}
