package hadoop

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/yarn-authzd/authzd/policies/model"
)

const labelsKey = "accessible-node-labels"

// templateCapacity reads what a first-generation leaf is entitled to.
func (b *builder) templateCapacity(parent *model.Queue) map[string]model.Capacity {
	get := b.own(parent.Path)
	read := func(label string) model.Capacity {
		whole := get(label + "capacity")
		return model.Capacity{
			Guaranteed: b.percent(get(leafQueueTemplate+label+"capacity"), whole, 0),
			Maximum:    b.percent(get(leafQueueTemplate+label+"maximum-capacity"), whole, 100),
		}
	}
	capacity := map[string]model.Capacity{"": read("")}
	for _, label := range b.templateLabels()[parent.Path] {
		capacity[label] = read(labelsKey + "." + label + ".")
	}
	return capacity
}

// templateLabels lists, for each parent, the node labels for which its template
// has a capacity.
func (b *builder) templateLabels() map[string][]string {
	if b.labels == nil {
		b.labels = map[string][]string{}
		for key := range b.inForce {
			path, rest, _ := strings.Cut(strings.TrimPrefix(key, prefix), "."+leafQueueTemplate+labelsKey+".")
			if label, ok := strings.CutSuffix(rest, ".capacity"); ok {
				b.labels[path] = append(b.labels[path], label)
			}
		}
	}
	return b.labels
}

// percent reads a share of the parent. Absolute resources, as in
// [memory=4Gi,vcores=2], count by the resource of which they take most.
func (b *builder) percent(v, whole *value, unset float64) float64 {
	if v.isBlank() || trim(v.text) == "-1" {
		return unset
	}
	if part := resources(v); part != nil {
		share, of := 0.0, resources(whole)
		for name, amount := range part {
			if of[name] > 0 {
				share = max(share, 100*amount/of[name])
			}
		}
		if share == 0 { // the parent's size is not in the configuration
			return unset
		}
		return min(share, 100)
	}
	share, err := strconv.ParseFloat(strings.TrimSuffix(trim(v.text), "%"), 64)
	if err != nil || math.IsNaN(share) || share < 0 || share > 100 {
		b.fail(v, "must be a percentage from 0 to 100, or resources in brackets, and is %.40q", v.text)
		return unset
	}
	return share
}

var (
	resourceAmount = regexp.MustCompile(`([\w./-]+)\s*=\s*(\d+(?:\.\d+)?)\s*([A-Za-z]*)`)
	inMebibytes    = map[string]float64{"Ki": 1.0 / 1024, "Gi": 1 << 10, "Ti": 1 << 20, "Pi": 1 << 30, "M": 1e6 / (1 << 20), "G": 1e9 / (1 << 20), "T": 1e12 / (1 << 20)}
)

func resources(v *value) map[string]float64 {
	if v == nil || !strings.HasPrefix(trim(v.text), "[") {
		return nil
	}
	amounts := map[string]float64{}
	for _, match := range resourceAmount.FindAllStringSubmatch(v.text, -1) {
		amount, _ := strconv.ParseFloat(match[2], 64) // the pattern admits only numbers
		if scale, ok := inMebibytes[match[3]]; ok {
			amount *= scale
		}
		amounts[strings.TrimSuffix(match[1], "-mb")] = amount
	}
	return amounts
}
