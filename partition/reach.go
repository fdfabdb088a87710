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

// Series returns the values of an output partition that decide what it reads
// within one window of the input's first key. Outputs that have the same values
// read the same partitions of any such window that both of them read.
func (e *Edge) Series(output Key) (values Key) {
	for _, l := range e.links {
		if dims := e.in.def.dims; l.in > 0 || !dims[0].IsTime() || len(dims) > 1 && dims[1].IsTime() {
			values = append(values, output[l.out])
		}
	}
	return values
}

// Gathers reports whether a key of the input is paired with no key of the output.
func (e *Edge) Gathers(inputKey int) bool { return e.freeInput(inputKey) }
