package bench

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRetrieval(t *testing.T) {
	// The even points' Gaussian has 3 of its 4 in cluster 0, of 4; the odd points' has 2 of its 4 in cluster 2, of 2.
	if recall, precision := retrieval([]int{0, 0, 0, 2, 0, 2, 1, 1}, 2, 3); recall != 0.625 || precision != 0.875 {
		t.Errorf("recall %v, precision %v", recall, precision)
	}
}

func TestPartitionsWritesOursBesideThePublished(t *testing.T) {
	out := t.TempDir()
	if err := Partitions(t.Context(), 1, out, io.Discard); err != nil {
		t.Fatal(err)
	}
	// A VP-tree's leaves are equal, so a quarter of the points is at best half of one of two Gaussians.
	csv, err := os.ReadFile(filepath.Join(out, "partitions.csv"))
	if err != nil || !strings.Contains(string(csv), "\nrecall,2,4,vptree,0.5000,0.5\n") {
		t.Errorf("got %.200s: %v", csv, err)
	}
}
