package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzCursor(f *testing.F) {
	f.Add("after1~rm1:5~rm2:0")
	f.Add("before1~:")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseCursor(text, false); err == nil {
			again, err := parseCursor(c.text(false), false)
			require.NoError(t, err)
			assert.Equal(t, c, again)
		}
	})
}
