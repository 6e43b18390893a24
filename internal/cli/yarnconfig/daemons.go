package yarnconfig

import (
	"fmt"
	"slices"
	"strings"
)

// A Daemon is one of those that the adapter asks.
type Daemon struct{ URL, TokenFile string }

// Daemons pairs a list of URLs with a list of token files, as the adapter does.
// One file stands for all. The text of an error follows the name of the second list.
func Daemons(urls, tokenFiles string) ([]Daemon, error) {
	addresses := splitList(urls)
	files := slices.Repeat([]string{tokenFiles}, len(addresses))
	if len(addresses) > 1 && strings.Contains(tokenFiles, ",") {
		files = splitList(tokenFiles)
	}
	if len(files) != len(addresses) {
		return nil, fmt.Errorf("names %d files for %d daemons", len(files), len(addresses))
	}
	daemons := make([]Daemon, len(addresses))
	for i := range daemons {
		daemons[i] = Daemon{addresses[i], files[i]}
	}
	return daemons, nil
}

func splitList(list string) []string {
	items := strings.Split(list, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}
