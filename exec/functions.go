package exec

import (
	"context"
	"fmt"
	"math"
	"net"
	"runtime"
	"sync"
	"time"

	"vorodb/exec/settings"
	"vorodb/exec/syscat"
	"vorodb/internal/builtin"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
	"vorodb/wire"
)

// functions returns the registry of all SQL functions, which servers share.
var functions = sync.OnceValue(func() *builtin.Registry {
	r := registry{builtin.NewRegistry()}
	syscat.Register(r.Registry)
	r.addFacts()
	r.addSettings()
	r.addSequences()
	r.addAdvisoryLocks()
	r.addSignals()
	return r.Registry
})

type (
	registry        struct{ *builtin.Registry }
	sessionFunction = func(s *Session, args []types.Value) (types.Value, error)
)

var void = types.String("")

// add registers a function that needs the session.
func (r registry) add(name string, result types.Type, volatility builtin.Volatility, f sessionFunction, args ...types.Type) *builtin.Function {
	return r.Define(name, args, result, volatility, func(env builtin.Env, args []types.Value) (types.Value, error) {
		s, ok := env.(*Session)
		if !ok {
			return types.Null, sqlerr.Unsupported("calling %s outside a session", name)
		}
		return f(s, args)
	})
}

func (r registry) addFacts() {
	fact := func(name string, result types.Type, value func(*Session) types.Value) {
		r.add(name, result, builtin.Stable, func(s *Session, _ []types.Value) (types.Value, error) { return value(s), nil })
	}
	version := types.String(fmt.Sprintf("PostgreSQL %s (vorodb) on %s-%s, compiled by %s, 64-bit",
		settings.ServerVersion, runtime.GOARCH, runtime.GOOS, runtime.Version()))
	fact("version", types.Text, func(*Session) types.Value { return version })
	fact("current_user", types.Name, func(s *Session) types.Value { return types.String(s.catalog().NameOf(s.user())) })
	fact("session_user", types.Name, func(s *Session) types.Value { return types.String(s.catalog().NameOf(s.SessionUser())) })
	fact("current_query", types.Text, func(s *Session) types.Value { return types.String(s.activity.query) })
	fact("pg_backend_pid", types.Int4, func(s *Session) types.Value { return types.Int(int64(s.id)) })
	fact("pg_client_encoding", types.Name, func(*Session) types.Value { return types.String("UTF8") })
	fact("pg_is_in_recovery", types.Boolean, func(*Session) types.Value { return types.Bool(false) })
	fact("pg_postmaster_start_time", types.TimestampTZ, func(s *Session) types.Value { return types.FromTime(s.server.started) })
	for side, address := range map[string]func(*wire.Conn) net.Addr{"client": (*wire.Conn).RemoteAddr, "server": (*wire.Conn).LocalAddr} {
		fact("inet_"+side+"_addr", types.Inet, func(s *Session) types.Value { host, _ := hostAndPort(address(s.conn)); return host })
		fact("inet_"+side+"_port", types.Int4, func(s *Session) types.Value { _, port := hostAndPort(address(s.conn)); return port })
	}
}

// hostAndPort returns an inet and an integer.
func hostAndPort(address net.Addr) (host, port types.Value) {
	if tcp, ok := address.(*net.TCPAddr); ok {
		host, _ = types.Inet.Parse(nil, tcp.IP.String())
		port = types.Int(int64(tcp.Port))
	}
	return host, port
}

func (r registry) addSettings() {
	currentSetting := func(s *Session, args []types.Value) (types.Value, error) {
		_, text, err := s.settings.Show(args[0].Text())
		if missingIsNull := len(args) > 1 && args[1].Bool(); err != nil && missingIsNull {
			return types.Null, nil
		}
		return types.String(text), err
	}
	r.add("current_setting", types.Text, builtin.Stable, currentSetting, types.Text)
	r.add("current_setting", types.Text, builtin.Stable, currentSetting, types.Text, types.Boolean)
	r.add("set_config", types.Text, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
		if args[0].IsNull() {
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "SET requires parameter name")
		}
		assignment, scope := command.Assignment{Name: args[0].Clone().Text(), Verbatim: true}, settings.Session
		if !args[1].IsNull() {
			assignment.Args = []string{args[1].Text()}
		}
		if args[2].Bool() {
			scope = settings.Local
		}
		if err := s.assign([]command.Assignment{assignment}, scope); err != nil {
			return types.Null, err
		}
		return currentSetting(s, args[:1])
	}, types.Text, types.Text, types.Boolean).CallsOnNull = true
}

