package hadoop

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/yarn-authzd/authzd/policies/model"
)

// The keys that concern authzd: those under prefix, and a few of yarn-site.xml.
const (
	prefix = "yarn.scheduler.capacity."

	adminACLKey        = "yarn.admin.acl"
	aclEnableKey       = "yarn.acl.enable"
	maxPriorityKey     = "yarn.cluster.max-application-priority"
	appNameMappingsKey = "yarn.scheduler.queue-placement-rules.app-name"
	monitorPrefix      = "yarn.resourcemanager.monitor.capacity.queue-"
)

func relevant(key string) bool {
	return strings.HasPrefix(key, prefix) || strings.HasPrefix(key, monitorPrefix) ||
		key == adminACLKey || key == aclEnableKey || key == maxPriorityKey || key == appNameMappingsKey
}

// A property is one setting as a file has it.
type property struct {
	key   string
	value string
	at    model.Position
	// empty marks <value/>, which sets nothing. value="" sets an empty string.
	empty bool
	final bool
	// multiline says that the value's line breaks are the file's, not escapes.
	multiline bool
	// dir is the folder of the file, from which a relative path counts.
	dir string
}

// A table has the property in force for each key.
type table struct {
	inForce map[string]*property
	// referenced has the keys that a variable has named so far.
	referenced map[string]bool
	// budget is the number of bytes that expansion may still write.
	budget int
}

func newTable(properties []*property) *table {
	t := &table{inForce: make(map[string]*property, len(properties)), referenced: map[string]bool{}, budget: expansionBudget}
	final := map[string]bool{}
	for _, p := range properties {
		if !p.empty && !final[p.key] {
			t.inForce[p.key] = p
		}
		if p.final {
			final[p.key] = true
		}
	}
	return t
}

const (
	maxSubstitutions = 200
	expansionBudget  = 256 << 20
)

var variable = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// expand replaces ${key} from left to right. Like Hadoop, it stops at the first
// variable that is not defined, and leaves the rest as it is.
func (t *table) expand(p *property) (string, error) {
	value := p.value
	for count := 0; strings.Contains(value, "${"); count++ {
		match := variable.FindStringSubmatchIndex(value)
		if match == nil {
			break
		}
		key := value[match[2]:match[3]]
		named, ok := t.inForce[key]
		if !ok {
			break
		}
		t.referenced[key] = true
		t.budget -= len(value) + len(named.value)
		switch {
		case count == maxSubstitutions:
			return p.value, fmt.Errorf("${%s} is part of a cycle of variables, or of more than %d substitutions", key, maxSubstitutions)
		case t.budget < 0:
			return p.value, fmt.Errorf("variables expand to more than %d MiB", expansionBudget>>20)
		}
		value = value[:match[0]] + named.value + value[match[1]:]
	}
	return value, nil
}
