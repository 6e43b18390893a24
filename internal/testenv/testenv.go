// Package testenv finds what some tests need from outside the repository.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Need skips the test unless ok, and says what is missing. CI has everything,
// so there the test fails instead.
func Need(t testing.TB, ok bool, missing string) {
	t.Helper()
	switch {
	case ok:
	case os.Getenv("CI") == "true":
		t.Fatalf("CI must provide %s", missing)
	default:
		t.Skipf("needs %s", missing)
	}
}

// Root returns the repository's root folder.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "authzd")); err == nil {
			return dir
		}
	}
	t.Fatal("the test is not running inside the repository")
	return ""
}

// Shared returns a path in the folder of worked cases and real configuration
// files that lies beside the checkout.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	shared := filepath.Join(Root(t), "..", "shared")
	_, err := os.Stat(filepath.Join(shared, "cases"))
	Need(t, err == nil, "the cases and corpus in ../shared")
	return filepath.Join(append([]string{shared}, path...)...)
}
