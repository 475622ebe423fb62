// node-postgres, through a pgvector user's ordinary steps.
const assert = require("node:assert/strict");
const { Client } = require("pg");
const Cursor = require("pg-cursor");
const pgvector = require("pgvector/pg");

async function main() {
  const db = new Client();
  await db.connect();
  await db.query("CREATE EXTENSION IF NOT EXISTS vector");
  await pgvector.registerTypes(db);
  await db.query("CREATE TABLE items (id serial PRIMARY KEY, tag int NOT NULL, meta jsonb, at timestamptz, feat vector(3))");
  const at = new Date("2026-03-04T05:06:07.089Z");
  for (let i = 1; i <= 30; i++) {
    const values = [i % 3, { n: i }, at, pgvector.toSql([i, 0, 0.5])];
    await db.query({ name: "add", text: "INSERT INTO items (tag, meta, at, feat) VALUES ($1, $2, $3, $4)", values });
  }
  await db.query("CREATE INDEX ON items USING hnsw (feat vector_l2_ops)");

  const search = "SELECT id, meta, at, feat FROM items WHERE tag = ANY($1) ORDER BY feat <-> $2 LIMIT $3";
  const near = async () => (await db.query(search, [[1], pgvector.toSql([11, 0, 0]), 2])).rows;
  const want = [10, 13].map((id) => ({ id, meta: { n: id }, at, feat: [id, 0, 0.5] }));
  assert.deepEqual(await near(), want);

  await db.query("BEGIN");
  assert.equal((await db.query("DELETE FROM items WHERE meta @> $1", [{ n: 10 }])).rowCount, 1);
  assert.deepEqual((await near()).map((row) => row.id), [13, 7]);
  await assert.rejects(db.query("INSERT INTO items (tag, feat) VALUES (0, $1)", ["[1,2]"]), { code: "22000" });
  await assert.rejects(db.query("SELECT 1"), { code: "25P02" });
  await db.query("ROLLBACK");
  assert.deepEqual(await near(), want);
  await assert.rejects(db.query("INSERT INTO items (id, tag) VALUES (1, 0)"), { code: "23505", constraint: "items_pkey", table: "items" });

  const cursor = db.query(new Cursor("SELECT id FROM items ORDER BY feat <-> $1", ["[31,0,0]"]));
  assert.deepEqual(await cursor.read(2), [{ id: 30 }, { id: 29 }]);
  assert.deepEqual(await cursor.read(1), [{ id: 28 }]);
  await cursor.close();
  await db.end();
}

main();
