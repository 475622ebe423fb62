package parse

// Footprint estimates, before a query is parsed, the bytes that its trees, plans and operators will take.
func Footprint(query string) int64 {
	const bytesPerToken, shortQuery = 200, 16 << 10
	if len(query) <= shortQuery { // not worth reading twice
		return int64(len(query)) * bytesPerToken / 4
	}
	g := guard{query: query}
	for g.pos < len(query) {
		if _, err := g.next(); err != nil {
			break // and so will parsing
		}
	}
	return int64(g.tokens)*bytesPerToken + 2*int64(len(query))
}
