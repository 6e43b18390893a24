package language

import (
	"slices"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/yamlnode"
	"github.com/yarn-authzd/authzd/policies/model"
)

var (
	grantKeys = slices.Concat(whoKeys, []string{"from", "until"})
	denyKeys  = slices.Concat(grantKeys, []string{"actions", "except", "message"})
	rangeKeys = slices.Concat(grantKeys, []string{"min", "max", "default"})
)

// grants reads one grant, a list of them, or a word that stands for one.
func (r *reader) grants(n yamlnode.Node) []model.Grant {
	if n.IsBlank() {
		n.Errorf("say who, as in {groups: [analysts]}, or write nobody")
		return nil
	}
	var grants []model.Grant
	for _, item := range n.Items() {
		grant := model.Grant{At: item.At()}
		if item.IsMapping() {
			f := item.Fields(grantKeys...)
			grant.Who, grant.Window = r.someone(f), window(f)
		} else {
			switch word := item.Text(); word {
			case "everyone", "nobody", "leaf-owner", "":
				grant.Everyone, grant.LeafOwner = word == "everyone", word == "leaf-owner"
			default:
				item.Errorf("is %.60q a user or a group? Write {users: […]}, {groups: […]}, everyone or nobody", word)
			}
		}
		grants = append(grants, grant)
	}
	return grants
}

func window(f yamlnode.Fields) model.Window {
	w := model.Window{From: f.Get("from").Time(), Until: f.Get("until").Time()}
	if !w.Until.IsZero() && !w.Until.After(w.From) {
		f.Get("until").Errorf("the rule ends before it begins")
	}
	return w
}

// deniable returns the actions that a deny on the queue can name.
func deniable(q *model.Queue) []entity.Action {
	return slices.DeleteFunc(entity.Actions(), func(action entity.Action) bool {
		return action == entity.Access || action == entity.Admin && q.Parent != nil
	})
}

func (r *reader) deny(q *model.Queue, n yamlnode.Node) model.Deny {
	f := n.Fields(denyKeys...)
	deny := model.Deny{Who: r.someone(f), Window: window(f), Actions: deniable(q), Message: f.Get("message").Text(), At: n.At()}
	if except := f.Get("except"); !except.Absent() {
		if deny.Except = r.someone(except.Fields(whoKeys...)); deny.Except.Everyone {
			except.Errorf("with everyone excepted, the rule denies nothing")
		}
	}
	if actions := f.Get("actions"); !actions.Absent() {
		deny.Actions = nil
		for _, item := range actions.Items() {
			deny.Actions = append(deny.Actions, yamlnode.OneOf(item, deniable(q)...).Value)
		}
		if len(deny.Actions) == 0 && actions.IsList() {
			actions.Errorf("with no actions, the rule denies nothing; leave the key out to deny them all")
		}
	}
	return deny
}

func (r *reader) priorityEntry(n yamlnode.Node) model.PriorityEntry {
	f := n.Fields(rangeKeys...)
	highest := f.Need("max").Int()
	entry := model.PriorityEntry{
		Who: r.someone(f), Window: window(f), At: n.At(),
		Min: f.Get("min").Int(), Max: highest.Value, Default: f.Get("default").Int(),
	}
	if err := entry.CheckRange(); err != nil && highest.Set {
		n.Errorf("%v", err)
	}
	return entry
}
