package verify

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/yarn-authzd/authzd/internal/audit/store"
)

func FuzzCheckpoints(f *testing.F) {
	f.Add(`{"version":1,"heads":[{"chain":"a","seq":1,"hash":"` + store.FirstHash + `"}]} {`)
	f.Fuzz(func(t *testing.T, text string) {
		if checkpoints, err := ParseCheckpoints("f", text); err == nil {
			assert.NotEmpty(t, checkpoints[0].Heads)
		} else {
			assert.True(t, strings.HasPrefix(err.Error(), "f"))
		}
	})
}
