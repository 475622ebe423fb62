// LangChain's PGVector store, started twice as an application would be.
const assert = require("node:assert/strict");
const { PGVectorStore } = require("@langchain/community/vectorstores/pgvector");

// A text such as "word 7" lies at an angle that grows with its number.
const embedQuery = async (text) => [1, Number(text.split(" ")[1]) / 10, 0];
const embeddings = { embedQuery, embedDocuments: (texts) => Promise.all(texts.map(embedQuery)) };
const config = { postgresConnectionOptions: {}, tableName: "documents", collectionTableName: "collections", collectionName: "notes", dimensions: 3 };

async function main() {
  const first = await PGVectorStore.initialize(embeddings, config);
  const documents = Array.from({ length: 20 }, (_, n) => ({ pageContent: `word ${n}`, metadata: { n, kind: n % 2 ? "odd" : "even", tags: [`t${n % 5}`] } }));
  await first.addDocuments(documents);
  await first.createHnswIndex({ dimensions: 3, m: 16, efConstruction: 64 });
  await first.end();

  const store = await PGVectorStore.initialize(embeddings, config);
  const near = async (filter) => (await store.similaritySearch("word 7.2", 2, filter)).map((document) => document.metadata.n);
  assert.deepEqual(await near(), [7, 8]);
  assert.deepEqual(await near({ kind: "even" }), [8, 6]);
  assert.deepEqual(await near({ n: { in: ["1", "2", "19"] } }), [2, 19]);
  assert.deepEqual(await near({ tags: { arrayContains: ["t0"] } }), [5, 10]);
  const [[, distance]] = await store.similaritySearchWithScore("word 3", 1);
  assert.ok(Math.abs(distance) < 1e-6);

  await store.delete({ filter: { n: 7 } });
  assert.deepEqual(await near(), [8, 6]);
  await assert.rejects(store.addVectors([[1, 2]], [documents[0]]), /expected 3 dimensions, not 2/);
  assert.deepEqual(await near(), [8, 6]);
  await store.end();
}

main();
