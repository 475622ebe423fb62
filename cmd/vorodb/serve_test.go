package main

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]size{
		"256MB": 256 << 20, "4GB": 4 << 30, "1.5 gib": 3 << 29, "2048kB": 2 << 20, "64M": 64 << 20,
		"": 0, "12": 0, "1kB": 0, "-1GB": 0, "9999999TB": 0, "4 gigs": 0,
	} {
		var got size
		if err := got.Set(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}
