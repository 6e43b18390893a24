package day_test

import (
	"fmt"
	"io/fs"

	"github.com/yarn-authzd/authzd/examples/day"
)

func Example() {
	fmt.Println(fs.Glob(day.Files, "policy/*"))
	// Output: [policy/capacity-scheduler.xml policy/yarn-site.xml] <nil>
}
