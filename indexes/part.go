package indexes

import (
	"math"

	"vorodb/indexes/points"
	"vorodb/indexes/space"
	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/pages"
)

const partTag = "vector index part, format 1"

// noSlot stands for a row that is in no cluster.
const noSlot = math.MaxUint32

// Part is an immutable index over some rows. Its header is held in memory. In a cluster index the body is
//
//	for each cluster  its entries' codes, stage by stage and block by block, or their vectors; then its members
//	slots             for each row in order of id, the slot of its entry (32 bits)
//	nodes             for each node of the indexing tree, the slots of its entries (32 bits)
//
// An entry is a distinct vector. Within a cluster entries are in order of distance from the centre, and a slot
// is an entry's place when the blocks of all clusters are laid end to end.
type Part struct {
	count       int
	first, last uint64
	rows, nulls rowset.Set // all that the part covers, and those without a vector
	aside       []uint64   // rows that have no point, so that every search offers them
	zeros       []uint64   // rows whose cosine distance is always NaN

	clusters         []cluster
	shells           []float32  // for each block, the greatest distance of an entry from its centre
	supports         points.Set // see planeBounds; a part too small to be worth it has none
	boxes            points.Set // for each cluster, its least coordinates and then its greatest
	nodeEnds         []uint32   // where the slots of each node end
	slotsAt, nodesAt int64      // in the body
	extent           space.Extent
	grid             grid // only in a VA-File

	model       *Model
	file        *pages.File
	body        int64
	calibration calibration
}

// cluster is a part's record of one cluster.
type cluster struct {
	offset        int64 // in the body
	entries, rows uint32
	firstBlock    uint32
	support       float32 // the least distance of an entry from any plane between this centre and another
	extent        space.Extent
}

func (c *cluster) blocks() int { return (int(c.entries) + kernel.BlockRows - 1) / kernel.BlockRows }

// sizes returns the bytes that a cluster's codes or vectors take, and its members.
func (c *cluster) sizes(m *Model) (payload, members int) {
	payload = c.blocks() * kernel.BlockBytes * len(m.layout.Groups)
	if !m.coded() {
		payload = kernel.RoundUp(4*m.space.Dim*int(c.entries), 8)
	}
	if members = 8 * int(c.rows); c.rows > c.entries {
		members += 4 * int(c.entries)
	}
	return payload, members
}

// members is the row ids of a cluster entry by entry (64 bits each, ascending within an entry), and then,
// if some entry has more than one, where each entry's ids end (32 bits).
type members []byte

func (m members) of(c *cluster, entry int) []uint64 {
	rows := view[uint64](m[:8*c.rows])
	if c.rows == c.entries {
		return rows[entry : entry+1]
	}
	ends := view[uint32](m[8*c.rows:])
	if entry == 0 {
		return rows[:ends[0]]
	}
	return rows[ends[entry-1]:ends[entry]]
}

func (p *Part) fields(c *codec) {
	field(c, &p.count)
	field(c, &p.first)
	field(c, &p.last)
	c.rowSet(&p.rows)
	c.rowSet(&p.nulls)
	list(c, &p.aside)
	list(c, &p.zeros)
	list(c, &p.clusters)
	list(c, &p.shells)
	c.points(&p.supports)
	c.points(&p.boxes)
	list(c, &p.nodeEnds)
	field(c, &p.slotsAt)
	field(c, &p.nodesAt)
	field(c, &p.extent)
	p.grid.fields(c)
}

// Open reads the header of a part that m built. It keeps file, but takes no reference of its own.
func (m *Model) Open(file *pages.File) (p *Part, err error) {
	p = &Part{model: m, file: file}
	if p.body, err = readHeader(file, partTag, p.fields); err != nil {
		return nil, err
	}
	return p, nil
}

// File returns the part's file. The caller owns the one reference to it.
func (p *Part) File() *pages.File { return p.file }

// Len returns the number of rows that the part covers, NULLs included.
func (p *Part) Len() int { return p.count }

// Span returns the least and the greatest row id that the part covers.
func (p *Part) Span() (first, last uint64) { return p.first, p.last }

// Nulls returns the part's rows that have no vector, which no search yields. The caller must not change the set.
func (p *Part) Nulls() *rowset.Set { return &p.nulls }
