"""psycopg 3, through a pgvector user's ordinary steps."""

import datetime
import decimal
import unittest
import uuid

import psycopg
from pgvector import HalfVector, Vector
from pgvector.psycopg import register_vector
from psycopg.types.json import Jsonb

check = unittest.TestCase()

with psycopg.connect(autocommit=True) as db:
    db.execute("CREATE EXTENSION IF NOT EXISTS vector")
    register_vector(db)
    db.execute("CREATE TABLE items (id bigint PRIMARY KEY, tag int, feat vector(3))")
    with db.cursor().copy("COPY items FROM STDIN WITH (FORMAT BINARY)") as copy:
        copy.set_types(["int8", "int4", "vector"])
        for i in range(1, 21):
            copy.write_row((i, i % 3, Vector([i, 0, 0.5])))
    db.cursor().executemany("INSERT INTO items VALUES (%s, %s, %s)", [(i, i % 3, Vector([i, 0, 0.5])) for i in range(21, 31)])
    db.execute("CREATE INDEX ON items USING ivfflat (feat vector_l2_ops) WITH (lists = 1)")

    def near(binary: bool = False) -> list[tuple[int, list[float]]]:
        search = "SELECT id, feat FROM items WHERE tag = %s ORDER BY feat <-> %s LIMIT %s"
        return [(id, feat.tolist()) for id, feat in db.execute(search, (1, Vector([11, 0, 0]), 2), binary=binary)]

    for run in range(8):  # it prepares a statement after five
        check.assertEqual(near(binary=run % 2 == 0), [(10, [10, 0, 0.5]), (13, [13, 0, 0.5])])

    with db.transaction(force_rollback=True):
        check.assertEqual(db.execute("DELETE FROM items WHERE id = %s", (10,)).rowcount, 1)
        with check.assertRaises(psycopg.errors.DataException), db.transaction():
            db.execute("INSERT INTO items VALUES (99, 0, %s)", (Vector([1, 2]),))
        check.assertEqual([id for id, _ in near()], [13, 7])
        with db.cursor("paged") as cursor:
            cursor.execute("SELECT id FROM items ORDER BY feat <-> %s", (Vector([31, 0, 0]),))
            check.assertEqual(cursor.fetchmany(2) + cursor.fetchmany(1), [(30,), (29,), (28,)])
    check.assertEqual([id for id, _ in near()], [10, 13])

    with check.assertRaises(psycopg.errors.UniqueViolation), db.pipeline():
        db.execute("INSERT INTO items VALUES (%s)", (31,))
        db.execute("INSERT INTO items VALUES (%s)", (1,))
    check.assertEqual(db.execute("SELECT count(*) FROM items").fetchone(), (30,))

    values = (
        uuid.UUID(int=7), b"\0\xff", decimal.Decimal("-1.250"), datetime.date(2026, 3, 4), datetime.timedelta(days=1, seconds=2),
        datetime.datetime(2026, 3, 4, 5, 6, 7, 89, datetime.UTC), [1, None, 3], "żółw", HalfVector([1, 2.5]),
    )
    for placeholder, binary in (("%t", False), ("%b", True)):
        echo = "SELECT " + ", ".join([placeholder] * (len(values) + 1))
        check.assertEqual(db.execute(echo, (*values, Jsonb({"a": [1]})), binary=binary).fetchone(), (*values, {"a": [1]}))

    with db.cursor().copy("COPY (SELECT id, feat FROM items WHERE id < 2) TO STDOUT (FORMAT CSV, HEADER)") as copy:
        check.assertEqual(b"".join(copy), b'id,feat\n1,"[1,0,0.5]"\n')
