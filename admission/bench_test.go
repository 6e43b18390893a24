package admission_test

import (
	"fmt"
	"log/slog"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/internal/daemon/providers"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

// The submission is placed by a rule and has a lifetime, so every provider is asked.
func BenchmarkDecide(b *testing.B) {
	policy, request := cluster(b, "root.maximum-application-lifetime=7200"), submit("bob analysts staff", "")
	for _, mode := range []providers.Mode{providers.InProcess, providers.Process, providers.ProcessAll} {
		set, err := providers.Start(b.Context(), providers.Settings{Mode: mode, Executable: testenv.Binary(b)}, slog.Default())
		require.NoError(b, err)
		b.Cleanup(set.Close)
		pipeline := start(b, policy, set.Options())
		decide := func(b *testing.B, pipeline *admission.Pipeline) {
			if d := pipeline.Decide(b.Context(), request); !d.Allowed {
				b.Error(d.Reasons)
			}
		}
		b.Run(fmt.Sprint(mode, "/1-caller"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				decide(b, pipeline)
			}
		})
		b.Run(fmt.Sprint(mode, "/64-callers"), func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(max(1, 64/runtime.GOMAXPROCS(0)))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					decide(b, pipeline)
				}
			})
		})
	}
}
