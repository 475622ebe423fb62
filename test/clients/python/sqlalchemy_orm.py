"""SQLAlchemy's ORM and reflection, and Alembic's comparison of a model with the database."""

import datetime
import unittest
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pgvector.sqlalchemy import VECTOR
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

check = unittest.TestCase()


class Base(DeclarativeBase):
    pass


class Album(Base):
    __tablename__ = "albums"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(sa.String(40), unique=True, comment="shown to users")


class Photo(Base):
    __tablename__ = "photos"
    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    album_id: Mapped[int] = mapped_column(sa.ForeignKey("albums.id", ondelete="CASCADE"), index=True)
    meta: Mapped[dict[str, Any]] = mapped_column(JSONB)
    at: Mapped[datetime.datetime] = mapped_column(sa.DateTime(timezone=True), server_default=sa.func.now())
    feat: Mapped[list[float]] = mapped_column(VECTOR(3))
    __table_args__ = (
        sa.CheckConstraint("album_id > 0", name="album_positive"),
        sa.Index("photos_feat", "feat", postgresql_using="hnsw", postgresql_with={"m": 16}, postgresql_ops={"feat": "vector_l2_ops"}),
    )


engine = sa.create_engine("postgresql+psycopg://")
with engine.begin() as connection:
    connection.execute(sa.text("CREATE EXTENSION IF NOT EXISTS vector"))
Base.metadata.create_all(engine)
Base.metadata.create_all(engine)

with Session(engine) as session:
    session.add_all(Album(name=name) for name in "abc")
    session.flush()
    photos = [Photo(album_id=i % 3 + 1, meta={"n": i}, feat=[i, 0, 0.5]) for i in range(1, 31)]
    session.add_all(photos)
    session.commit()
    check.assertEqual([photo.id for photo in photos], list(range(1, 31)))

    search = sa.select(Photo.id).join(Album).where(Album.name == "b", Photo.meta["n"].as_integer() > 1)
    search = search.order_by(Photo.feat.l2_distance([11, 0, 0])).limit(2)
    check.assertEqual(session.scalars(search).all(), [10, 13])
    session.execute(sa.delete(Album).where(Album.name == "b"))
    check.assertEqual(session.scalar(sa.select(sa.func.count()).select_from(Photo)), 20)
    with check.assertRaises(sa.exc.IntegrityError), session.begin_nested():
        session.add(Photo(album_id=9, meta={}, feat=[0, 0, 0]))
    session.rollback()
    check.assertEqual(session.scalars(search).all(), [10, 13])

inspector = sa.inspect(engine)
check.assertEqual(sorted(inspector.get_table_names()), ["albums", "photos"])
check.assertEqual([str(c["type"]) for c in inspector.get_columns("photos")], ["BIGINT", "INTEGER", "JSONB", "TIMESTAMP", "VECTOR(3)"])
(key,) = inspector.get_foreign_keys("photos")
check.assertEqual((key["referred_table"], key["options"]), ("albums", {"ondelete": "CASCADE"}))
check.assertEqual(inspector.get_check_constraints("photos")[0]["sqltext"], "album_id > 0")
options = {index["name"]: index["dialect_options"] for index in inspector.get_indexes("photos")}["photos_feat"]
check.assertEqual((options["postgresql_using"], options["postgresql_with"]), ("hnsw", {"m": "16"}))
with engine.connect() as connection:
    context = MigrationContext.configure(connection, opts={"compare_server_default": True})
    check.assertEqual(compare_metadata(context, Base.metadata), [])
Base.metadata.drop_all(engine)
