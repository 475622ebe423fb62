package catalog

import (
	"cmp"
	"hash/maphash"
	"strings"
)

// key orders the tree so that the objects of one class and parent are neighbours.
type key struct {
	class  Class
	parent OID
	oid    OID
	name   string
}

func (k *key) compareGroup(class Class, parent OID) int {
	if k.class != class {
		return cmp.Compare(k.class, class)
	}
	return cmp.Compare(k.parent, parent)
}

func (k *key) compare(o *key) int {
	if c := k.compareGroup(o.class, o.parent); c != 0 {
		return c
	}
	if k.oid != o.oid {
		return cmp.Compare(k.oid, o.oid)
	}
	return strings.Compare(k.name, o.name)
}

// node is a persistent treap: a change copies one path and shares the rest. Nil is the empty tree.
// A copy-on-write B-tree would not do, because cloning one writes to the original.
type node struct {
	key         key
	priority    uint64
	object      Object
	left, right *node
}

var prioritySeed = maphash.MakeSeed()

func (n *node) with(left, right *node) *node { return &node{n.key, n.priority, n.object, left, right} }

func (n *node) get(k key) Object {
	for n != nil {
		switch c := k.compare(&n.key); {
		case c < 0:
			n = n.left
		case c > 0:
			n = n.right
		default:
			return n.object
		}
	}
	return nil
}

func (n *node) put(k key, o Object) *node {
	if n == nil {
		return &node{key: k, priority: maphash.Comparable(prioritySeed, k), object: o}
	}
	switch c := k.compare(&n.key); {
	case c < 0:
		left := n.left.put(k, o)
		if left.priority > n.priority {
			return left.with(left.left, n.with(left.right, n.right))
		}
		return n.with(left, n.right)
	case c > 0:
		right := n.right.put(k, o)
		if right.priority > n.priority {
			return right.with(n.with(n.left, right.left), right.right)
		}
		return n.with(n.left, right)
	}
	return &node{k, n.priority, o, n.left, n.right}
}

// delete removes a key that is present.
func (n *node) delete(k key) *node {
	switch c := k.compare(&n.key); {
	case c < 0:
		return n.with(n.left.delete(k), n.right)
	case c > 0:
		return n.with(n.left, n.right.delete(k))
	}
	return join(n.left, n.right)
}

func join(left, right *node) *node {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case left.priority > right.priority:
		return left.with(left.left, join(left.right, right))
	}
	return right.with(join(left, right.left), right.right)
}

// each yields one group in order, and reports whether yield wants more.
func (n *node) each(class Class, parent OID, yield func(Object) bool) bool {
	if n == nil {
		return true
	}
	switch c := n.key.compareGroup(class, parent); {
	case c < 0:
		return n.right.each(class, parent, yield)
	case c > 0:
		return n.left.each(class, parent, yield)
	}
	return n.left.each(class, parent, yield) && yield(n.object) && n.right.each(class, parent, yield)
}
