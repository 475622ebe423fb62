package define

import (
	"slices"
	"strings"
	"time"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/password"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
)

func (r *resolver) roleNamed(name string) *catalog.Role {
	return r.named(ast.ObjectType_OBJECT_ROLE, name, false, "").(*catalog.Role)
}

func (r *resolver) role(spec *ast.RoleSpec) *catalog.Role {
	switch spec.Roletype {
	case ast.RoleSpecType_ROLESPEC_CSTRING:
		return r.roleNamed(spec.Rolename)
	case ast.RoleSpecType_ROLESPEC_PUBLIC:
		return r.roleNamed("public")
	case ast.RoleSpecType_ROLESPEC_SESSION_USER:
		return r.roleNamed(r.NameOf(r.env.SessionUser))
	}
	return r.roleNamed(r.NameOf(r.User))
}

func (r *resolver) roles(specs []*ast.Node) (roles []*catalog.Role) {
	for _, spec := range specs {
		roles = append(roles, r.role(spec.GetRoleSpec()))
	}
	return roles
}

func (r *resolver) requireMember(role *catalog.Role) {
	if !r.IsSuperuser(r.User) && !r.MemberOf(r.User, role.OID) {
		fail(sqlerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, role.Name)
	}
}

// requireAdmin requires a superuser, or the role with CREATEROLE that made an ordinary role.
func (r *resolver) requireAdmin(role *catalog.Role, verb string) {
	if catalog.IsSystem(role) {
		fail(sqlerr.ReservedName, `role name "%s" is reserved`, role.Name)
	}
	if !r.me.Superuser && (!r.me.CreateRole || role.Owner != r.me.OID || role.Superuser) {
		fail(sqlerr.InsufficientPrivilege, "permission denied to %s role", verb)
	}
}

func (r *resolver) createRole(n *ast.CreateRoleStmt) {
	role := &catalog.Role{Header: r.header(0, n.Role), Inherit: true, ConnectionLimit: -1, Login: n.StmtType == ast.RoleStmtType_ROLESTMT_USER}
	if r.requireAdmin(role, "create"); r.IsSuperuser(r.User) {
		role.Owner = 0
	}
	r.mayName(ast.ObjectType_OBJECT_ROLE, n.Role, false)
	r.putRole(role, byName(n.Options), true)
}

func (r *resolver) alterRole(n *ast.AlterRoleStmt) {
	role, options := r.role(n.Role), byName(n.Options)
	if role.OID != r.User || len(options) != 1 || options["password"] == nil {
		r.requireAdmin(role, "alter")
	}
	r.putRole(catalog.Copy(role), options, n.Action >= 0)
}

// putRole applies options to a role that is not in the draft, and puts it. joining is false for ALTER GROUP DROP USER.
func (r *resolver) putRole(role *catalog.Role, options map[string]*ast.DefElem, joining bool) {
	flags := map[string]*bool{
		"superuser": &role.Superuser, "createdb": &role.CreateDB, "createrole": &role.CreateRole,
		"canlogin": &role.Login, "inherit": &role.Inherit,
	}
	for name, d := range options {
		switch name {
		case "superuser", "createdb", "createrole", "canlogin", "inherit":
			if isOn(d) && !r.me.Superuser && (name == "superuser" || name == "createdb" && !r.me.CreateDB) {
				fail(sqlerr.InsufficientPrivilege, "permission denied to give the attribute %s", strings.ToUpper(name))
			}
			*flags[name] = isOn(d)
		case "password":
			role.Verifier = r.verifier(d.Arg.GetString_().GetSval())
		case "connectionlimit":
			role.ConnectionLimit = connectionLimit(d)
		case "validUntil":
			if role.ValidUntil = (time.Time{}); parse.Word(d.Arg) != "infinity" {
				role.ValidUntil = r.expiry(parse.Word(d.Arg))
			}
		case "addroleto", "rolemembers":
		case "isreplication", "bypassrls":
			unsupported(isOn(d), "role attribute %s", strings.ToUpper(strings.TrimPrefix(name, "is")))
		default:
			unsupported(true, "role option %s", name)
		}
	}
	if role.OID == catalog.PostgresRole && !role.Superuser {
		fail(sqlerr.FeatureNotSupported, "the bootstrap superuser must have the SUPERUSER attribute")
	}
	r.put(role)
	for _, group := range r.roles(options["addroleto"].GetArg().GetList().GetItems()) {
		r.setMembership(role, group, true)
	}
	for _, member := range r.roles(options["rolemembers"].GetArg().GetList().GetItems()) {
		r.setMembership(member, role, joining)
	}
}

// expiry reads a VALID UNTIL, and brings it within the years that the catalog can store.
func (r *resolver) expiry(text string) time.Time {
	earliest, latest := types.FromTime(time.Unix(0, 0)), types.FromTime(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC))
	at := must(types.TimestampTZ.Parse(r.Session, text))
	return types.Int(min(max(at.Int(), earliest.Int()), latest.Int())).Time().UTC()
}

// verifier returns what to store for a password, which psql's \password sends as a verifier already.
func (r *resolver) verifier(text string) string {
	unsupported(len(text) == 35 && strings.HasPrefix(text, "md5"), "an MD5 password")
	if _, ready := password.Parse(text); ready || text == "" {
		return text
	}
	return password.Verifier(text)
}