func (r registry) addAdvisoryLocks() {
	for _, args := range [][]types.Type{{types.Int8}, {types.Int4, types.Int4}} {
		for _, suffix := range []string{"", "_shared"} {
			key := func(s *Session, args []types.Value) engine.Advisory {
				a := engine.Advisory{Database: s.database, Key: args[0].Int(), Pair: len(args) == 2, Shared: suffix != ""}
				if a.Pair {
					a.Key = a.Key<<32 | int64(uint32(args[1].Int()))
				}
				return a
			}
			for _, level := range []string{"", "xact_"} {
				lock := func(s *Session, args []types.Value, wait bool) (bool, error) {
					if level == "" {
						return s.storage.LockAdvisory(s.Context(), key(s, args), wait)
					}
					return s.tx.LockAdvisory(s.Context(), key(s, args), wait)
				}
				r.add("pg_advisory_"+level+"lock"+suffix, types.Void, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
					_, err := lock(s, args, true)
					return void, err
				}, args...)
				r.add("pg_try_advisory_"+level+"lock"+suffix, types.Boolean, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
					locked, err := lock(s, args, false)
					return types.Bool(locked), err
				}, args...)
			}
			r.add("pg_advisory_unlock"+suffix, types.Boolean, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
				held := s.storage.UnlockAdvisory(key(s, args))
				if !held {
					mode := map[string]string{"": "ExclusiveLock", "_shared": "ShareLock"}[suffix]
					s.Warn(sqlerr.New(sqlerr.Warning, "you don't own a lock of type %s", mode))
				}
				return types.Bool(held), nil
			}, args...)
		}
	}
	r.add("pg_advisory_unlock_all", types.Void, builtin.Volatile, func(s *Session, _ []types.Value) (types.Value, error) {
		s.storage.UnlockAllAdvisory()
		return void, nil
	})
}

func (r registry) addSignals() {
	r.add("pg_sleep", types.Void, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
		if seconds := args[0].Float(); seconds > 0 {
			ctx, stop := context.WithTimeout(s.Context(), time.Duration(min(seconds, math.MaxInt32)*float64(time.Second)))
			defer stop()
			<-ctx.Done()
		}
		return void, s.Interrupted()
	}, types.Float8)
	r.add("pg_cancel_backend", types.Boolean, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
		return s.signal(args[0], "cancel query", (*Session).Cancel)
	}, types.Int4)
	r.add("pg_terminate_backend", types.Boolean, builtin.Volatile, func(s *Session, args []types.Value) (types.Value, error) {
		return s.signal(args[0], "terminate process", func(target *Session) { target.conn.Terminate(wire.ErrTerminated) })
	}, types.Int4)
}

// signal acts on another session.
func (s *Session) signal(pid types.Value, what string, act func(*Session)) (types.Value, error) {
	target := s.server.session(int32(pid.Int()))
	if target == nil {
		s.Warn(sqlerr.New(sqlerr.Warning, "PID %d is not a PostgreSQL backend process", pid.Int()))
		return types.Bool(false), nil
	}
	if err := s.maySignal(target, what); err != nil {
		return types.Null, err
	}
	act(target)
	return types.Bool(true), s.Interrupted()
}

// maySignal requires the privileges of the target's role.
func (s *Session) maySignal(target *Session, what string) error {
	if c := s.catalog(); !c.ActsAs(s.user(), target.login) || c.IsSuperuser(target.login) && !c.IsSuperuser(s.user()) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", what)
	}
	return nil
}
