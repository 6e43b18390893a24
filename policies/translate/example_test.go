package translate_test

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/translate"
)

func ExampleNew() {
	policy, _ := policies.Load("../../examples/cluster")
	acls, _ := translate.New(policy).Data.Find(ast.MustParseRef(`data.authzd.tables.queues["root.prod.etl"].submit_or_administer`)[1:])
	fmt.Println(acls)
	// Output: ["submit root.prod.etl", "administer root"]
}
