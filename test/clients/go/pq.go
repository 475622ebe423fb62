package main

import (
	"database/sql"
	"errors"

	"github.com/lib/pq"
	"github.com/pgvector/pgvector-go"
)

func runPq() {
	db := must(sql.Open("postgres", "sslmode=disable"))
	must(db.Exec("CREATE EXTENSION IF NOT EXISTS vector; CREATE TABLE items (id bigint PRIMARY KEY, tag int, feat vector(3))"))
	tx := must(db.Begin())
	load := must(tx.Prepare("COPY items (id, tag, feat) FROM STDIN"))
	for i := 1; i <= 30; i++ {
		must(load.Exec(i, i%3, vector(i)))
	}
	must(load.Exec())
	ok(tx.Commit())
	must(db.Exec("CREATE INDEX ON items USING hnsw (feat vector_l2_ops)"))

	const search = "SELECT feat FROM items WHERE tag = ANY($1) ORDER BY feat <-> $2 LIMIT 1"
	var nearest pgvector.Vector
	tx = must(db.Begin())
	must(tx.Exec("DELETE FROM items WHERE id = $1", 10))
	ok(tx.QueryRow(search, pq.Array([]int{1}), vector(11)).Scan(&nearest))
	check(nearest, vector(13))
	_, err := tx.Exec("INSERT INTO items VALUES (1)")
	refusal, _ := errors.AsType[*pq.Error](err)
	check([]string{string(refusal.Code), refusal.Constraint}, []string{"23505", "items_pkey"})
	ok(tx.Rollback())
	ok(db.QueryRow(search, pq.Array([]int{1}), vector(11)).Scan(&nearest))
	check(nearest, vector(10))
}
