package shard

import (
	"cmp"
	"slices"
)

// A Position is a place between two rows of a partition: before the given row of
// the message with the given sequence number. The end of a message is always
// written as row 0 of the next, and a partition begins at {1, 0}.
type Position struct {
	Seq uint64
	Row uint32
}

// Compare returns -1, 0 or +1 as p is before, at or after q.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Seq, q.Seq), cmp.Compare(p.Row, q.Row))
}

// A Mark says how much of one producer's source a partition has carried. The
// log's own deduplication forgets within minutes; marks last as long as weights.
type Mark struct {
	Source uint64
	End    int64  // bytes
	Sum    uint32 // their CRC-32C
}

// A Cursor is how far a shard has learned a partition.
type Cursor struct {
	Position
	Marks []Mark // as of the start of message Seq; the latest to move is last
}

// maxMarks is how many sources a cursor remembers.
const maxMarks = 1024

// Mark returns a source's mark, if the cursor remembers one.
func (c *Cursor) Mark(source uint64) (Mark, bool) {
	for _, m := range slices.Backward(c.Marks) {
		if m.Source == source {
			return m, true
		}
	}
	return Mark{Source: source}, false
}

// SetMark moves a source's mark.
func (c *Cursor) SetMark(m Mark) {
	c.Marks = append(slices.DeleteFunc(c.Marks, func(old Mark) bool { return old.Source == m.Source }), m)
	if len(c.Marks) > maxMarks {
		c.Marks = slices.Delete(c.Marks, 0, 1)
	}
}

func cloneCursors(cursors []Cursor) []Cursor {
	cursors = slices.Clone(cursors)
	for i := range cursors {
		cursors[i].Marks = slices.Clone(cursors[i].Marks)
	}
	return cursors
}
