package events

// NewRequest returns an empty request of a kind, which must be one of [RequestKinds].
func (k Kind) NewRequest() Request {
	request, _ := k.Info().parse([]byte("{}")) // Parsing validates nothing, so this cannot fail.
	return request
}
