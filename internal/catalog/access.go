package catalog

import (
	"slices"
	"strings"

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

// PrivilegeNames gives the keyword of each privilege, and PrivilegeLetters its letter, by the number of its bit.
var PrivilegeNames = []string{
	"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER",
	"USAGE", "CREATE", "TEMPORARY", "CONNECT", "MAINTAIN",
}

// PrivilegeLetters goes with PrivilegeNames.
const PrivilegeLetters = "arwdDxtUCTcm"

// PrivilegeNamed returns the privilege with the keyword, in any letter case, or zero.
func PrivilegeNamed(name string) Privilege {
	if name = strings.ToUpper(name); name == "TEMP" {
		return CreateTemp
	}
	if i := slices.Index(PrivilegeNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// AllPrivileges returns the privileges that apply to an object of o's kind.
func AllPrivileges(o Object) Privilege {
	switch o.(type) {
	case *Database:
		return Create | CreateTemp | Connect
	case *Schema:
		return Usage | Create
	case *Sequence:
		return Select | Update | Usage
	case *Table:
		return Insert | Select | Update | Delete | Truncate | References | Trigger | Maintain
	}
	return 0
}

// Everyone is the grantee PUBLIC.
const Everyone OID = 0

// Grant gives privileges on an object to a role. Its owner needs none.
type Grant struct {
	Role       OID
	Privileges Privilege
}

// DefaultGrants are given on each table and view, or each sequence, that Creator makes.
type DefaultGrants struct {
	Creator   OID
	Schema    OID // or zero for all
	Sequences bool
	Grants    []Grant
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

// Owns reports whether the role acts as o's owner.
func (c *Catalog) Owns(role OID, o Object) bool {
	if o.Head().Owner == DatabaseOwner {
		o = c.Object(c.DatabaseOf(o))
	}
	return c.ActsAs(role, o.Head().Owner)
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

// Allowed reports whether the role holds at least one of the privileges on o.
func (c *Catalog) Allowed(role OID, o Object, sufficient Privilege) bool {
	return c.Owns(role, o) || slices.ContainsFunc(o.Head().Grants, func(g Grant) bool {
		return g.Privileges&sufficient != 0 && (g.Role == Everyone || c.ActsAs(role, g.Role))
	})
}

// Require is Allowed with PostgreSQL's error for a refusal.
func (c *Catalog) Require(role OID, o Object, sufficient Privilege) error {
	if c.Allowed(role, o, sufficient) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", o.Noun(), o.Head().Name)
}
