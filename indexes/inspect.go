package indexes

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
