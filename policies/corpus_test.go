package policies_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testenv"
	"github.com/yarn-authzd/authzd/policies"
)

func TestRealFilesLoadOrAreRefusedByName(t *testing.T) {
	listing, err := os.ReadFile(testenv.Shared(t, "corpus", "SOURCES.tsv"))
	require.NoError(t, err)
	causes := map[string]string{
		"emr-json": "give its base file first", "fair-scheduler-xml": "FairScheduler", "mr1-xml": "MR1",
		"jinja-template": "unrendered Jinja", "erb-template": "unrendered ERB",
	}
	for _, row := range strings.Split(strings.TrimSpace(string(listing)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		path, form, expect, leaf := fields[0], fields[4], fields[5], fields[6]
		t.Run(path, func(t *testing.T) {
			policy, err := policies.Load(testenv.Shared(t, "corpus", path))
			if expect == "refused" {
				require.Contains(t, causes, form)
				assert.ErrorContains(t, err, causes[form])
				return
			}
			require.NoError(t, err)
			target, err := policy.Resolve(leaf)
			require.NoError(t, err)
			assert.Nil(t, target.Refusal())
		})
	}
}
