package indexes

import (
	"math"

	"vorodb/internal/kernel"
)

// Cluster describes one cluster. Rows counts deleted rows too, until their parts are rebuilt.
// Radius is Euclidean, or L1 under that metric, and is measured between points (see package space).
type Cluster struct {
	Rows   int
	Radius float64
	Centre []float32
}

// Clusters describes the clusters of the index that has these parts. A VA-File has none.
func (m *Model) Clusters(parts []*Part) []Cluster {
	clusters := make([]Cluster, m.centres.Len())
	for i := range clusters {
		c := &clusters[i]
		c.Centre = m.space.Vector(m.centres.At(i))
		for _, p := range parts {
			c.Rows += int(p.clusters[i].rows)
			c.Radius = max(c.Radius, float64(p.radius(i))/m.space.Scale)
		}
	}
	return clusters
}

// Members calls yield with each row that is in a cluster, and that cluster's number, in no order.
func (p *Part) Members(yield func(row uint64, cluster int) error) error {
	var buffer []byte
	for i, c := range p.clusters {
		if c.rows == 0 {
			continue
		}
		payload, _ := c.sizes(p.model)
		ids, err := p.file.ReadUncached(&buffer, p.body+c.offset+int64(payload), 8*int(c.rows))
		for j := 0; err == nil && j < int(c.rows); j++ {
			err = yield(view[uint64](ids)[j], i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Size is the room that one component of an index takes.
type Size struct {
	Component string
	Bytes     int64
}

// Sizes breaks down the size of the index that has these parts, into the model, bounds, codes (a VA-File's
// approximations), vectors, row ids, and other: headers, padding and checksums.
func (m *Model) Sizes(parts []*Part) []Size {
	var bounds, codes, vectors, ids, all int64
	for _, p := range parts {
		all += p.file.Bytes()
		bounds += int64(len(view[byte](p.clusters)) + 4*(len(p.shells)+len(p.supports.Data)+len(p.boxes.Data)+2*len(p.grid.step)))
		codes += int64(p.grid.count * m.approximationBytes())
		ids += p.nodesAt - p.slotsAt
		for _, c := range p.clusters {
			payload, members := c.sizes(m)
			ids += int64(members + 4*m.spec.Levels*int(c.rows))
			if m.coded() {
				codes += int64(payload)
			} else {
				vectors += int64(payload)
			}
		}
	}
	return []Size{
		{"model", m.file.Bytes()}, {"bounds", bounds}, {"codes", codes}, {"vectors", vectors}, {"row ids", ids},
		{"other", all - bounds - codes - vectors - ids},
	}
}

// ScanCost estimates the nanoseconds that offering rows vectors of dim dimensions takes.
func ScanCost(rows float64, dim int) float64 { return rows * (5 + float64(dim)/4) }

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
	fetch := 50 + ScanCost(1, m.space.Dim)
	wanted := min(float64(k), rows*share)
	cost := aside*share*fetch + float64(len(m.space.Rotation)+len(m.centres.Data))/16
	if m.spec.Method == VAFile {
		survivors := wanted * math.Pow(3, float64(10-m.bits()))
		return cost + rows*(4+float64(m.space.Dim)/7) + min(survivors, rows*share)*fetch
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
