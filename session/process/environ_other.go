//go:build !linux

package process

// HideEnvironment does nothing here: only Linux shows a process's environment as a file.
func HideEnvironment() error { return nil }
