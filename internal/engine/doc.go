// Package engine holds the database's state: tables, transactions, locks and index upkeep. It knows no SQL.
//
// A statement runs like this:
//
//	tx := session.Begin(ReadCommitted)
//	snap := tx.Snapshot()           // plan against snap.Catalog()
//	view, err := snap.Table(oid)    // reading needs no lock, and never waits
//	w, err := tx.Writer(ctx, view)
//	err = tx.Commit(ctx)
//
// A statement that writes should LockTable(RowExclusive) before it takes its snapshot, and plan again if the catalog
// has changed meanwhile. Snapshots and views stay valid until their transaction ends, and need no release.
// After an error from a write, roll back to a savepoint or altogether. Waits and long loops end with
// context.Cause(ctx). A Session and all that comes from it serve one goroutine.
//
// These always hold:
//
//  1. A row never changes, and keeps the id that its commit gave it. UPDATE is a delete and an insert.
//  2. A published state never changes, and is durable. A reader needs only a pointer to one.
//  3. A table's set of live rows alone decides what is visible. Segments and indexes may hold dead rows,
//     so upkeep can replace them at any time without a word to any transaction.
//  4. An ordered index covers every live row. A vector index covers those below some id, and a search scans the rest.
//  5. A file is synced before the log names it, and removed only when the log no longer does and no transaction
//     can reach it.
//  6. A writer shows its locks and new keys to other writers until its commit is published.
//
// docs/storage.md describes the model and the formats.
package engine

import (
	"vorodb/internal/catalog"
	"vorodb/internal/rowset"
)

type (
	// OID identifies an object of the catalog.
	OID = catalog.OID
	// RowID identifies a version of a row. A transaction's own rows sort last, and get other ids when it commits.
	RowID = rowset.ID
	// RowSet is a dense set of row ids.
	RowSet = rowset.Set
)
