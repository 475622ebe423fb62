package indexes

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
)

// Method is a kind of index, by its name in SQL.
type Method string

// The methods. All but VAFile are partitioners of the one cluster index.
const (
	RPCL   Method = "rpcl"
	KMeans Method = "kmeans"
	CL     Method = "cl"
	VPTree Method = "vptree"
	VAFile Method = "vafile"
)

// Bound is a way to bound the distance from a query to a cluster. The empty Bound is the greatest of several.
type Bound string

// The cluster bounds.
const (
	Hyperplane Bound = "hyperplane"
	Reduced    Bound = "reduced"
	Sphere     Bound = "sphere"
	Box        Bound = "box"
)

// Limits of the options. Supports take memory quadratic in the number of clusters.
const (
	maxLevels   = 12
	maxClusters = 1 << maxLevels
)

// Spec says how to build an index. A zero option is chosen from the data.
type Spec struct {
	Method Method
	Metric kernel.Metric

	Clusters  int
	Levels    int
	Seed      int
	Passes    int
	Rate      float64 // at which a winning unit learns
	RivalRate float64 // at which its rival unlearns
	MacQueen  bool
	KeepUnits bool // RPCL retires none
	Bound     Bound
	NoCodes   bool // full vectors are stored in cluster order instead
	Bits      int  // for each dimension of a VA-File
}

// optionsOf lists the options of each method. pgvector's own are checked as it does, and have no effect.
var optionsOf = map[string]string{
	"rpcl":    "clusters levels seed bound codes passes learning_rate rival_rate retire",
	"kmeans":  "clusters levels seed bound codes passes variant",
	"cl":      "clusters levels seed bound codes passes learning_rate",
	"vptree":  "clusters levels seed bound codes",
	"vafile":  "bits",
	"hnsw":    "m ef_construction",
	"ivfflat": "lists",
}

// IsMethod reports whether ParseSpec knows the access method.
func IsMethod(name string) bool { return optionsOf[name] != "" }

// ParseSpec checks the WITH options of an index, each written name=value as in pg_class.reloptions.
// The methods hnsw and ivfflat stand for rpcl.
func ParseSpec(method string, metric kernel.Metric, options []string) (Spec, error) {
	if !IsMethod(method) {
		return Spec{}, sqlerr.New(sqlerr.UndefinedObject, "access method %q does not exist", method)
	}
	spec := Spec{Method: Method(method), Metric: metric}
	if method == "hnsw" || method == "ivfflat" {
		spec.Method = RPCL
	}
	seen := map[string]bool{}
	for _, text := range options {
		var o option
		o.name, o.value, _ = strings.Cut(text, "=")
		if !slices.Contains(strings.Fields(optionsOf[method]), o.name) {
			return Spec{}, invalid("unrecognized parameter %q", o.name)
		}
		if seen[o.name] {
			return Spec{}, invalid("parameter %q specified more than once", o.name)
		}
		seen[o.name] = true
		if spec.set(&o); o.err != nil {
			return Spec{}, o.err
		}
	}
	if spec.Levels > 0 && spec.Clusters > 0 && spec.Clusters != 1<<spec.Levels {
		return Spec{}, invalid("an index of %d levels has %d clusters, not %d", spec.Levels, 1<<spec.Levels, spec.Clusters)
	}
	return spec, nil
}

func (s *Spec) set(o *option) {
	switch o.name {
	case "clusters":
		s.Clusters = o.integer(1, maxClusters)
	case "levels":
		s.Levels = o.integer(1, maxLevels)
	case "seed":
		s.Seed = o.integer(math.MinInt32, math.MaxInt32)
	case "passes":
		s.Passes = o.integer(1, 1000)
	case "learning_rate":
		s.Rate = o.rate()
	case "rival_rate":
		s.RivalRate = o.rate()
	case "retire":
		s.KeepUnits = !o.boolean()
	case "variant":
		s.MacQueen = o.enum("lloyd", "macqueen") == "macqueen"
	case "bound":
		s.Bound = Bound(o.enum("hyperplane", "reduced", "sphere", "box"))
	case "codes":
		s.NoCodes = !o.boolean()
	case "bits":
		s.Bits = o.integer(1, 8)
	case "m":
		o.integer(2, 100)
	case "ef_construction":
		o.integer(4, 1000)
	case "lists":
		o.integer(1, 32768)
	}
}

// option is one WITH option. Its methods parse the value, and leave PostgreSQL's error in err.
type option struct {
	name, value string
	err         error
}

func (o *option) integer(least, most int) int {
	x, err := strconv.ParseFloat(strings.TrimSpace(o.value), 64)
	if x = math.RoundToEven(x); err != nil || !(x >= math.MinInt32 && x <= math.MaxInt32) {
		o.err = o.malformed("integer")
	} else if int(x) < least || int(x) > most {
		o.err = o.outOfBounds(least, most)
	}
	return int(x)
}

func (o *option) rate() float64 {
	const least = 0.0001
	x, err := strconv.ParseFloat(strings.TrimSpace(o.value), 64)
	if err != nil || math.IsNaN(x) {
		o.err = o.malformed("floating point")
	} else if x < least || x > 1 {
		o.err = o.outOfBounds(least, 1)
	}
	return x
}

func (o *option) boolean() bool {
	switch strings.ToLower(o.value) {
	case "", "on", "true", "t", "yes", "y", "1":
		return true
	case "off", "false", "f", "no", "n", "0":
	default:
		o.err = o.malformed("boolean")
	}
	return false
}

func (o *option) enum(values ...string) string {
	value := strings.ToLower(o.value)
	if !slices.Contains(values, value) {
		o.err = o.malformed("enum").WithDetail(`Valid values are "%s".`, strings.Join(values, `", "`))
	}
	return value
}

func (o *option) malformed(kind string) *sqlerr.Error {
	return invalid("invalid value for %s option %q: %s", kind, o.name, o.value)
}

func (o *option) outOfBounds(least, most any) *sqlerr.Error {
	return invalid("value %s out of bounds for option %q", o.value, o.name).
		WithDetail(`Valid values are between "%v" and "%v".`, least, most)
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}
