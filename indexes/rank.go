package indexes

import (
	"math"
	"math/bits"
)

// ranked is an item and a float32 key, packed so that integer order is the order of keys.
type ranked uint64

func rank(key float32, item int) ranked {
	word := math.Float32bits(key)
	return ranked(word^(uint32(int32(word)>>31)|1<<31))<<32 | ranked(uint32(item))
}

func (r ranked) item() int { return int(uint32(r)) }

func (r ranked) key() float32 {
	word := uint32(r >> 32)
	return math.Float32frombits(word ^ (uint32(int32(^word)>>31) | 1<<31))
}

// rankHeap yields items in order of key, for when few of many are wanted.
type rankHeap []ranked

func (h rankHeap) init() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i, h[i])
	}
}

// below reports whether some key is less than limit.
func (h rankHeap) below(limit float32) bool { return len(h) > 0 && h[0].key() < limit }

func (h *rankHeap) pop() ranked {
	least, last := (*h)[0], (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; len(*h) > 0 {
		h.sink(0, last)
	}
	return least
}

func (h rankHeap) sink(i int, r ranked) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) {
			_, right := bits.Sub64(uint64(h[child+1]), uint64(h[child]), 0) // a branch here would be unpredictable
			child += int(right)
		}
		if r < h[child] {
			break
		}
		h[i] = h[child]
	}
	h[i] = r
}
