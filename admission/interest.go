package admission

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
	"github.com/yarn-authzd/authzd/policies/model"
)

// An interest is a plugins.Interest, ready for look-ups.
type interest struct {
	actions []entity.Action
	queues  map[string]bool
}

// newInterest refuses a slip that would leave a provider silently unasked.
func newInterest(provider string, wanted plugins.Interest) (interest, error) {
	for _, action := range wanted.Actions {
		if !slices.Contains(entity.Actions(), action) {
			return interest{}, fmt.Errorf("provider %s asks for the unknown action %.64q", provider, action)
		}
	}
	queues := make(map[string]bool, len(wanted.SubmissionsTo))
	for _, path := range wanted.SubmissionsTo {
		if first, _, _ := strings.Cut(path, "."); first != model.RootName {
			return interest{}, fmt.Errorf("provider %s asks for submissions to %.200q, which is not a full path", provider, path)
		}
		queues[path] = true
	}
	return interest{actions: wanted.Actions, queues: queues}, nil
}

func (i interest) covers(action entity.Action, queue string) bool {
	if len(i.actions) > 0 && !slices.Contains(i.actions, action) {
		return false
	}
	if action != entity.Submit || len(i.queues) == 0 {
		return true
	}
	for cut := len(queue); cut >= 0; cut = strings.LastIndexByte(queue[:cut], '.') {
		if i.queues[queue[:cut]] {
			return true
		}
	}
	return false
}