func (r *resolver) setForRole(n *ast.AlterRoleSetStmt) {
	unsupported(n.Role == nil || n.Database != "", "a setting for all roles, or for a role in one database,")
	role := r.role(n.Role)
	if role.OID != r.User {
		r.requireAdmin(role, "alter")
	}
	edit(r, role, func(role *catalog.Role) { role.Settings = r.set(role.Settings, n.Setstmt) })
}

func (r *resolver) grantRoles(n *ast.GrantRoleStmt) {
	unsupported(len(n.Opt) > 0, "an option of a role's grant")
	unsupported(n.Grantor != nil, "GRANTED BY")
	for _, granted := range n.GrantedRoles {
		for _, member := range r.roles(n.GranteeRoles) {
			r.setMembership(member, r.roleNamed(granted.GetAccessPriv().PrivName), n.IsGrant)
		}
	}
}

func (r *resolver) setMembership(member, group *catalog.Role, joined bool) {
	r.requireAdmin(group, strings.ToLower(grantVerb(joined)))
	if joined && r.MemberOf(group.OID, member.OID) {
		fail(sqlerr.InvalidGrantOperation, `role "%s" is a member of role "%s"`, group.Name, member.Name)
	}
	unsupported(catalog.IsSystem(member), "making %s a member of a role", member.Name)
	r.lock(group.OID, ShareUpdateExclusive)
	edit(r, member, func(member *catalog.Role) {
		member.MemberOf = slices.DeleteFunc(slices.Clone(member.MemberOf), func(oid catalog.OID) bool { return oid == group.OID })
		if joined {
			member.MemberOf = append(member.MemberOf, group.OID)
		}
	})
}

func (r *resolver) dropRoles(n *ast.DropRoleStmt) {
	for _, spec := range n.Roles {
		if spec.GetRoleSpec().Roletype != ast.RoleSpecType_ROLESPEC_CSTRING {
			fail(sqlerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		role, _ := r.named(ast.ObjectType_OBJECT_ROLE, spec.GetRoleSpec().Rolename, n.MissingOk, "").(*catalog.Role)
		if role == nil {
			continue
		}
		if r.requireAdmin(role, "drop"); role.OID == r.User || role.OID == r.env.SessionUser {
			fail(sqlerr.ObjectInUse, "current user cannot be dropped")
		}
		r.requireUnused(role)
		for member := range catalog.Only[*catalog.Role](r.Dependents(role.OID)) {
			r.setMembership(member, role, false)
		}
		r.remove(role)
	}
}

func (r *resolver) requireUnused(role *catalog.Role) {
	var reasons []string
	for o := range r.All() {
		db, _ := o.(*catalog.Database)
		switch {
		case o.Class() == catalog.Roles || o.Noun() == "index":
		case o.Head().Owner == role.OID:
			reasons = append(reasons, "owner of "+r.describe(o))
		case mentions(o.Head().Grants, role.OID):
			reasons = append(reasons, "privileges for "+r.describe(o))
		case db != nil && slices.ContainsFunc(db.Defaults, func(d catalog.DefaultGrants) bool { return mentions(d.Grants, role.OID) }):
			reasons = append(reasons, "default privileges in "+r.describe(o))
		}
	}
	if len(reasons) > 0 || role.OID == catalog.PostgresRole {
		refuse(sqlerr.New(sqlerr.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`, role.Name).
			WithDetail("%s", strings.Join(reasons, "\n")))
	}
}

// eachOwner calls visit with each of the roles and each object of this database, and with each database.
func (r *resolver) eachOwner(specs []*ast.Node, visit func(role catalog.OID, o catalog.Object)) {
	for _, role := range r.roles(specs) {
		if r.requireMember(role); role.OID == catalog.PostgresRole {
			fail(sqlerr.DependentObjectsStillExist, "the objects of role %s are required by the database system", role.Name)
		}
		for _, o := range slices.AppendSeq(slices.Collect(r.Objects), r.Children(catalog.Databases, 0)) {
			visit(role.OID, r.Object(o.Head().OID))
		}
	}
}

func (r *resolver) reassignOwned(n *ast.ReassignOwnedStmt) {
	r.eachOwner(n.Roles, func(role catalog.OID, o catalog.Object) {
		if o.Head().Owner == role && whole(o).container().OID == 0 {
			r.giveTo(o, r.role(n.Newrole))
		}
	})
}

func (r *resolver) dropOwned(n *ast.DropOwnedStmt) {
	r.eachOwner(n.Roles, func(role catalog.OID, o catalog.Object) {
		if mentions(o.Head().Grants, role) {
			edit(r, o, func(o catalog.Object) {
				o.Head().Grants = regrant(o.Head().Grants, role, catalog.AllPrivileges(o), false)
			})
		}
		if db, ok := o.(*catalog.Database); ok && db.OID == r.DB {
			edit(r, db, func(db *catalog.Database) {
				db.Defaults = slices.Clone(db.Defaults)
				for i := range db.Defaults {
					db.Defaults[i].Grants = regrant(db.Defaults[i].Grants, role, ^catalog.Privilege(0), false)
				}
			})
		}
	})
	var owned []part
	r.eachOwner(n.Roles, func(role catalog.OID, o catalog.Object) {
		if o.Head().Owner == role && o.Class() != catalog.Databases {
			owned = append(owned, whole(o))
		}
	})
	r.drop(n.Behavior, owned...)
}
