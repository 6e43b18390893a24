package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/admission/providertest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

func TestConformance(t *testing.T) {
	provider := &freeze{queue: "root.prod", until: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)}
	require.NoError(t, providertest.Check(t.Context(), provider, providertest.Options{}))
}

func TestAsAPinnedPlugin(t *testing.T) {
	testenv.Slow(t)
	path := filepath.Join(t.TempDir(), "freeze")
	out, err := exec.Command("go", "build", "-o", path, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	built, err := os.ReadFile(path)
	require.NoError(t, err)

	simulate := func(sum [sha256.Size]byte) (string, error) {
		cmd := exec.Command(testenv.Binary(t), "simulate", "--policy", "../day/policy", "--workload", "-",
			"--plugin", fmt.Sprintf("%s@sha256:%x -queue root.prod -until 2026-01-05T12:00:00Z", path, sum))
		cmd.Stdin = strings.NewReader(`events:
- {at: 09:00, submit: frozen, user: airflow, queue: etl}
- {at: 09:00, submit: urgent, user: airflow, queue: etl, tags: [emergency]}
- {at: 09:00, submit: elsewhere, user: airflow}
- {at: 12:00, submit: thawed, user: airflow, queue: etl}`)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	timeline, err := simulate(sha256.Sum256(built))
	require.NoError(t, err, timeline)
	assert.Regexp(t, `refused +frozen +submit: freeze: root.prod is frozen until 2026-01-05T12:00:00Z`, timeline)
	assert.Contains(t, timeline, "3 placed, 1 refused")

	timeline, err = simulate(sha256.Sum256(nil))
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, timeline, fmt.Sprintf("is %x, not the pinned", sha256.Sum256(built)))
}
