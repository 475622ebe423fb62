package indexes

import (
	"math"

	"vorodb/internal/kernel"
)

// These are about the nanoseconds that it takes to start on a cluster, and to scan one stage of one block.
const visitCost, stageCost = 300, 28

// ScanCost estimates the nanoseconds that offering rows vectors of dim dimensions takes.
func ScanCost(rows float64, dim int) float64 { return rows * (5 + float64(dim)/4) }

// FetchCost is the same for one row that is not next to the last.
func FetchCost(dim int) float64 { return 50 + ScanCost(1, dim) }

// Cost estimates the nanoseconds that Run takes to find k rows when a share of all rows, from 0 to 1, is allowed.
func Cost(parts []*Part, k int, share float64) float64 {
	if len(parts) == 0 {
		return 0
	}
	m := parts[0].model
	var rows, aside float64
	for _, p := range parts {
		rows, aside = rows+float64(p.count), aside+float64(len(p.aside))
	}
	fetch := FetchCost(m.space.Dim)
	wanted := min(float64(k), rows*share)
	cost := aside*share*fetch + m.queryCost()
	if m.spec.Method == VAFile {
		survivors := wanted * math.Pow(3, float64(10-m.bits()))
		return cost + rows*m.cellCost() + min(survivors, rows*share)*fetch
	}
	// The share of rows read is a guess: it grows with the dimensions, and is least under the hyperplane bound.
	read := 2/float64(m.centres.Len()+1) + wanted/max(rows*share, 1) + float64(m.space.Dim)/float64(m.space.Dim+400)
	if !m.uses(Hyperplane) {
		read *= 2
	}
	read = min(read, 1) * rows * min(1, share*float64(maskShare))
	if !m.coded() {
		return cost + ScanCost(read, m.space.Dim)
	}
	return cost + read*float64(len(m.layout.Groups))*8/kernel.BlockRows + min(2*wanted+20, rows*share)*fetch
}

// ScanIsCheaper reports whether offering so many wanted rows one by one may cost less than a Run for them.
// How well the bounds prune is not known beforehand, so it supposes that they prune little.
func ScanIsCheaper(parts []*Part, wanted int) bool {
	m := parts[0].model
	var rows, blocks, clusters float64
	for _, p := range parts {
		rows, blocks, clusters = rows+float64(p.count), blocks+float64(len(p.shells)), clusters+float64(len(p.clusters))
	}
	n := float64(wanted)
	cost := m.queryCost() + visitCost*min(clusters, n)
	switch {
	case m.spec.Method == VAFile:
		cost += rows * m.cellCost()
	case m.coded():
		// A block is ruled out after three stages in five at worst.
		if n <= rows/maskShare {
			blocks *= 1 - math.Pow(1-n/rows, kernel.BlockRows)
		}
		cost += blocks * float64(len(m.layout.Groups)) * stageCost * 3 / 5
	default:
		cost += ScanCost(min(rows, n*maskShare), m.space.Dim) / 2
	}
	return n*FetchCost(m.space.Dim) < cost
}

// blockCost estimates the nanoseconds that a block in a cluster which is read takes.
func (m *Model) blockCost() float64 {
	if !m.coded() {
		return ScanCost(kernel.BlockRows, m.space.Dim)
	}
	return stageCost * math.Sqrt(float64(len(m.layout.Groups)))
}

// These estimate the nanoseconds to map a query and score it, and to bound one cell.
func (m *Model) queryCost() float64 { return float64(m.queryBytes()) / 32 }
func (m *Model) cellCost() float64  { return 4 + float64(m.space.Dim)/7 }
