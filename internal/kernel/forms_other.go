//go:build !amd64 || purego

package kernel

func simdForms() []forms { return nil }
