package builtin

import (
	"github.com/google/uuid"

	"vorodb/internal/types"
)

var identifier = kind[uuid.UUID]{
	types.UUID,
	func(v value) uuid.UUID { return uuid.UUID(v.Bytes()) },
	func(id uuid.UUID) (value, error) { return types.Bytes(id[:]), nil },
}

// defineUUIDs defines PostgreSQL's generators, and those of the extension uuid-ossp.
func defineUUIDs(r *Registry) {
	for names, generate := range map[string]func() (uuid.UUID, error){"gen_random_uuid uuidv4 uuid_generate_v4": uuid.NewRandom, "uuidv7": uuid.NewV7} {
		r.nary(names, nil, types.UUID, func([]value) (value, error) { return identifier.makeUnless(generate()) }).volatile()
	}
	pure2(r, "uuid_generate_v3", identifier, text, identifier, func(space uuid.UUID, name string) uuid.UUID { return uuid.NewMD5(space, []byte(name)) })
	pure2(r, "uuid_generate_v5", identifier, text, identifier, func(space uuid.UUID, name string) uuid.UUID { return uuid.NewSHA1(space, []byte(name)) })
	for name, id := range map[string]uuid.UUID{
		"uuid_nil": uuid.Nil, "uuid_ns_dns": uuid.NameSpaceDNS, "uuid_ns_url": uuid.NameSpaceURL,
		"uuid_ns_oid": uuid.NameSpaceOID, "uuid_ns_x500": uuid.NameSpaceX500,
	} {
		r.nary(name, nil, types.UUID, func([]value) (value, error) { return identifier.make(id) })
	}
}
