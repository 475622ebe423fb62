package main

import (
	"github.com/jackc/pgx/v5"

	"vorodb/internal/client"
)

// clientConfig returns the settings with which a tool connects to url, or by default to the local server.
func clientConfig(url string) (*pgx.ConnConfig, error) {
	return client.Local{Host: "127.0.0.1", Port: "5433"}.Config(url)
}
