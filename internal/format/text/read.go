package text

import (
	"fmt"
	"io"
)

// ReadAll reads at most limit bytes, and decodes them as Decode does.
func ReadAll(r io.Reader, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d bytes", limit)
	}
	return Decode(data)
}
