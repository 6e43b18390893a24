package hadoop

import (
	"slices"
	"strings"
)

// Keys that tools look for among a policy's Properties.
const (
	Prefix       = prefix
	AdminACLKey  = adminACLKey
	ACLEnableKey = aclEnableKey
)

// QueueSettings lists the settings of a queue that authzd reads.
func QueueSettings() []string {
	return slices.Concat(ruleKeys, []string{queuesKey, firstGenerationKey, v2 + "enabled", maxDepthKey})
}

// ClusterSettings lists the settings that follow Prefix with no queue between.
func ClusterSettings() []string {
	settings := []string{priorityACLsKey, onExceedKey, maxDepthKey}
	for _, key := range []string{mappingsKey, mappingsKey + "-override.enable", mappingFormatKey, mappingJSONKey, mappingJSONKey + "-file"} {
		settings = append(settings, strings.TrimPrefix(key, prefix))
	}
	return settings
}

// CutTemplate splits a key, less its Prefix, around the part that makes it a
// template's. It reports too whether that is the first generation's.
func CutTemplate(key string) (parent, setting string, firstGeneration, found bool) {
	for _, template := range []string{leafQueueTemplate, anyTemplate, leafTemplate, parentTemplate} {
		if parent, setting, found = strings.Cut(key, "."+template); found {
			return parent, setting, template == leafQueueTemplate, true
		}
	}
	return "", "", false, false
}
