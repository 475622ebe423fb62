package settings

import (
	"math"
	"strconv"
	"strings"
	"time"

	"vorodb/internal/types"
)

// definition describes a setting. Values are kept as text, in the standard spelling that parse gives them.
type definition struct {
	name, key string // as PostgreSQL spells it, and in lower case
	help      string
	boot      string
	typeName  string
	flags     flags
	unit      string // "ms", "s", "kB" or "8kB"
	min, max  float64
	choices   []string
	honoured  []string // if not nil, the only valid values that are not refused
	defaultOf string   // the setting that starts each transaction with this one's value

	parse func(def *definition, text string) (string, error)
	apply func(v *Values, text string) // keeps a field of Values in step with the text
}

type flags int

const (
	reported       flags = 1 << iota // sent to the client whenever it changes
	readOnly                         // clients cannot set it
	perTransaction                   // a change is always local
	noResetAll
	unlisted // absent from SHOW ALL and pg_settings
	list     // takes several arguments
	nameList // takes several arguments, which are identifiers
	custom
)

// ServerVersion is the release of PostgreSQL whose behaviour vorodb follows.
const ServerVersion = "18.6"

const noEffect = "Accepted for compatibility; has no effect."

var (
	reservedPrefixes = []string{"hnsw", "ivfflat", "vorodb"}
	isolationLevels  = []string{"serializable", "repeatable read", "read committed", "read uncommitted"}
	messageLevels    = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"}
)

