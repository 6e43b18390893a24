package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/cli/client"
)

// New makes no connection.
func TestURLs(t *testing.T) {
	for url, good := range map[string]bool{
		"http://127.0.0.1:8470": true, "http://localhost:8470/": true, "http://[::1]:8470": true, "https://rm1.invalid": true,
		"http://rm1.invalid": false, "127.0.0.1:8470": false, "https://u:hunter2@rm1.invalid": false,
	} {
		_, err := client.New(url, "token", nil)
		if assert.Equal(t, good, err == nil, url) && !good {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestAnotherServersAnswerIsNoDecision(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"allowed":true}`)
	}))
	defer other.Close()
	c, err := client.New(other.URL, "token", nil)
	require.NoError(t, err)
	decision, err := c.Decide(t.Context(), entity.Request{}, false)
	require.ErrorContains(t, err, "is it authzd?")
	assert.False(t, decision.Allowed)
}
