// Package test holds the tests of the whole server, which reach it only as a client does.
//
// # SQL scripts
//
// Each file in sql/ is a datadriven script on one topic. It runs in a new database that has the
// extension vector. A step is a directive, its input, a line of four dashes, and the output:
//
//	sql index=items_feat_idx
//	SELECT id FROM items ORDER BY feat <-> '[1,2]' LIMIT 2;
//	SELECT 1 / 0;
//	----
//	7
//	3
//	ERROR 22012
//
// The directives are:
//
//	sql          runs each statement in turn; a statement ends with a semicolon at the end of a line
//	copy         runs its first line, a COPY FROM STDIN, with the other lines as the data
//	start        sends statements that must wait for a lock, and goes on to the next step
//	finish       waits for what start sent, and prints its output
//	vorodb-only  keeps the rest of the file from the peer
//
// Their arguments are:
//
//	on=NAME      use this connection, which is opened on first use
//	index=NAME   the plan of each query must use this index (not checked on the peer)
//	vorodb-only  keep this step from the peer
//	verbatim     create vector indexes on the peer too
//	columns      print each result's column names and type oids
//	tags         print command tags
//	messages     print notices, and the text of errors
//
// With the build tag peer, TestPeerScripts runs the same files on the PostgreSQL server at
// $VORODB_PEER. Vector indexes are left out there, so its answers are those of a table scan.
// To take a script's output from the peer, and then that of its vorodb-only steps:
//
//	go test -tags peer ./test -run TestPeerScripts/NAME -rewrite
//	go test ./test -run TestScripts/NAME -rewrite
package test
