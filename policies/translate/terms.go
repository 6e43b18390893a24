package translate

import (
	"encoding/json"
	"strconv"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

var words sync.Map

// word returns the one term for a constant of ours, such as a field's name.
func word(s string) *ast.Term {
	term, ok := words.Load(s)
	if !ok {
		term, _ = words.LoadOrStore(s, ast.StringTerm(s))
	}
	return term.(*ast.Term)
}

func number[T int | int64](n T) *ast.Term {
	return ast.NumberTerm(json.Number(strconv.FormatInt(int64(n), 10)))
}
