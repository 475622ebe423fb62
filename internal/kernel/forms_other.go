//go:build !(amd64 || arm64) || purego

package kernel

func simdForms() []forms { return nil }
