// Package policies loads a cluster's policy from the files in which people
// keep it: Hadoop's configuration in any of its forms, authzd's YAML, custom
// Rego with its data, and bundles of all these.
package policies

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Load reads the policy in these files and folders. Where the policy is at
// fault, the error is a model.Errors with every fault's file and line.
func Load(paths ...string) (*model.Policy, error) {
	sources, err := Read(paths...)
	if err != nil {
		return nil, err
	}
	return Parse(sources)
}

// Parse builds the policy that Read found. It touches no file, so the same
// sources give the same policy in any process, at any later time.
func Parse(sources []model.Source) (*model.Policy, error) {
	policy, err := hadoop.Build(sources)
	if err != nil {
		return nil, err
	}
	if policy.Root.IsLeaf() {
		return nil, noQueues(sources)
	}
	policy.Sources, policy.Revision = sources, Revision(sources)
	return policy, nil
}

func noQueues(sources []model.Source) error {
	var at model.Position
	if len(sources) > 0 {
		at = model.Position{File: sources[0].Name, Line: 1}
	}
	return model.Errors{{At: at, Message: "the policy has no queues: yarn.scheduler.capacity.root.queues is not set; " +
		"if this file only overlays another, give its base file first, as in --policy capacity-scheduler.xml --policy " + at.File}}
}

// Revision returns the hash that names a policy with these sources.
func Revision(sources []model.Source) string {
	hash := sha256.New()
	for _, source := range sources {
		fmt.Fprintf(hash, "%q %q %d\n", source.Kind, source.Name, len(source.Content))
		_, _ = io.WriteString(hash, source.Content) // a hash never fails
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// WithScheduler returns the sources with the settings that a ResourceManager has
// in force in place of Hadoop's files. YAML and Rego stay.
func WithScheduler(sources []model.Source, properties map[string]string) ([]model.Source, error) {
	files := newFileSet()
	for _, source := range sources {
		files.taken[source.Name] = source.Kind != model.MappingRulesSource
	}
	inForce, err := hadoop.FromResourceManager(properties, sources, files.open)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(sources), func(source model.Source) bool {
		return source.Kind == model.HadoopSource || source.Kind == model.MappingRulesSource
	})
	return append(inForce, others...), nil
}
