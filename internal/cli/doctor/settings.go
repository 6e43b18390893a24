package doctor

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/yarn-authzd/authzd/internal/cli/yarnconfig"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// checkPolicy reports what Hadoop's reader has noticed of the scheduler and of
// settings that take decisions out of the files.
func (e *examination) checkPolicy() {
	policy, err := policies.Load(e.Conf)
	if err != nil {
		e.report(Problem, "policy", "correct the file, or name Hadoop's configuration folder with --conf", "%v", err)
		return
	}
	e.pass("policy", "%s loads; authzd lint finds mistakes in its rules", e.Conf)
	for _, notice := range policy.Notices {
		switch {
		case notice.StopsAdapter:
			e.report(Problem, "settings", notice.Fix, "%s: %s", notice.At, notice.Message)
		case notice.Code == model.NotInForce:
			e.report(Warning, "settings", notice.Fix, "%s: %s", notice.At, notice.Message)
		}
	}
}

func (e *examination) checkSite() {
	const apply = "set the properties that authzd yarn-config prints, and restart the ResourceManager"
	if err := e.readSite(); err != nil {
		e.report(Problem, "adapter", "correct the file, or name Hadoop's configuration folder with --conf", "%v", err)
		return
	}
	scheduler, authorizer := e.site[hadoop.SchedulerKey], e.site[hadoop.AuthorizerKey]
	e.installed = yarnconfig.IsAdapter(scheduler) || yarnconfig.IsAdapter(authorizer)
	switch {
	case !e.installed:
		e.report(Warning, "adapter", "begin with authzd yarn-config --shadow", "yarn-site.xml does not use authzd yet")
	case scheduler == yarnconfig.ShadowScheduler && authorizer == yarnconfig.ShadowAuthorizer:
		e.pass("adapter", "shadow mode: the ResourceManager decides, and authzd records where it would differ")
	case scheduler != yarnconfig.Scheduler || authorizer != yarnconfig.Authorizer:
		e.report(Problem, "adapter", apply, "the scheduler %q does not go with the authorizer %q", scheduler, authorizer)
	case !strings.EqualFold(e.site["yarn.acl.enable"], "true"):
		e.report(Problem, "adapter", apply, "yarn.acl.enable is not true, so the adapter refuses to enforce")
	case e.site["authzd.spool-dir"] == "":
		e.report(Problem, "adapter", apply, "authzd.spool-dir is not set")
	default:
		e.pass("adapter", "authzd enforces")
	}
	if e.installed && (e.site["authzd.url"] == "" || e.site["authzd.token-file"] == "") {
		e.report(Problem, "adapter", apply, "authzd.url and authzd.token-file must both be set")
	}
}

func (e *examination) readSite() error {
	open := func(path string) (hadoop.File, error) {
		data, err := os.ReadFile(path)
		return hadoop.File{Path: path, Name: path, Data: data}, err
	}
	file, err := open(filepath.Join(e.Conf, "yarn-site.xml"))
	if err != nil {
		return err
	}
	properties, err := hadoop.Properties(file, open)
	e.site = map[string]string{}
	for _, p := range properties {
		e.site[p.Key] = strings.TrimSpace(p.Value)
	}
	return err
}

// list returns the values of a setting that names one thing for each daemon.
func (e *examination) list(key, otherwise string) []string {
	values := strings.Split(cmp.Or(e.site[key], otherwise), ",")
	for i := range values {
		values[i] = strings.TrimSpace(values[i])
	}
	return values
}
