package bind

import (
	"strconv"
	"strings"
)

// suggest adds to the error for an unknown column the one or two columns that are spelled most like it.
func (b *Binder) suggest(err failure, qualifier, name string) failure {
	const maxEdits, maxSuggested = 3, 2
	best, found := maxEdits, []string(nil)
	for s := b.scope; s != nil; s = s.parent {
		for _, rel := range s.all {
			for _, c := range rel.columns {
				edits := editDistance(c.name, name)
				if edits > len(name)/2 || rel.name == "" {
					continue
				}
				if qualifier != "" {
					edits += editDistance(rel.name, qualifier)
				}
				if edits == 0 {
					return err.WithDetail(`There is a column named "%s" in table "%s", but it cannot be referenced from this part of the query.`, name, rel.name)
				}
				if edits < best {
					best, found = edits, nil
				}
				if edits == best {
					found = append(found, "the column "+strconv.Quote(rel.name+"."+c.name))
				}
			}
		}
	}
	if len(found) > 0 && len(found) <= maxSuggested {
		return err.WithHint("Perhaps you meant to reference %s.", strings.Join(found, " or "))
	}
	return err
}

// editDistance counts the bytes to insert, delete or replace that turn one name into another.
func editDistance(from, to string) int {
	row := make([]int, len(to)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(from) {
		diagonal := row[0]
		row[0]++
		for j := range len(to) {
			if from[i] != to[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(to)]
}
