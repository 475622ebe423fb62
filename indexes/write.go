package indexes

import (
	"cmp"
	"context"
	"slices"

	"vorodb/internal/kernel"
	"vorodb/pages"
)

// write turns the coded batches into a part's file.
func (b *builder) write(ctx context.Context, store *pages.Store) (*Part, error) {
	p := b.part
	groups := b.group()
	writeBody := b.planClusters
	if b.spec.Method == VAFile {
		writeBody = b.planGrid
	}
	body := writeBody(groups)
	w := store.Create()
	defer w.Abort()
	writeHeader(w, partTag, p.fields)
	p.body = w.Offset()
	var err error
	if err = body(ctx, w); err == nil {
		p.file, err = w.Finish()
	}
	return p, err
}

// bodyWriter writes the body that a part's header has announced.
type bodyWriter func(context.Context, *pages.Writer) error

// group returns the numbers of each cluster's rows, and sets aside the rows of none. A VA-File is one cluster.
func (b *builder) group() [][]uint32 {
	p := b.part
	groups := make([][]uint32, max(len(p.clusters), 1))
	for i, t := range b.batches {
		p.extent.Include(t.extent)
		for j, r := range t.rows {
			switch r.cluster {
			case setAside:
				p.aside = append(p.aside, r.id)
			case zeroVector:
				p.zeros = append(p.zeros, r.id)
			default:
				groups[r.cluster] = append(groups[r.cluster], uint32(i*batchRows+j))
			}
		}
	}
	return groups
}

// planClusters completes the header of a cluster index.
func (b *builder) planClusters(groups [][]uint32) bodyWriter {
	p := b.part
	slots := slices.Repeat([]uint32{noSlot}, len(b.batches)*batchRows)
	nodes := make([][]uint32, b.levels.Len())
	for m := range p.clusters {
		c := &p.clusters[m]
		c.offset, c.rows, c.firstBlock = p.slotsAt, uint32(len(groups[m])), uint32(len(p.shells))
		var previous row
		for _, r := range b.sortCluster(groups[m]) {
			fresh := c.entries == 0 || r.hash != previous.hash
			if previous = r.row; fresh {
				if c.entries%kernel.BlockRows == 0 {
					p.shells = append(p.shells, 0)
				}
				p.shells[len(p.shells)-1] = r.length
				c.entries++
			}
			slot := c.firstBlock*kernel.BlockRows + c.entries - 1
			slots[r.number] = slot
			for _, node := range b.batches[r.number/batchRows].nodes[int(r.number%batchRows)*b.spec.Levels:][:b.spec.Levels] {
				nodes[node] = append(nodes[node], slot)
			}
		}
		payload, members := c.sizes(b.Model)
		p.slotsAt += int64(kernel.RoundUp(payload+members, 64))
	}
	p.nodesAt = p.slotsAt + 4*int64(p.count)
	var end uint32
	for _, node := range nodes {
		end += uint32(len(node))
		p.nodeEnds = append(p.nodeEnds, end)
	}
	b.settleSupports()

	return func(ctx context.Context, w *pages.Writer) error {
		var buffer []byte
		for m := 0; m < len(p.clusters) && ctx.Err() == nil; m++ {
			buffer = b.encodeCluster(buffer, &p.clusters[m], groups[m], slots)
			_, _ = w.Write(buffer)
		}
		_, _ = w.Write(view[byte](b.slotsByID(slots)))
		for _, node := range nodes {
			_, _ = w.Write(view[byte](node))
		}
		return context.Cause(ctx)
	}
}

type numberedRow struct {
	row
	number uint32
}

// sortCluster orders a cluster's rows by distance from the centre, with equal vectors together and in order of id.
func (b *builder) sortCluster(group []uint32) []numberedRow {
	keys := make([]ranked, len(group))
	for i, number := range group {
		keys[i] = rank(b.row(number).length, int(number))
	}
	slices.Sort(keys)
	rows := make([]numberedRow, len(group))
	for i, key := range keys {
		rows[i] = numberedRow{*b.row(uint32(key.item())), uint32(key.item())}
	}
	// Hashes differ from build to build, so vectors are ordered by their first rows.
	eachRun(rows, func(x, y *numberedRow) bool { return x.length == y.length }, func(run []numberedRow) {
		leaders := map[[2]uint64]uint32{}
		for _, r := range slices.Backward(run) {
			leaders[r.hash] = r.number
		}
		if len(leaders) > 1 {
			slices.SortStableFunc(run, func(x, y numberedRow) int { return cmp.Compare(leaders[x.hash], leaders[y.hash]) })
		}
	})
	// Rounding can give copies of a vector different lengths, and they still make one entry.
	eachRun(rows, func(x, y *numberedRow) bool { return x.hash == y.hash }, func(run []numberedRow) {
		slices.SortFunc(run, func(x, y numberedRow) int { return cmp.Compare(x.number, y.number) })
	})
	for i, r := range rows {
		group[i] = r.number
	}
	return rows
}

// eachRun calls do with each run of two or more adjacent rows that are alike.
func eachRun(rows []numberedRow, alike func(x, y *numberedRow) bool, do func([]numberedRow)) {
	for first, end := 0, 1; first < len(rows); first, end = end, end+1 {
		for end < len(rows) && alike(&rows[first], &rows[end]) {
			end++
		}
		if end-first > 1 {
			do(rows[first:end])
		}
	}
}

// encodeCluster returns the bytes of a cluster, in buffer's memory.
func (b *builder) encodeCluster(buffer []byte, c *cluster, group, slots []uint32) []byte {
	payload, rest := c.sizes(b.Model)
	size := kernel.RoundUp(payload+rest, 64)
	buffer = slices.Grow(buffer[:0], size)[:size]
	clear(buffer)
	ids, ends := view[uint64](buffer[payload:]), view[uint32](buffer[payload+8*len(group):])
	stage := c.blocks() * kernel.BlockBytes
	for i, number := range group {
		if ahead := i + 4; ahead < len(group) {
			kernel.Prefetch(b.record(group[ahead]))
		}
		entry := int(slots[number] - c.firstBlock*kernel.BlockRows)
		if ids[i] = b.row(number).id; c.rows > c.entries {
			ends[entry] = uint32(i + 1)
		}
		if i > 0 && slots[group[i-1]] == slots[number] {
			continue
		}
		if record := b.record(number); b.coded() {
			for j, code := range view[kernel.Code](record) {
				code.Put(buffer[j*stage:], entry)
			}
		} else {
			copy(buffer[entry*len(record):], record)
		}
	}
	for entry := int(c.entries); b.coded() && entry%kernel.BlockRows != 0; entry++ {
		kernel.Padding.Put(buffer, entry)
	}
	return buffer
}

// slotsByID takes the slots of the rows of all batches, and returns those of all rows of the part.
func (b *builder) slotsByID(slots []uint32) []uint32 {
	all, next := make([]uint32, 0, b.part.count), 0
	for id := range b.part.rows.All() {
		slot := uint32(noSlot)
		if t := next / batchRows; t < len(b.batches) && next%batchRows < len(b.batches[t].rows) && b.row(uint32(next)).id == id {
			slot = slots[next]
			next++
		}
		all = append(all, slot)
	}
	return all
}
