"""asyncpg and its pool, through a pgvector user's ordinary steps."""

import asyncio
import unittest

import asyncpg
from pgvector.asyncpg import register_vector

check = unittest.TestCase()


async def near(db: asyncpg.Connection) -> list[int]:
    search = "SELECT id FROM items WHERE tag = ANY($1::bigint[]) ORDER BY feat <-> $2 LIMIT $3"
    return [row["id"] for row in await db.fetch(search, [1], [11, 0, 0], 2)]


async def main() -> None:
    setup = await asyncpg.connect()
    await setup.execute("CREATE EXTENSION IF NOT EXISTS vector; CREATE TABLE items (id bigint PRIMARY KEY, tag int, feat vector(3))")
    await setup.close()
    async with asyncpg.create_pool(init=register_vector, min_size=1, max_size=1) as pool:
        async with pool.acquire() as db:
            rows = [(i, i % 3, [i, 0, 0.5]) for i in range(1, 31)]
            await db.copy_records_to_table("items", records=rows[:20])
            await db.executemany("INSERT INTO items VALUES ($1, $2, $3)", rows[20:])
            await db.execute("CREATE INDEX ON items USING hnsw (feat vector_l2_ops)")
            check.assertEqual(await near(db), [10, 13])
        async with pool.acquire() as db:
            with check.assertRaises(asyncpg.UniqueViolationError):
                async with db.transaction(isolation="repeatable_read"):
                    await db.execute("DELETE FROM items WHERE id = $1", 10)
                    check.assertEqual(await near(db), [13, 7])
                    cursor = await db.cursor("SELECT id FROM items ORDER BY feat <-> $1", [31, 0, 0])
                    check.assertEqual([row["id"] for row in await cursor.fetch(2)], [30, 29])
                    await cursor.forward(2)
                    check.assertEqual((await cursor.fetchrow())["id"], 26)
                    await db.execute("INSERT INTO items VALUES (1)")
            check.assertEqual(await near(db), [10, 13])

            everything = "SELECT * FROM items WHERE id = $1"
            check.assertEqual((await db.fetchrow(everything, 2))["feat"].tolist(), [2, 0, 0.5])
            await db.execute("ALTER TABLE items ADD COLUMN note text DEFAULT 'new'")
            check.assertEqual((await db.fetchrow(everything, 2))["note"], "new")

            with check.assertRaises(TimeoutError):
                await db.execute("SELECT pg_sleep(60)", timeout=0.1)
            check.assertEqual(await db.fetchval("SELECT count(*) FROM items"), 30)


asyncio.run(main())
