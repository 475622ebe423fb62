package define

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
)

func grantVerb(isGrant bool) string {
	if isGrant {
		return "GRANT"
	}
	return "REVOKE"
}

func mentions(grants []catalog.Grant, role catalog.OID) bool {
	return slices.ContainsFunc(grants, func(g catalog.Grant) bool { return g.Role == role })
}

// regrant returns grants with privileges given to a role, or taken from it.
func regrant(grants []catalog.Grant, role catalog.OID, privileges catalog.Privilege, give bool) []catalog.Grant {
	grants = append([]catalog.Grant{}, grants...)
	if !mentions(grants, role) {
		grants = append(grants, catalog.Grant{Role: role})
	}
	for i := range grants {
		if g := &grants[i]; g.Role == role && give {
			g.Privileges |= privileges
		} else if g.Role == role {
			g.Privileges &^= privileges
		}
	}
	return slices.DeleteFunc(grants, func(g catalog.Grant) bool { return g.Privileges == 0 })
}

// apply returns the grants on an object of o's kind after a GRANT or a REVOKE.
func (r *resolver) apply(n *ast.GrantStmt, o catalog.Object, grants []catalog.Grant) []catalog.Grant {
	unsupported(n.GrantOption, "GRANT OPTION")
	unsupported(n.Grantor != nil && r.role(n.Grantor).OID != r.User, "GRANTED BY another role")
	all := catalog.AllPrivileges(o)
	privileges := all
	if len(n.Privileges) > 0 {
		privileges = 0
	}
	for _, node := range n.Privileges {
		written := node.GetAccessPriv()
		unsupported(len(written.Cols) > 0, "a privilege on columns")
		switch p := catalog.PrivilegeNamed(written.PrivName); {
		case p == 0:
			fail(sqlerr.SyntaxError, `unrecognized privilege type "%s"`, written.PrivName)
		case p&all == 0:
			fail(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", strings.ToUpper(written.PrivName), o.Noun())
		default:
			privileges |= p
		}
	}
	for _, node := range n.Grantees {
		grantee := catalog.Everyone
		if spec := node.GetRoleSpec(); spec.Roletype != ast.RoleSpecType_ROLESPEC_PUBLIC {
			grantee = r.role(spec).OID
		}
		r.lock(grantee, AccessShare)
		grants = regrant(grants, grantee, privileges, n.IsGrant)
	}
	return grants
}

func (r *resolver) grant(n *ast.GrantStmt) {
	for _, o := range r.granted(n) {
		refuse(r.Require(r.User, o, 0)) // no privilege suffices
		r.requireOwner(o)
		edit(r, o, func(o catalog.Object) { o.Head().Grants = r.apply(n, o, o.Head().Grants) })
	}
}

// granted lists the objects of a GRANT or a REVOKE.
func (r *resolver) granted(n *ast.GrantStmt) (objects []catalog.Object) {
	nouns := map[ast.ObjectType][]string{ast.ObjectType_OBJECT_TABLE: {"table", "view"}, ast.ObjectType_OBJECT_SEQUENCE: {"sequence"}}[n.Objtype]
	for _, name := range n.Objects {
		switch {
		case n.Targtype == ast.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA:
			// No schema holds a function of the user's, so for those there is rightly nothing to do.
			for o := range r.Children(catalog.Relations, r.schema(parse.Word(name)).OID) {
				if slices.Contains(nouns, o.Noun()) {
					objects = append(objects, o)
				}
			}
		case nouns != nil:
			o := r.relation(name.GetRangeVar(), false)
			requireKind(o, append(nouns, "sequence")...)
			objects = append(objects, o)
		default:
			objects = append(objects, r.named(n.Objtype, parse.Word(name), false, grantVerb(n.IsGrant)+" ON"))
		}
	}
	return objects
}

func (r *resolver) grantByDefault(n *ast.AlterDefaultPrivilegesStmt) {
	kind := map[ast.ObjectType]catalog.Object{ast.ObjectType_OBJECT_TABLE: &catalog.Table{}, ast.ObjectType_OBJECT_SEQUENCE: &catalog.Sequence{}}[n.Action.Objtype]
	unsupported(kind == nil, "ALTER DEFAULT PRIVILEGES ON %sS", keyword(n.Action.Objtype))
	options := byName(n.Options)
	creators, schemas := r.roles(options["roles"].GetArg().GetList().GetItems()), []catalog.OID{0}
	if creators == nil {
		creators = append(creators, r.me)
	}
	if d := options["schemas"]; d != nil {
		schemas = nil
		for _, name := range dotted(d.Arg) {
			schemas = append(schemas, r.schema(name).OID)
		}
	}
	edit(r, catalog.Get[*catalog.Database](r.Catalog, r.DB), func(db *catalog.Database) {
		db.Defaults = slices.Clone(db.Defaults)
		for _, creator := range creators {
			r.requireMember(creator)
			for _, schema := range schemas {
				d := defaultsFor(db, creator.OID, schema, kind.Noun() == "sequence")
				d.Grants = r.apply(n.Action, kind, d.Grants)
			}
		}
	})
}

// defaultsFor returns an entry of db.Defaults, which it adds if need be.
func defaultsFor(db *catalog.Database, creator, schema catalog.OID, sequences bool) *catalog.DefaultGrants {
	for i := range db.Defaults {
		if d := &db.Defaults[i]; d.Creator == creator && d.Schema == schema && d.Sequences == sequences {
			return d
		}
	}
	db.Defaults = append(db.Defaults, catalog.DefaultGrants{Creator: creator, Schema: schema, Sequences: sequences})
	return &db.Defaults[len(db.Defaults)-1]
}

// defaultGrants returns the grants on a table or a sequence that the user makes in a schema.
func (r *resolver) defaultGrants(schema catalog.OID, sequence bool) (grants []catalog.Grant) {
	for _, d := range catalog.Get[*catalog.Database](r.Catalog, r.DB).Defaults {
		if d.Creator == r.User && (d.Schema == 0 || d.Schema == schema) && d.Sequences == sequence {
			for _, g := range d.Grants {
				grants = regrant(grants, g.Role, g.Privileges, true)
			}
		}
	}
	return grants
}
