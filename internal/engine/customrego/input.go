package customrego

import (
	_ "embed"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/entity"
)

// InputSchema is the JSON Schema of what custom rules read as input.
//
//go:embed input.schema.json
var InputSchema []byte

// Input returns a request as custom rules see it, given what it would be
// granted. Text and lists are there even when empty: in Rego a rule that reads
// a missing field never fires, and a deny would vanish with it.
func Input(r *entity.Request, granted *entity.Decision) ast.Object {
	app := &r.Application
	return object(
		field{"action", ast.StringTerm(string(r.Action))},
		field{"user", ast.StringTerm(r.User)},
		field{"groups", list(r.Groups)},
		field{"real_user", ast.StringTerm(r.RealUser)},
		field{"remote_address", ast.StringTerm(r.RemoteAddress)},
		field{"queue", ast.StringTerm(granted.Queue)},
		field{"priority", number(granted.Priority)},
		field{"lifetime_seconds", number(granted.LifetimeSeconds)},
		field{"expires_at", moment(granted.ExpiresAt)},
		field{"access", ast.StringTerm(string(r.Access))},
		field{"force", ast.BooleanTerm(r.Force)},
		field{"time", moment(r.Time)},
		field{"requested", ast.NewTerm(object(
			field{"queue", ast.StringTerm(r.Queue)},
			field{"priority", number(r.Priority)},
			field{"lifetime_seconds", number(r.LifetimeSeconds)},
			field{"expires_at", moment(r.ExpiresAt)},
		))},
		field{"application", ast.NewTerm(object(
			field{"id", ast.StringTerm(app.ID)},
			field{"name", ast.StringTerm(app.Name)},
			field{"tags", list(app.Tags)},
			field{"owner", ast.StringTerm(app.Owner)},
			field{"queue", ast.StringTerm(app.Queue)},
			field{"priority", number(app.Priority)},
			field{"submitted_at", moment(app.SubmittedAt)},
			field{"expires_at", moment(app.ExpiresAt)},
			field{"view_acl", ast.StringTerm(app.ViewACL)},
			field{"modify_acl", ast.StringTerm(app.ModifyACL)},
		))},
	)
}

// A field with no value is left out.
type field struct {
	name  string
	value *ast.Term
}

func object(fields ...field) ast.Object {
	items := make([][2]*ast.Term, 0, len(fields))
	for _, f := range fields {
		if f.value != nil {
			items = append(items, ast.Item(ast.InternedTerm(f.name), f.value))
		}
	}
	return ast.NewObject(items...)
}

func list(values []string) *ast.Term {
	terms := make([]*ast.Term, len(values))
	for i, value := range values {
		terms[i] = ast.StringTerm(value)
	}
	return ast.ArrayTerm(terms...)
}

func number[T int | int64](n *T) *ast.Term {
	if n == nil {
		return nil
	}
	return ast.IntNumberTerm(int(*n))
}

func moment(t time.Time) *ast.Term {
	if t.IsZero() {
		return nil
	}
	return ast.StringTerm(t.UTC().Format(time.RFC3339Nano))
}
