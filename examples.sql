-- A tour of vorodb. It makes its own data:
--   go run ./cmd/vorodb serve --init examples.sql
-- Then paste the psql line that the server prints, and try the queries below.

CREATE EXTENSION IF NOT EXISTS vector;

-- 20,000 made-up pictures of 50 subjects. Each has 32 features: its subject's, plus some noise.
CREATE TABLE images (id bigint PRIMARY KEY, tag int, feat vector(32));
SELECT setseed(0.5);
INSERT INTO images
SELECT id, id % 50, ARRAY(SELECT sin((id % 50 + 1) * d * d) + random() FROM generate_series(1, 32) d)::vector
FROM generate_series(1, 20000) id;

-- The index groups the vectors by rival penalised competitive learning. It needs no tuning.
CREATE INDEX ON images USING rpcl (feat);

-- The ten pictures most like picture 7. The answer is exact: a table scan gives the same.
SELECT id, tag, feat <-> (SELECT feat FROM images WHERE id = 7) AS distance
FROM images ORDER BY distance LIMIT 10;

-- What that read: clusters, pages and full vectors, counted as the query ran.
EXPLAIN ANALYZE
SELECT id FROM images ORDER BY feat <-> (SELECT feat FROM images WHERE id = 7) LIMIT 10;

-- A filter loses no rows, however few pass it and however far away they are.
SELECT id, tag FROM images WHERE tag = 31 AND id < 1000
ORDER BY feat <-> (SELECT feat FROM images WHERE id = 7) LIMIT 5;

-- Everything within a radius.
SELECT count(*) FROM images WHERE feat <-> (SELECT feat FROM images WHERE id = 7) < 2;

-- Many searches in one statement: the nearest other picture for each of five.
SELECT a.id, nearest.id AS nearest
FROM images a, LATERAL (SELECT b.id FROM images b WHERE b.id <> a.id ORDER BY b.feat <-> a.feat LIMIT 1) nearest
WHERE a.id <= 5;

-- A new row is found at once, and by nobody else until it is committed.
BEGIN;
INSERT INTO images SELECT 20001, tag, feat FROM images WHERE id = 7;
SELECT id FROM images ORDER BY feat <-> (SELECT feat FROM images WHERE id = 7) LIMIT 2;
COMMIT;

-- One round of relevance feedback. The user liked three pictures: search again from their mean, and give most
-- weight to the features on which they agree. The same index serves any weights.
WITH liked AS (SELECT avg(feat) AS centre, inverse_variance(feat) AS weights FROM images WHERE id IN (7, 57, 107))
SELECT id, tag FROM images
ORDER BY mahalanobis(feat, (SELECT centre FROM liked), (SELECT weights FROM liked)) LIMIT 10;

-- Trade a little accuracy for speed, only if you ask for it.
SET vorodb.recall = 0.95;
EXPLAIN SELECT id FROM images ORDER BY feat <-> (SELECT feat FROM images WHERE id = 7) LIMIT 10;
RESET vorodb.recall;
