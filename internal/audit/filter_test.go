package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/yarn-authzd/authzd/entity"
)

func TestAnOverlongQueueAddsFewTerms(t *testing.T) {
	record := Record{Request: &entity.Request{Queue: "root" + strings.Repeat(".a", 100_000)}}
	terms := record.AppendTerms(nil)
	assert.Less(t, len(terms), entity.MaxNameBytes)
	assert.True(t, slices.Contains(terms, Term{byQueue, "root.a"}))
}

func FuzzFilter(f *testing.F) {
	f.Add("2026-01-05T09:00:00+01:00")
	f.Add("999999999d")
	f.Fuzz(func(t *testing.T, since string) {
		if filter, err := ParseFilter(func(name string) string { return map[string]string{"since": since}[name] }, time.Now()); err == nil {
			assert.Equal(t, Filter{Since: filter.Since}, filter)
		}
	})
}
