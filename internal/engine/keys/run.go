// Package keys holds the entries of ordered indexes: sorted runs, and a cursor that merges them.
//
// A run covers a stretch of row ids, which it counts from the stretch's start, so it is valid wherever a commit
// puts its rows. It is a tree in memory while it grows, and then a segment file of four columns:
// the keys in order, their rows, a Bloom filter, and every 64th key.
//
// No key is empty or a prefix of another. A run that is not being changed may be read concurrently.
package keys

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"

	"vorodb/internal/engine/segment"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/pages"
)

// Entry is a row under its key.
type Entry struct {
	Key string
	Row uint64
}

// Compare orders entries by key and then by row.
func Compare(a, b Entry) int {
	if c := strings.Compare(a.Key, b.Key); c != 0 {
		return c
	}
	return cmp.Compare(a.Row, b.Row)
}

const (
	keyColumn = iota
	rowColumn
	filterColumn
	fenceColumn

	fenceGap    = 64 // keys from one fence to the next
	keysPerWord = 4  // of the filter, which then lets about one absent key in 200 through
)

// Run is a sorted set of entries.
type Run struct {
	first, last string // no key lies outside

	file *segment.File

	tree  *btree.BTreeG[Entry]
	byRow []string // "" for a row with no entry
	// filter is nil while keys come in order. Clones share it: bits for keys that one lacks do no harm.
	filter []atomic.Uint64
}

// NewRun returns an empty run in memory.
func NewRun() *Run {
	less := func(a, b Entry) bool { return Compare(a, b) < 0 }
	return &Run{tree: btree.NewBTreeGOptions(less, btree.Options{Degree: 16, NoLocks: true})}
}

// Clone returns a copy of a run in memory, in constant time. Only one of the two may Add, unless the other is Forked.
func (r *Run) Clone() *Run {
	c := *r
	c.tree = r.tree.Copy()
	return &c
}

// Fork lets a clone Add without disturbing its relatives.
func (r *Run) Fork() { r.byRow = slices.Clip(r.byRow) }

// Add enters a row that is above all in the run.
func (r *Run) Add(e Entry) {
	r.byRow = append(append(r.byRow, make([]string, int(e.Row)-len(r.byRow))...), e.Key)
	if r.first == "" || e.Key < r.first {
		r.first = e.Key
	}
	inOrder := e.Key >= r.last
	if inOrder {
		r.last = e.Key
		r.tree.Load(e)
	} else {
		r.tree.Set(e)
	}
	if !inOrder || r.filter != nil {
		r.addToFilter(e.Key)
	}
}

// addToFilter enters the newest key, or all of them in a larger filter.
func (r *Run) addToFilter(newest string) {
	keys := []string{newest}
	if len(r.byRow) > keysPerWord*len(r.filter) {
		keys, r.filter = r.byRow, make([]atomic.Uint64, 2*len(r.byRow)/keysPerWord+1)
	}
	for _, key := range keys {
		word, bits := filterBits(key, len(r.filter))
		r.filter[word].Or(bits)
	}
}

// Key returns the key that a row was added with, or "".
func (r *Run) Key(row uint64) string {
	if row < uint64(len(r.byRow)) {
		return r.byRow[row]
	}
	return ""
}

// Remove takes a row's entry, if it has one, out of a run in memory.
func (r *Run) Remove(row uint64) { r.tree.Delete(Entry{r.Key(row), row}) }

// Len returns the number of entries.
func (r *Run) Len() int {
	if r.file == nil {
		return r.tree.Len()
	}
	return r.file.Columns[keyColumn].Len
}

// filterBits returns the word of a filter that stands for the key, and its bits there.
func filterBits(key string, words int) (word int, bits uint64) {
	h := xxhash.Sum64String(key)
	for shift := 0; shift < 30; shift += 6 {
		bits |= 1 << (h >> shift & 63)
	}
	return int(h >> 32 * uint64(words) >> 32), bits
}

// mayHold reports whether the run could have a key within b.
func (r *Run) mayHold(counter *pages.Counter, b *Bounds) (bool, error) {
	if r.last < b.Low || r.last == "" || b.above(r.first) {
		return false, nil
	}
	if !b.Exact || r.file == nil && r.filter == nil {
		return true, nil
	}
	if r.file == nil {
		word, bits := filterBits(b.Low, len(r.filter))
		return r.filter[word].Load()&bits == bits, nil
	}
	filter := r.file.Columns[filterColumn]
	word, bits := filterBits(b.Low, filter.Len)
	v, err := filter.Value(counter, word)
	return uint64(v.Int())&bits == bits, err
}

// search returns the position in a file of the first key that is at least key.
func (r *Run) search(counter *pages.Counter, key string) (position int, err error) {
	within := func(column *segment.Column, lo, hi int) int {
		return lo + sort.Search(hi-lo, func(i int) bool {
			v, failure := column.Value(counter, lo+i)
			if failure != nil {
				err = failure
			}
			return v.Text() >= key
		})
	}
	keys, fences := r.file.Columns[keyColumn], r.file.Columns[fenceColumn]
	fence := within(fences, 0, fences.Len)
	position = within(keys, max(fence-1, 0)*fenceGap, min(fence*fenceGap, keys.Len))
	return position, err
}

// Open reads a run that a Writer made.
func Open(file *segment.File) (*Run, error) {
	c := file.Columns
	if len(c) != fenceColumn+1 || c[keyColumn].Len == 0 || c[rowColumn].Len != c[keyColumn].Len ||
		c[filterColumn].Len == 0 || c[fenceColumn].Len != (c[keyColumn].Len+fenceGap-1)/fenceGap {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "file %q is not a run of keys", file.ID())
	}
	first, err := c[fenceColumn].Value(nil, 0)
	if err != nil {
		return nil, err
	}
	last, err := c[keyColumn].Value(nil, c[keyColumn].Len-1)
	return &Run{file: file, first: first.Clone().Text(), last: last.Clone().Text()}, err
}

// Writer writes a run to a file.
type Writer struct {
	*segment.Writer
	keys, rows *segment.Builder
	filter     []uint64
	fences     []types.Value
	count      int
}

// NewWriter starts a run of at most about n entries. The caller must Finish or Abort it.
func NewWriter(store *pages.Store, n int) *Writer {
	w := segment.NewWriter(store)
	return &Writer{Writer: w, keys: w.Column(false), rows: w.Column(true), filter: make([]uint64, n/keysPerWord+1)}
}

// Add appends an entry, which must sort after those before.
func (w *Writer) Add(e Entry) {
	key := types.String(e.Key)
	w.keys.Add(key)
	w.rows.Add(types.Int(int64(e.Row)))
	word, bits := filterBits(e.Key, len(w.filter))
	w.filter[word] |= bits
	if w.count%fenceGap == 0 {
		w.fences = append(w.fences, key.Clone())
	}
	w.count++
}

// Finish makes the file durable. If there was no entry it returns nil, and leaves no file.
func (w *Writer) Finish() (*segment.File, error) {
	if w.count == 0 {
		w.Abort()
		return nil, nil
	}
	filter, fences := w.Column(true), w.Column(false)
	for _, word := range w.filter {
		filter.Add(types.Int(int64(word)))
	}
	for _, key := range w.fences {
		fences.Add(key)
	}
	return w.Writer.Finish()
}
