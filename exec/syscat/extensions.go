package syscat

import (
	"vorodb/internal/catalog"
)

func availableExtensions(r *reader) (list []thing) {
	for _, e := range catalog.AvailableExtensions {
		installed := r.Extension(e.Name) != nil
		list = append(list, rows(Fields{
			"name": e.Name, "default_version": e.Version, "version": e.Version, "comment": e.Comment,
			"installed": installed, "installed_version": when(installed, e.Version), "relocatable": e.Name != "plpgsql",
		})...)
	}
	return list
}

// dependencies lists the sequences that columns own, and what belongs to the extension vector.
// Migration tools need the latter to see that a schema holds nothing of the user's.
func dependencies(r *reader) (list []thing) {
	add := func(class, object, onClass, on catalog.OID, column int, kind string) {
		list = append(list, rows(Fields{
			"classid": class, "objid": object, "refclassid": onClass, "refobjid": on, "refobjsubid": column, "deptype": kind,
		})...)
	}
	const pgType, pgProc = 1247, 1255
	pgClass, pgExtension := catalogOIDs[catalog.Relations], catalogOIDs[catalog.Extensions]
	for _, x := range allSequences(r) {
		if owner := x.sequence.OwnedBy; owner.OID != 0 {
			add(pgClass, x.sequence.OID, pgClass, owner.OID, owner.Column+1, choose(r.IsIdentity(x.sequence), "i", "a"))
		}
	}
	var vector catalog.OID
	if e := r.Extension(catalog.VectorExtension); e != nil {
		vector = e.OID
	}
	for _, x := range allTypes(r) {
		if x.typ.Info().Extension {
			add(pgType, x.typ.OID, pgExtension, vector, 0, "e")
		}
	}
	for oid, p := range r.keyedProcedures {
		if p.home().Info().Extension {
			add(pgProc, oid, pgExtension, vector, 0, "e")
		}
	}
	return list
}
