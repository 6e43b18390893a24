package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/review/simulate/workload"
)

// A habit is a kind of submission, and how often it comes in the busiest hour.
type habit struct {
	perHour float64
	// always is for machines, which keep no office hours.
	always        bool
	users, groups string
	step          workload.Step
}

const analysts = "maria jacob li.wei amara tomas noor"

var habits = []habit{
	{18, true, "airflow", "services", workload.Step{Name: "load", Queue: "etl"}},
	{7, true, "airflow", "services", workload.Step{Name: "rollup", Queue: "reports"}},
	{48, false, analysts, "analysts staff", workload.Step{Name: "query"}},
	{12, false, analysts, "analysts staff", workload.Step{Name: "urgent-query", Priority: new(9)}},
	{5, false, analysts, "analysts staff", workload.Step{Name: "report", Queue: "reports"}},
	{12, false, "priya sven", "science staff", workload.Step{Name: "train"}},
	{4, false, "priya sven", "science staff", workload.Step{Name: "long-train", Lifetime: 48 * time.Hour}},
	{3, false, "priya sven", "science staff", workload.Step{Name: "probe", Priority: new(4), Tags: []string{"experiment"}}},
	{9, false, "dana", "data-eng staff", workload.Step{Name: "repair", Queue: "etl"}},
	{1.5, false, "dana", "data-eng staff", workload.Step{Name: "new-loader", Queue: "etl", Tags: []string{"experiment"}}},
	{3, false, "kai", "data-eng contractors", workload.Step{Name: "migration", Queue: "etl"}},
	{5, false, "intern", "staff", workload.Step{Name: "exercise"}},
	{1, false, "intern", "staff", workload.Step{Name: "curious", Queue: "ml"}},
	{0.6, false, "intern", "staff", workload.Step{Name: "lost", Queue: "prod"}},
}

// crowd is the routine work of a day, which is the same on every date.
func crowd(midnight time.Time) *workload.Workload {
	const tick = 5 * time.Second
	random := rand.New(rand.NewPCG(1, 2))
	w := &workload.Workload{Start: midnight}
	for since := time.Duration(0); since < 24*time.Hour; since += tick {
		office := bell(since.Hours(), 10.5) + 0.85*bell(since.Hours(), 15.5)
		for _, h := range habits {
			rate := h.perHour * tick.Hours()
			if !h.always {
				rate *= office
			}
			if random.Float64() >= rate {
				continue
			}
			step, users := h.step, strings.Fields(h.users)
			step.Verb, step.Runs = workload.Submit, time.Duration(1+random.IntN(10))*time.Minute
			step.Caller = entity.Subject{User: users[random.IntN(len(users))], Groups: strings.Fields(h.groups)}
			id := fmt.Sprintf("application_%d_%04d", midnight.UnixMilli(), len(w.Events)+1)
			w.Events = append(w.Events, workload.Event{Time: midnight.Add(since), Application: id, Step: &step})
		}
	}
	return w
}

func bell(hour, peak float64) float64 { return math.Exp(-(hour - peak) * (hour - peak) / 7) }