var definitions = append([]*definition{
	number("vorodb.recall", 1, 0.01, 1).does("Mean recall that a search aims for; 1 is exact.",
		func(v *Values, s string) { v.Recall, _ = strconv.ParseFloat(s, 64) }),
	integer("vorodb.probes", 0, 0, math.MaxInt32).does("Number of nearest clusters that a search reads; 0 is exact.",
		func(v *Values, s string) { v.Probes, _ = strconv.Atoi(s) }),
	integer("vorodb.level", 0, 0, 30).does("Depth at which an indexing tree answers; 0 is exact.",
		func(v *Values, s string) { v.Level, _ = strconv.Atoi(s) }),

	boolean("enable_seqscan", "on").does("Lets the planner prefer table scans.", func(v *Values, s string) { v.EnableSeqScan = s == "on" }),
	boolean("enable_indexscan", "on").does("Lets the planner prefer index scans.", func(v *Values, s string) { v.EnableIndexScan = s == "on" }),
	boolean("enable_hashjoin", "on").does("Lets the planner prefer hash joins.", func(v *Values, s string) { v.EnableHashJoin = s == "on" }),
	boolean("enable_nestloop", "on").does("Lets the planner prefer nested loops.", func(v *Values, s string) { v.EnableNestLoop = s == "on" }),

	timeout("statement_timeout", "a statement may run", func(v *Values) *time.Duration { return &v.StatementTimeout }),
	timeout("lock_timeout", "a statement may wait for a lock", func(v *Values) *time.Duration { return &v.LockTimeout }),
	timeout("transaction_timeout", "a transaction may last", func(v *Values) *time.Duration { return &v.TransactionTimeout }),
	timeout("idle_in_transaction_session_timeout", "a session may idle in a transaction", func(v *Values) *time.Duration { return &v.IdleInTransactionTimeout }),
	timeout("idle_session_timeout", "a session may idle outside a transaction", func(v *Values) *time.Duration { return &v.IdleSessionTimeout }),

	enum("transaction_isolation", "read committed", isolationLevels...).only(isolationLevels[1:]...).is(perTransaction|noResetAll).
		does("Isolation level of this transaction.", func(v *Values, s string) { v.Transaction.Isolation = s }),
	boolean("transaction_read_only", "off").is(perTransaction|noResetAll).
		does("Whether this transaction is read-only.", func(v *Values, s string) { v.Transaction.ReadOnly = s == "on" }),
	boolean("transaction_deferrable", "off").is(perTransaction | noResetAll),
	enum("default_transaction_isolation", "read committed", isolationLevels...).only(isolationLevels[1:]...).starts("transaction_isolation"),
	boolean("default_transaction_read_only", "off").is(reported).starts("transaction_read_only"),
	boolean("default_transaction_deferrable", "off").starts("transaction_deferrable"),

	text("search_path", `"$user", public`, parseNameList).is(reported|nameList).
		does("Schemas in which unqualified names are looked up.", func(v *Values, s string) { v.SearchPath, _ = splitNames(s) }),
	text("TimeZone", "UTC", parseTimeZone).is(reported).
		does("Time zone in which timestamps are read and shown.", func(v *Values, s string) { v.TimeZone, _ = types.LoadLocation(s) }),
	text("application_name", "", parseApplicationName).is(reported).
		does("Name shown in logs and pg_stat_activity.", func(v *Values, s string) { v.ApplicationName = s }),
	enum("client_min_messages", "notice", messageLevels...).does("Lowest level of message sent to the client.",
		func(v *Values, s string) { v.Warnings, v.Notices = s != "error", s != "error" && s != "warning" }),
	text("session_authorization", "", nil).is(reported|noResetAll|unlisted).does("", func(v *Values, s string) { v.SessionUser = s }),
	text("role", "none", nil).is(noResetAll|unlisted).does("", func(v *Values, s string) { v.Role = s }),

	// Settings of which one value is implemented. Another would change results, so it is refused.
	text("client_encoding", "UTF8", parseEncoding).only("UTF8", "SQL_ASCII").is(reported),
	text("DateStyle", "ISO, MDY", parseDateStyle).fixed().is(reported | list),
	enum("IntervalStyle", "postgres", "postgres", "postgres_verbose", "sql_standard", "iso_8601").only("postgres", "iso_8601").is(reported).
		does("How intervals are printed: postgres or iso_8601.", func(v *Values, s string) { v.ISOIntervals = s == "iso_8601" }),
	boolean("standard_conforming_strings", "on").fixed().is(reported),
	enum("bytea_output", "hex", "escape", "hex").fixed(),
	enum("backslash_quote", "safe_encoding", "safe_encoding", "on", "off").only("safe_encoding", "on"),
	enum("password_encryption", "scram-sha-256", "md5", "scram-sha-256").fixed(),
	enum("session_replication_role", "origin", "origin", "replica", "local").only("origin", "local"),
	integer("scram_iterations", 4096, 1, math.MaxInt32).fixed().is(reported),
	integer("extra_float_digits", 1, -15, 3).only("1", "2", "3"), // all mean the shortest exact form
	boolean("array_nulls", "on").fixed(),
	boolean("default_with_oids", "off").fixed().is(unlisted),
	boolean("exit_on_error", "off").fixed(),
	boolean("quote_all_identifiers", "off").fixed(),
	boolean("transform_null_equals", "off").fixed(),
	text("default_table_access_method", "heap", nil).fixed(),
	text("default_tablespace", "", nil).only("", "pg_default"),
	text("lc_messages", "C", nil).only("C", "POSIX", "C.UTF-8", "en_US.UTF-8"),
	text("lc_monetary", "C", nil).only("C", "POSIX", "C.UTF-8"),
	text("lc_numeric", "C", nil).only("C", "POSIX", "C.UTF-8"),
	text("lc_time", "C", nil).only("C", "POSIX", "C.UTF-8"),

	constant(text("server_version", ServerVersion, nil)).is(reported),
	constant(integer("server_version_num", 180006, 180006, 180006)),
	constant(text("server_encoding", "UTF8", nil)).is(reported),
	constant(boolean("integer_datetimes", "on")).is(reported),
	constant(boolean("in_hot_standby", "off")).is(reported),
	constant(boolean("is_superuser", "off")).is(reported | unlisted),
	constant(boolean("data_checksums", "on")),
	constant(boolean("fsync", "on")),
	constant(boolean("ssl", "off")),
	constant(integer("block_size", 8192, 8192, 8192)),
	constant(integer("max_connections", 100, 1, math.MaxInt32)),
	constant(integer("max_function_args", 100, 100, 100)),
	constant(integer("max_identifier_length", 63, 63, 63)),
	constant(integer("max_index_keys", 32, 32, 32)),
	constant(integer("max_prepared_transactions", 0, 0, 0)),
	constant(integer("shared_buffers", 16384, 0, math.MaxInt32).in("8kB")),

	// Settings that tune how PostgreSQL or pgvector works. None can change a result here.
	integer("hnsw.ef_search", 40, 1, 1000),
	enum("hnsw.iterative_scan", "off", "off", "relaxed_order", "strict_order"),
	integer("hnsw.max_scan_tuples", 20000, 1, math.MaxInt32),
	number("hnsw.scan_mem_multiplier", 1, 1, 1000),
	integer("ivfflat.probes", 1, 1, 32768),
	enum("ivfflat.iterative_scan", "off", "off", "relaxed_order"),
	integer("ivfflat.max_probes", 32768, 1, 32768),
	integer("work_mem", 4096, 64, math.MaxInt32).in("kB"),
	integer("maintenance_work_mem", 65536, 64, math.MaxInt32).in("kB"),
	integer("temp_buffers", 1024, 100, 1073741823).in("8kB"),
	integer("effective_cache_size", 524288, 1, math.MaxInt32).in("8kB"),
	integer("min_parallel_table_scan_size", 1024, 0, 715827882).in("8kB"),
	integer("min_parallel_index_scan_size", 64, 0, 715827882).in("8kB"),
	integer("deadlock_timeout", 1000, 1, math.MaxInt32).in("ms"),
	integer("client_connection_check_interval", 0, 0, math.MaxInt32).in("ms"),
	integer("tcp_keepalives_idle", 0, 0, math.MaxInt32).in("s"),
	integer("tcp_keepalives_interval", 0, 0, math.MaxInt32).in("s"),
	integer("tcp_keepalives_count", 0, 0, math.MaxInt32),
	integer("max_parallel_workers", 8, 0, 1024),
	integer("max_parallel_workers_per_gather", 2, 0, 1024),
	integer("max_parallel_maintenance_workers", 2, 0, 1024),
	integer("effective_io_concurrency", 16, 0, 1000),
	integer("default_statistics_target", 100, 1, 10000),
	integer("from_collapse_limit", 8, 1, math.MaxInt32),
	integer("join_collapse_limit", 8, 1, math.MaxInt32),
	number("seq_page_cost", 1, 0, math.MaxFloat64),
	number("random_page_cost", 4, 0, math.MaxFloat64),
	number("cpu_tuple_cost", 0.01, 0, math.MaxFloat64),
	number("cpu_index_tuple_cost", 0.005, 0, math.MaxFloat64),
	number("cpu_operator_cost", 0.0025, 0, math.MaxFloat64),
	number("parallel_setup_cost", 1000, 0, math.MaxFloat64),
	number("parallel_tuple_cost", 0.1, 0, math.MaxFloat64),
	number("jit_above_cost", 100000, -1, math.MaxFloat64),
	number("cursor_tuple_fraction", 0.1, 0, 1),
	number("hash_mem_multiplier", 2, 1, 1000),
	enum("plan_cache_mode", "auto", "auto", "force_generic_plan", "force_custom_plan"),
	enum("synchronous_commit", "on", "local", "remote_write", "remote_apply", "on", "off"),
	enum("xmloption", "content", "content", "document"),
	enum("default_toast_compression", "pglz", "pglz", "lz4"),
	text("default_text_search_config", "pg_catalog.english", nil),
	text("restrict_nonsystem_relation_kind", "", nil).fixed(),
	boolean("jit", "off"),
}, switches(`check_function_bodies escape_string_warning geqo row_security synchronize_seqscans enable_async_append
	enable_bitmapscan enable_gathermerge enable_hashagg enable_incremental_sort enable_indexonlyscan enable_material
	enable_memoize enable_mergejoin enable_parallel_append enable_parallel_hash enable_partition_pruning enable_sort enable_tidscan`)...)

