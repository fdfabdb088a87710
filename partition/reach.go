package partition

// Reach returns a filter that takes every output partition that could read one
// input partition, whatever the time and whichever keys are members.
func (e *Edge) Reach(input Key) Filter {
	f := make(Filter, len(e.out.def.dims))
	for _, l := range e.links {
		f[l.out] = l.rule.outputs(input[l.in])
	}
	return f
}

// Takes reports whether the input's where and the mapping leave room for one of its partitions.
func (e *Edge) Takes(input Key) bool { return e.in.takes(input) }

// FollowsClock reports whether an output's inputs may grow as time passes.
func (e *Edge) FollowsClock() bool {
	for i, dim := range e.in.def.dims {
		if dim.time != nil && e.in.horizons[i] != untilAsked {
			return true
		}
	}
	return false
}
