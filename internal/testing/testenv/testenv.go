// Package testenv finds what some tests need from outside the repository.
package testenv

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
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

// Slow skips the test under -short. It is for those that take many seconds.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow, so it does not run with -short")
	}
}

// OverlapWaits is for the TestMain of a package whose parallel tests mostly wait
// for timers. By default only as many run at once as there are cores. A -parallel
// flag still wins.
func OverlapWaits() {
	_ = flag.Set("test.parallel", "12") // go test has defined it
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

// A RealFile is a cluster's configuration from the shared corpus.
type RealFile struct {
	Path, Form string
	Loads      bool
	// Leaf is a queue of a file that loads.
	Leaf string
}

// Corpus lists the real configuration files.
func Corpus(t testing.TB) (files []RealFile) {
	t.Helper()
	listing, err := os.ReadFile(Shared(t, "corpus", "SOURCES.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(listing)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		files = append(files, RealFile{Path: Shared(t, "corpus", fields[0]), Form: fields[4], Loads: fields[5] != "refused", Leaf: fields[6]})
	}
	return files
}
