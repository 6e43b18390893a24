package cli

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// With every flag given, no field of the request may be left empty. So a field
// that is added without a flag fails here.
func TestEveryFieldOfARequestHasAFlag(t *testing.T) {
	request := addRequestFlags(pflag.NewFlagSet("decide", pflag.ContinueOnError))
	request.flags.VisitAll(func(flag *pflag.Flag) {
		value := "1"
		switch kind, _ := pflag.UnquoteUsage(flag); {
		case kind == "TIME":
			value = "2026-01-05T09:00:00Z"
		case strings.Contains(kind, "="):
			value = "name=1"
		}
		require.NoError(t, flag.Value.Set(value), flag.Name)
	})
	var check func(path string, value reflect.Value)
	check = func(path string, value reflect.Value) {
		if value.Kind() != reflect.Struct || value.Type() == reflect.TypeFor[time.Time]() {
			assert.False(t, value.IsZero(), "no flag sets %s", path)
			return
		}
		for field, inner := range value.Fields() {
			check(path+"."+field.Name, inner)
		}
	}
	check("Request", reflect.ValueOf(request.Request))
}