var byKey, reportedDefinitions, defaults = index(definitions)

func index(defs []*definition) (byKey map[string]*definition, toReport []*definition, defaults *Values) {
	byKey, defaults = map[string]*definition{}, &Values{}
	for _, def := range defs {
		def.key = strings.ToLower(def.name)
		byKey[def.key] = def
		if def.flags&reported != 0 {
			toReport = append(toReport, def)
		}
		if def.apply != nil {
			def.apply(defaults, def.boot)
		}
	}
	return byKey, toReport, defaults
}

func text(name, boot string, parse func(*definition, string) (string, error)) *definition {
	return &definition{name: name, boot: boot, help: noEffect, typeName: "string", parse: parse}
}

func boolean(name, boot string) *definition {
	return &definition{name: name, boot: boot, help: noEffect, typeName: "bool", parse: parseBool}
}

// switches defines booleans that start on.
func switches(names string) (defs []*definition) {
	for name := range strings.FieldsSeq(names) {
		defs = append(defs, boolean(name, "on"))
	}
	return defs
}

func enum(name, boot string, choices ...string) *definition {
	return &definition{name: name, boot: boot, help: noEffect, typeName: "enum", choices: choices, parse: parseEnum}
}

func number(name string, boot, low, high float64) *definition {
	def := &definition{name: name, help: noEffect, typeName: "real", min: low, max: high, parse: parseNumber}
	def.boot = def.formatNumber(boot)
	return def
}

func integer(name string, boot, low, high int) *definition {
	def := number(name, 0, float64(low), float64(high))
	def.typeName, def.boot = "integer", strconv.Itoa(boot)
	return def
}

func timeout(name, what string, field func(*Values) *time.Duration) *definition {
	return integer(name, 0, 0, math.MaxInt32).in("ms").does("How long "+what+"; 0 is no limit.", func(v *Values, s string) {
		ms, _ := strconv.Atoi(s)
		*field(v) = time.Duration(ms) * time.Millisecond
	})
}

func constant(def *definition) *definition {
	return def.is(readOnly).does("A fact about the server.", nil)
}

func (def *definition) is(f flags) *definition     { def.flags |= f; return def }
func (def *definition) in(unit string) *definition { def.unit = unit; return def }
func (def *definition) fixed() *definition         { return def.only(def.boot) }

func (def *definition) only(values ...string) *definition {
	def.honoured, def.help = values, "Supported values: "+strings.Join(values, "; ")+"."
	return def
}

func (def *definition) starts(name string) *definition {
	def.defaultOf = name
	return def.does("Value of "+name+" in each new transaction.", nil)
}

func (def *definition) does(help string, apply func(*Values, string)) *definition {
	def.help, def.apply = help, apply
	return def
}
