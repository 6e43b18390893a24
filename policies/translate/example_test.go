package translate_test

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/translate"
)

func ExampleNew() {
	policy, _ := policies.Load("../../examples/cluster")
	row, _ := translate.New(policy).Data.Find(ast.MustParseRef(`data.authzd.tables.queues["root.prod.etl"]`)[1:])
	fmt.Println(row)
	// Output: {"administer": ["root"], "default_priority": 0, "priorities": "root.prod", "rejects": true, "submit": ["root.prod.etl"], "template": false}
}
