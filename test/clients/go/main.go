// Command go-clients takes a Go driver, named by its argument, through a pgvector user's ordinary steps.
// The PG* variables name the server.
package main

import (
	"log"
	"os"
	"reflect"
)

func main() {
	map[string]func(){"pgx": runPgx, "pq": runPq, "gorm": runGorm}[os.Args[1]]()
}

func check(got, want any) {
	if !reflect.DeepEqual(got, want) {
		log.Panicf("got %#v, want %#v", got, want)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func ok(err error) {
	if err != nil {
		log.Panic(err)
	}
}
