package translate_test

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRegoPassesItsOwnTests(t *testing.T) {
	results, err := tester.Run(t.Context(), "rego")
	require.NoError(t, err)
	require.NotEmpty(t, results)
	for _, result := range results {
		assert.True(t, result.Pass(), "%v", result)
	}
}
