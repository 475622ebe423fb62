// Package random tests the whole server with seeded random work, against models and invariants.
//
// The defaults are quick. Flags make the runs longer:
//
//	go test ./test/random -run IndexNeverChanges -histories 2000
//	go test ./test/random -run Concurrent -rounds 600 -seed 1 -race
//	go test ./test/random -run Kill -kills 200
//	go test ./test/random -run Soak -soak 10m -timeout 20m
//	go test ./test/random -run LargerThanCache -vectors ~/.cache/vector-data/sift.base.fvecs
//
// A history that fails is saved as a script for psql, and -run 'IndexNeverChanges/^SEED$' repeats it.
package random
