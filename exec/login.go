package exec

import (
	"math/rand/v2"
	"strconv"
	"time"

	"vorodb/exec/settings"
	"vorodb/exec/write"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/wire"
)

// Open starts the session of a client that has proved who it is.
func (s *Server) Open(conn *wire.Conn, startup wire.Startup) (wire.Session, error) {
	c := s.engine.Catalog()
	role, database := c.Role(startup.User), c.Database(startup.Database)
	switch {
	case role == nil || !role.Login:
		return nil, sqlerr.New(sqlerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, startup.User)
	case startup.Replication && !role.Superuser:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to take a backup").WithDetail("Only a superuser may.")
	case database == nil:
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, startup.Database)
	case !c.Allowed(role.OID, database, catalog.Connect):
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied for database "%s"`, database.Name).
			WithDetail("User does not have CONNECT privilege.")
	}
	state, err := s.initialSettings(role, database, startup.Settings)
	if err != nil {
		return nil, err
	}
	id := int32(conn.ID())
	session := &Session{
		server: s, conn: conn, id: id, database: database.OID, login: role.OID, replication: startup.Replication,
		connected: time.Now(), tempSchema: tempSchemaPrefix + strconv.Itoa(int(id)), random: rand.NewPCG(rand.Uint64(), rand.Uint64()),
		settings: state, roles: map[string]catalog.OID{role.Name: role.OID}, storage: s.engine.NewSession(id),
		trees: budget{server: s}, statements: map[string]*statement{}, portals: map[string]*portal{},
	}
	session.charged = &session.trees
	session.writes = write.NewSession(session.BindEnv)
	session.activity.renew()
	session.leave()
	if err = session.checkIdentity(); err == nil {
		err = s.add(session, role, database)
	}
	if err == nil {
		err = session.checkDatabase(database)
	}
	if err != nil {
		s.remove(session)
		session.storage.Close()
		return nil, err
	}
	return session, nil
}

// checkDatabase refuses a database that is being dropped. The session is listed by now, so a DROP that comes later sees it.
func (s *Session) checkDatabase(database *catalog.Database) error {
	tx := s.storage.Begin(engine.ReadCommitted)
	defer tx.Rollback()
	if !tx.TryLockTable(database.OID, engine.AccessShare) || tx.Catalog().Object(database.OID) == nil {
		return sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, database.Name).WithDetail("It is being dropped or renamed.")
	}
	return nil
}

// initialSettings layers the database's defaults, the role's, and the client's own.
func (s *Server) initialSettings(role *catalog.Role, database *catalog.Database, client [][2]string) (settings.State, error) {
	var asked [][2]string
	for _, options := range []catalog.Options{database.Settings, role.Settings} {
		for _, option := range options {
			asked = append(asked, [2]string{option.Name, option.Value})
		}
	}
	return settings.Start(map[string]string{
		"session_authorization": role.Name,
		"is_superuser":          settings.OnOff(role.Superuser),
		"ssl":                   settings.OnOff(s.config.TLS),
		"max_connections":       strconv.Itoa(s.config.MaxConnections),
		"shared_buffers":        strconv.FormatInt(s.engine.CacheStats().CacheBytes/8192, 10),
	}, append(asked, client...))
}

// add lists a session, within the connection limits of its role and its database.
func (s *Server) add(session *Session, role *catalog.Role, database *catalog.Database) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ofRole, ofDatabase int
	for _, other := range s.sessions {
		if other.login == role.OID {
			ofRole++
		}
		if other.database == database.OID {
			ofDatabase++
		}
	}
	switch {
	case role.Superuser:
	case role.ConnectionLimit >= 0 && ofRole >= role.ConnectionLimit:
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	case database.ConnectionLimit >= 0 && ofDatabase >= database.ConnectionLimit:
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for database "%s"`, database.Name)
	}
	s.sessions[session.id] = session
	return nil
}

func (s *Server) remove(session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, session.id)
}

// checkIdentity verifies that the login role may be the session's user, and that the user may take the current role.
func (s *Session) checkIdentity() error {
	c := s.catalog()
	user, err := s.findRole(s.settings.SessionUser)
	if err != nil {
		return err
	}
	if user != s.login && !c.IsSuperuser(s.login) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, s.settings.SessionUser)
	}
	if s.settings.Role == noRole {
		return nil
	}
	role, err := s.findRole(s.settings.Role)
	if err == nil && !c.IsSuperuser(user) && !c.MemberOf(user, role) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set role "%s"`, s.settings.Role)
	}
	return err
}

const noRole = "none"

// findRole looks a role up, and remembers it: the session stays that role even if it is renamed.
func (s *Session) findRole(name string) (catalog.OID, error) {
	c := s.catalog()
	if oid, known := s.roles[name]; known && c.Object(oid) != nil {
		return oid, nil
	}
	role := c.Role(name)
	if role == nil {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, name)
	}
	s.roles[role.Name] = role.OID
	return role.OID, nil
}

// user returns the role whose privileges count.
func (s *Session) user() catalog.OID {
	if s.settings.Role != noRole {
		return s.roles[s.settings.Role]
	}
	return s.SessionUser()
}

// SessionUser returns the role that logged in, or that SET SESSION AUTHORIZATION took.
func (s *Session) SessionUser() catalog.OID { return s.roles[s.settings.SessionUser] }
