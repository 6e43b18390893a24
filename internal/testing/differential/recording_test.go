package differential

import (
	"compress/gzip"
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	recordingFile    = "testdata/recording.json.gz"
	recordingVersion = 1
)

type recording struct {
	Version   int         `json:"version"`
	Scenarios []*scenario `json:"scenarios"`
}

func TestWeDecideAsHadoopWasRecordedTo(t *testing.T) {
	counts := tally{}
	for _, s := range readRecording(t) {
		s.write(t)
		counts.compare(t, s)
	}
	counts.log(t)
	assert.GreaterOrEqual(t, counts[same], 5000)
}

func readRecording(t *testing.T) []*scenario {
	t.Helper()
	file, err := os.Open(recordingFile)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	var r recording
	require.NoError(t, json.UnmarshalRead(unzipped, &r))
	require.Equal(t, recordingVersion, r.Version, "the recording's version")
	return r.Scenarios
}

func writeRecording(t *testing.T, scenarios []*scenario) {
	t.Helper()
	file, err := os.Create(recordingFile)
	require.NoError(t, err)
	zipped := gzip.NewWriter(file)
	require.NoError(t, json.MarshalWrite(zipped, recording{recordingVersion, scenarios}, json.Deterministic(true)))
	require.NoError(t, zipped.Close())
	require.NoError(t, file.Close())
}
