//go:build !linux

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "broodbench: it needs Linux, for network namespaces and /proc")
	os.Exit(1)
}
