import java.sql.*;
import java.util.*;

/** The JDBC driver, through a pgvector user's ordinary steps. */
public class Jdbc {
    static void check(Object got, Object want) {
        if (!Objects.equals(got, want)) throw new AssertionError("got " + got + ", want " + want);
    }

    static List<String> column(ResultSet rows, String name) throws SQLException {
        List<String> values = new ArrayList<>();
        while (rows.next()) values.add(rows.getString(name));
        return values;
    }

    public static void main(String[] args) throws SQLException {
        Map<String, String> env = System.getenv();
        String url = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/" + env.get("PGDATABASE");
        try (Connection db = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"))) {
            Statement sql = db.createStatement();
            sql.execute("CREATE EXTENSION IF NOT EXISTS vector");
            sql.execute("CREATE TABLE tags (name varchar(10) PRIMARY KEY); INSERT INTO tags VALUES ('t0'), ('t1'), ('t2')");
            sql.execute("CREATE TABLE items (id serial PRIMARY KEY, tag varchar(10) NOT NULL REFERENCES tags, at timestamptz, feat vector(3))");
            Timestamp at = new Timestamp(1772600767089L);
            PreparedStatement insert = db.prepareStatement("INSERT INTO items (tag, at, feat) VALUES (?, ?, ?::vector)", new String[] {"id"});
            for (int i = 1; i <= 30; i++) {
                insert.setString(1, "t" + i % 3);
                insert.setTimestamp(2, at);
                insert.setString(3, "[" + i + ",0,0.5]");
                insert.addBatch();
            }
            check(insert.executeBatch().length, 30);
            check(column(insert.getGeneratedKeys(), "id").get(29), "30");
            sql.execute("CREATE INDEX items_feat ON items USING hnsw (feat vector_l2_ops)");

            PreparedStatement search = db.prepareStatement("SELECT id, at, feat FROM items WHERE tag = ANY(?) ORDER BY feat <-> ? LIMIT ?");
            search.setArray(1, db.createArrayOf("varchar", new String[] {"t1"}));
            search.setObject(2, "[11,0,0]", Types.OTHER);
            search.setInt(3, 2);
            for (int run = 0; run < 8; run++) { // it turns to named statements and binary after five
                ResultSet rows = search.executeQuery();
                rows.next();
                check(List.of(rows.getInt(1), rows.getTimestamp(2), rows.getObject(3).toString()), List.of(10, at, "[10,0,0.5]"));
                ResultSetMetaData shape = rows.getMetaData();
                check(List.of(shape.isAutoIncrement(1), shape.isNullable(1), shape.getColumnTypeName(3)), List.of(true, 0, "vector"));
            }

            db.setAutoCommit(false);
            check(sql.executeUpdate("DELETE FROM items WHERE id = 10"), 1);
            Savepoint mark = db.setSavepoint();
            try {
                sql.execute("INSERT INTO items (tag) VALUES ('none')");
                throw new AssertionError("the foreign key let a row in");
            } catch (SQLException e) {
                check(e.getSQLState(), "23503");
            }
            db.rollback(mark);
            search.setFetchSize(1);
            check(column(search.executeQuery(), "id"), List.of("13", "7"));
            db.rollback();
            check(column(search.executeQuery(), "id"), List.of("10", "13"));

            DatabaseMetaData meta = db.getMetaData();
            check(meta.getSQLKeywords().contains("vacuum"), true); // Hibernate asks as it starts
            check(column(meta.getTables(null, "public", "%", new String[] {"TABLE"}), "TABLE_NAME"), List.of("items", "tags"));
            check(column(meta.getColumns(null, "public", "items", "%"), "TYPE_NAME"), List.of("serial", "varchar", "timestamptz", "vector"));
            check(column(meta.getPrimaryKeys(null, "public", "items"), "COLUMN_NAME"), List.of("id"));
            check(column(meta.getImportedKeys(null, "public", "items"), "PKTABLE_NAME"), List.of("tags"));
            check(column(meta.getIndexInfo(null, "public", "items", false, false), "INDEX_NAME"), List.of("items_pkey", "items_feat"));
        }
    }
}
