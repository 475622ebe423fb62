package catalog

import (
	"slices"

	"vorodb/internal/sqlerr"
)

// Privilege is a set of rights on an object.
type Privilege uint16

// The privileges, in the order of an aclitem's letters.
const (
	Insert Privilege = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Usage
	Create
	CreateTemp
	Connect
	Maintain
)

// Everyone is the grantee PUBLIC.
const Everyone OID = 0

// Grant gives privileges on an object to a role. Its owner needs none.
type Grant struct {
	Role       OID
	Privileges Privilege
}

// DefaultGrant is granted on each table and view, or each sequence, that Creator makes.
type DefaultGrant struct {
	Creator   OID
	Sequences bool
	Grant
}

// IsSuperuser reports whether the role passes every check.
func (c *Catalog) IsSuperuser(role OID) bool {
	r := Get[*Role](c, role)
	return r != nil && r.Superuser
}

// MemberOf reports whether role is group or belongs to it, however indirectly.
func (c *Catalog) MemberOf(role, group OID) bool {
	return slices.Contains(c.groups(role, false), group)
}

// ActsAs reports whether role has the privileges of other, and so owns what other owns.
func (c *Catalog) ActsAs(role, other OID) bool {
	return c.IsSuperuser(role) || slices.Contains(c.groups(role, true), other)
}

// groups returns a role and those that it belongs to, or only those that it inherits from.
func (c *Catalog) groups(role OID, inherited bool) []OID {
	found := []OID{role}
	for i := 0; i < len(found); i++ {
		r := Get[*Role](c, found[i])
		if r == nil || inherited && !r.Inherit {
			continue
		}
		for _, group := range r.MemberOf {
			if !slices.Contains(found, group) {
				found = append(found, group)
			}
		}
	}
	return found
}

// Allowed reports whether the role holds every one of the privileges on o.
func (c *Catalog) Allowed(role OID, o Object, wanted Privilege) bool {
	h := o.Head()
	if c.ActsAs(role, h.Owner) {
		return true
	}
	for _, g := range h.Grants {
		if g.Role == Everyone || c.ActsAs(role, g.Role) {
			wanted &^= g.Privileges
		}
	}
	return wanted == 0
}

// Require is Allowed with PostgreSQL's error for a refusal.
func (c *Catalog) Require(role OID, o Object, wanted Privilege) error {
	if c.Allowed(role, o, wanted) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", o.Noun(), o.Head().Name)
}
