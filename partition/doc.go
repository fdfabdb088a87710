// Package partition describes how a data set is divided, and how the divisions
// of two data sets relate. It does no I/O and never reads a clock, so it is
// usable without a ledger.
//
// A [Schema] names the keys of a data set and gives each a dimension: text, a
// list, a set that changes, or a grid of time windows. [Compile] turns it into
// a [Definition], which
//
//   - reads what a producer wrote into a canonical [Key] ([Definition.Resolve]),
//   - reads a [Selection] into a [Filter] ([Definition.Select]), and
//   - gives the partitions that should exist as a lazy [Space] ([Definition.Defined]).
//
// An [Edge] joins two definitions by a [Mapping], and answers in both
// directions: what an output partition reads, and which outputs read an input.
//
// A [Member] of a list or a set may be expected only over some [Spans] of time.
// Time zones follow the [Zones] that a definition is compiled with.
//
// What a definition cannot know by itself (the time, the members of a set) it
// asks of a [World].
package partition
