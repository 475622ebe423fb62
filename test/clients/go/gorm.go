package main

import (
	"strings"

	"github.com/pgvector/pgvector-go"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

type album struct {
	ID     uint
	Name   string  `gorm:"size:40;unique;not null;default:untitled"`
	Photos []photo `gorm:"constraint:OnDelete:CASCADE"`
}

type photo struct {
	gorm.Model
	AlbumID uint
	Feat    pgvector.Vector `gorm:"type:vector(3)"`
}

func runGorm() {
	db := must(gorm.Open(postgres.Open(""), &gorm.Config{Logger: logger.Discard}))
	ok(db.Exec("CREATE EXTENSION IF NOT EXISTS vector").Error)
	ok(db.AutoMigrate(&album{}, &photo{}))
	albums := []album{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	for i := 1; i <= 30; i++ {
		albums[i%3].Photos = append(albums[i%3].Photos, photo{Feat: vector(i)})
	}
	ok(db.Create(&albums).Error)
	ok(db.Exec("CREATE INDEX ON photos USING hnsw (feat vector_l2_ops)").Error)

	var changes []string
	ok(db.Callback().Raw().After("gorm:raw").Register("record", func(tx *gorm.DB) {
		if text := tx.Statement.SQL.String(); strings.HasPrefix(text, "ALTER") || strings.HasPrefix(text, "CREATE") {
			changes = append(changes, text)
		}
	}))
	ok(db.AutoMigrate(&album{}, &photo{}))
	check(changes, []string(nil))

	nearest := func(db *gorm.DB) (found photo) {
		order := clause.OrderBy{Expression: clause.Expr{SQL: "feat <-> ?", Vars: []any{vector(11)}}}
		ok(db.Where("album_id = ?", albums[1].ID).Clauses(order).Limit(1).Find(&found).Error)
		return found
	}
	err := db.Transaction(func(tx *gorm.DB) error {
		ok(tx.Delete(new(nearest(tx))).Error)
		check(nearest(tx).Feat, vector(13))
		return tx.Create(&album{Name: "a"}).Error
	})
	check(sqlState(err), "23505")
	check(nearest(db).Feat, vector(10))

	var photos int64
	ok(db.Delete(&albums[0]).Error)
	ok(db.Model(&photo{}).Count(&photos).Error)
	check(photos, int64(20))
}
