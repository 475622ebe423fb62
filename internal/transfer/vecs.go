// Package transfer moves rows between tables and files.
package transfer

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"

	"vorodb/internal/client"
)

// ReadVectors returns all the vectors of a file.
func ReadVectors(path string) ([]client.Vector, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) < 4 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	dim := int(binary.LittleEndian.Uint32(data))
	rows := make([]client.Vector, len(data)/(4+4*dim))
	flat := make([]float32, len(rows)*dim)
	for i := range rows {
		rows[i] = flat[i*dim : (i+1)*dim]
		for j := range dim {
			rows[i][j] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*(i*(dim+1)+j+1):]))
		}
	}
	return rows, nil
}
