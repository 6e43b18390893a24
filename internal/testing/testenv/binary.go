package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var built struct {
	sync.Once
	path   string
	output []byte
	err    error
}

// Binary returns the path of the real authzd, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	root := Root(t)
	built.Do(func() {
		DependOnSources(t)
		// One path for every test binary, so that Go links it only when it is
		// stale. Go replaces the file by renaming, which spares a running copy.
		built.path = filepath.Join(root, ".tools", "bin", "authzd")
		install := exec.Command("go", "install", "./cmd/authzd")
		install.Dir, install.Env = root, append(os.Environ(), "GOBIN="+filepath.Dir(built.path))
		built.output, built.err = withLock(filepath.Join(root, ".tools"), install.CombinedOutput)
	})
	if built.err != nil {
		t.Fatalf("building authzd: %v\n%s", built.err, built.output)
	}
	return built.path
}

// DependOnSources keeps go test from reusing this package's result once any
// source file has changed. Its cache knows only the files and folders that the
// test process opens, and not those that a child such as "go install" reads.
func DependOnSources(t testing.TB) {
	t.Helper()
	root := Root(t)
	// For each folder that is listed, the cache keeps every entry's size and time.
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "target") {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// withLock keeps the test binaries of several packages from building at once.
func withLock(dir string, run func() ([]byte, error)) ([]byte, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	return run()
}
