package admission_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

var releasedBinary = flag.String("released", "", "record the decisions of the authzd at this path, in place of testing")

const recordingFile = "testdata/released-decisions.json.gz"

// A recordedPolicy holds its files and requests too, so that the recording
// stays valid when the random generator changes.
type recordedPolicy struct {
	Files     map[string]string `json:"files"`
	Requests  []entity.Request  `json:"requests"`
	Decisions []entity.Decision `json:"decisions"`
}

// The recording has the whole decisions of the first release, with their
// reasons and revisions, on seeded random policies.
func TestDecisionsAreThoseOfTheFirstRelease(t *testing.T) {
	testenv.Slow(t)
	if *releasedBinary != "" {
		record(t)
	}
	corrected := 0
	for i, recorded := range readRecording(t) {
		pipeline, err := admission.New(t.Context(), loadRecorded(t, recorded.Files), admission.Options{})
		require.NoError(t, err)
		for j, request := range recorded.Requests {
			got := pipeline.Try(t.Context(), request)
			if wasWrong(pipeline.Policy(), request, recorded.Decisions[j], got) {
				corrected++
				continue
			}
			require.Equal(t, recorded.Decisions[j], asReleased(got), "policy %d: %+v\n%v", i, request, recorded.Files)
		}
	}
	require.Equal(t, 87, corrected, "the corrections excuse just these few of the 7,200 decisions")
}

// loadRecorded reads the files. One with a mapping that a ResourceManager would
// not start with is now refused, and is opened as a stored revision is.
func loadRecorded(t *testing.T, files map[string]string) *model.Policy {
	policy, err := policies.Load(policytest.Folder(t, files))
	if err == nil {
		return policy
	}
	require.ErrorContains(t, err, "a ResourceManager will not start with it")
	sources := []model.Source{{Name: "capacity-scheduler.xml", Kind: model.HadoopSource, Content: files["capacity-scheduler.xml"]}}
	if rego := files["custom.rego"]; rego != "" {
		sources = append(sources, model.Source{Name: "custom.rego", Kind: model.RegoSource, Content: rego})
	}
	policy, err = policies.Parse(sources)
	require.NoError(t, err)
	return policy
}

// wasWrong reports whether a decision is one of the five kinds that the first
// release got wrong.
func wasWrong(policy *model.Policy, r entity.Request, released, got entity.Decision) bool {
	cause := got.Cause().Code
	movedIntoCreatedLeaf := r.Action == entity.Move && released.Cause().Code == entity.PlacementRefused
	expiredByAnUpdate := cause == entity.LifetimeExceeded && r.Action == entity.UpdateLifetime &&
		(released.Allowed && !released.ExpiresAt.After(r.Time) || released.Cause().Code == entity.LifetimeExceeded && released.Cause().Source != got.Cause().Source)
	escapedADeny := cause == entity.ExplicitlyDenied && len(policy.Namesakes(r.Application.Queue)) > 1
	placedWithNoGroup := r.Action == entity.Submit && len(r.Groups) == 0 &&
		(strings.Contains(fmt.Sprint(released.Queue, released.Reasons), "_group") || strings.Contains(fmt.Sprint(got.Reasons), "is in no group"))
	// It could suggest the wrong one of several queues with the same short name.
	said, _, _ := strings.Cut(released.Cause().Message, "; did you mean")
	wrongSuggestion := cause == entity.QueueUnknown && released.Cause().Message != got.Cause().Message && strings.HasPrefix(got.Cause().Message, said+"; did you mean")
	return wrongSuggestion || movedIntoCreatedLeaf || expiredByAnUpdate || escapedADeny || placedWithNoGroup
}

// asReleased keeps the fields that the first release had, except the random ID.
func asReleased(d entity.Decision) entity.Decision {
	kept := entity.Decision{
		Allowed: d.Allowed, Queue: d.Queue, Priority: d.Priority, LifetimeSeconds: d.LifetimeSeconds,
		ExpiresAt: d.ExpiresAt, Kill: d.Kill, Revision: d.Revision, Placement: d.Placement,
	}
	for _, reason := range d.Reasons {
		kept.Reasons = append(kept.Reasons, entity.Reason{Code: reason.Code, Source: reason.Source, Message: reason.Message})
	}
	return kept
}

func readRecording(t *testing.T) (recording []recordedPolicy) {
	file, err := os.Open(recordingFile)
	require.NoError(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(t, err)
	require.NoError(t, json.UnmarshalRead(unpacked, &recording))
	require.NotEmpty(t, recording)
	return recording
}

const everyCustomEffect = `package authzd.custom
deny contains "barred" if { input.user == "007"; startswith(input.queue, "root.a") }
deny contains "too long" if { input.action == "submit"; input.lifetime_seconds > 7000 }
allow_submit contains "operators may" if "ops" in input.groups
max_priority contains 2 if input.priority > 4
max_lifetime_seconds contains 5000 if "eng" in input.groups
`

func record(t *testing.T) {
	var recording []recordedPolicy
	for seed := range 90 {
		random := policytest.Seeded(seed)
		files := map[string]string{"authzd.yaml": random.YAML()}
		if seed%2 == 0 {
			files = map[string]string{"capacity-scheduler.xml": policytest.XML(random.Hadoop()...)}
		}
		if seed%3 == 0 {
			files["custom.rego"] = everyCustomEffect
		}
		folder := policytest.Folder(t, files)
		policy, err := policies.Load(folder)
		require.NoError(t, err)
		recorded := recordedPolicy{Files: files}
		var lines bytes.Buffer
		for range 80 {
			request := random.Request(policy)
			recorded.Requests = append(recorded.Requests, request)
			require.NoError(t, json.MarshalWrite(&lines, request))
			lines.WriteString("\n")
		}
		decide := exec.Command(*releasedBinary, "decide", "--policy", folder, "--requests", "-")
		decide.Stdin = &lines
		output, err := decide.Output()
		require.NoError(t, err)
		for line := range bytes.Lines(output) {
			var decision entity.Decision
			require.NoError(t, json.Unmarshal(line, &decision))
			recorded.Decisions = append(recorded.Decisions, asReleased(decision))
		}
		recording = append(recording, recorded)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	require.NoError(t, json.MarshalWrite(packer, recording, json.Deterministic(true)))
	require.NoError(t, packer.Close())
	require.NoError(t, os.WriteFile(recordingFile, packed.Bytes(), 0o600))
}
