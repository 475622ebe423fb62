//go:build peer

package test

import (
	"os"
	"testing"
)

func TestPeerProtocol(t *testing.T) { runDialogues(t, os.Getenv("VORODB_PEER")) }
