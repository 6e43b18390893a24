package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := &Line{w: &out, label: "events", last: time.Now()}
		line.Set(1, 4)
		line.Clear()
		assert.Empty(t, out.String(), "a quick job shows nothing")

		time.Sleep(interval)
		line.Set(2, 4)
		line.Set(3, 4)
		time.Sleep(interval)
		line.Set(4, 0)
		line.Clear()
		assert.Equal(t, "\revents: 2 of 4 (50%)\x1b[K\revents: 4\x1b[K\r\x1b[K", out.String())
	})
}

func TestNothingIsDrawnOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := New(&out, "events")
		time.Sleep(interval)
		line.Set(1, 2)
		line.Clear()
		assert.Empty(t, out.String())
	})
}
