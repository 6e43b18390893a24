package ranger

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// An origin is the networks from which a request must come. Its zero value allows any.
type origin struct {
	limited  bool
	networks []netip.Prefix
}

// impossible reports whether no address meets the conditions.
func (o origin) impossible() bool { return o.limited && len(o.networks) == 0 }

// and returns the addresses that are in both. Of two networks that overlap, one holds the other.
func (o origin) and(other origin) origin {
	if !o.limited {
		return other
	}
	if !other.limited {
		return o
	}
	both := origin{limited: true}
	for _, a := range o.networks {
		for _, b := range other.networks {
			if a.Overlaps(b) {
				both.networks = append(both.networks, slices.MaxFunc([]netip.Prefix{a, b}, func(x, y netip.Prefix) int { return x.Bits() - y.Bits() }))
			}
		}
	}
	return both
}

// origin translates conditions, all of which must hold.
func (t *translator) origin(conditions []condition) (all origin) {
	for _, c := range conditions {
		if !t.isAddressCondition(c.Type) {
			t.fail("has the condition %.80q, which authzd can't evaluate; only conditions on the IP address are translated, and you can write others in custom Rego", c.Type)
			continue
		}
		if len(c.Values) == 0 || slices.ContainsFunc(c.Values, anyAddress.MatchString) {
			continue
		}
		one := origin{limited: true}
		for _, value := range c.Values {
			network, ok := networkOf(value)
			if !ok {
				t.fail("has the address %.80q, which Ranger matches with no caller; write one address, or one that ends in .* or :*", value)
			}
			one.networks = append(one.networks, network)
		}
		all = all.and(one)
	}
	return all
}

// isAddressCondition goes by the service's definition where the file has it.
func (t *translator) isAddressCondition(name string) bool {
	if def := t.policy.ServiceDef; def != nil {
		for _, defined := range def.PolicyConditions {
			if defined.Name == name {
				return strings.HasSuffix(defined.Evaluator, ".RangerIpMatcher")
			}
		}
	}
	return name == "ip-range"
}

var (
	anyAddress    = regexp.MustCompile(`^(\*([.:]\*)*)?$`)
	trailingStars = regexp.MustCompile(`([.:]\*)+$`)
)

// networkOf reads an address whose last parts may be stars.
func networkOf(value string) (netip.Prefix, bool) {
	start := trailingStars.ReplaceAllString(value, "")
	if start == value {
		address, err := netip.ParseAddr(value)
		return netip.PrefixFrom(address, address.BitLen()), err == nil && address.Zone() == "" && !address.Is4In6()
	}
	separator, parts, bitsPerPart := ".", 4, 8
	if value[len(start)] == ':' {
		separator, parts, bitsPerPart = ":", 8, 16
	}
	given := strings.Count(start, separator) + 1
	address, err := netip.ParseAddr(start + strings.Repeat(separator+"0", max(0, parts-given)))
	return netip.PrefixFrom(address, given*bitsPerPart), err == nil && given < parts && !strings.Contains(start, "::") && !address.Is4In6()
}
