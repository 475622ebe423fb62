package main

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pgvector/pgvector-go"
	pgxvector "github.com/pgvector/pgvector-go/pgx"
)

func vector(x int) pgvector.Vector { return pgvector.NewVector([]float32{float32(x), 0, 0.5}) }

func sqlState(err error) string {
	if e, found := errors.AsType[*pgconn.PgError](err); found {
		return e.Code
	}
	return ""
}

func runPgx() {
	ctx := context.Background()
	db := must(pgx.Connect(ctx, ""))
	must(db.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS vector; CREATE TABLE items (id bigint PRIMARY KEY, tag int, feat vector(3))"))
	ok(pgxvector.RegisterTypes(ctx, db))
	rows := pgx.CopyFromSlice(30, func(i int) ([]any, error) { return []any{i + 1, (i + 1) % 3, vector(i + 1)}, nil })
	check(must(db.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"id", "tag", "feat"}, rows)), int64(30))
	must(db.Exec(ctx, "CREATE INDEX ON items USING hnsw (feat vector_l2_ops)"))

	near := func(mode pgx.QueryExecMode) []pgvector.Vector {
		found := must(db.Query(ctx, "SELECT feat FROM items WHERE tag = $1 ORDER BY feat <-> $2 LIMIT $3", mode, 1, vector(11), 2))
		return must(pgx.CollectRows(found, pgx.RowTo[pgvector.Vector]))
	}
	tx := must(db.Begin(ctx))
	check(must(tx.Exec(ctx, "DELETE FROM items WHERE id = $1", 10)).RowsAffected(), int64(1))
	check(near(pgx.QueryExecModeCacheStatement), []pgvector.Vector{vector(13), vector(7)})
	ok(tx.Rollback(ctx))

	var batch pgx.Batch
	batch.Queue("DELETE FROM items")
	batch.Queue("INSERT INTO items VALUES (1, 1, $1)", pgvector.NewVector([]float32{1}))
	check(sqlState(db.SendBatch(ctx, &batch).Close()), "22000")
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		check(near(mode), []pgvector.Vector{vector(10), vector(13)})
	}
}
