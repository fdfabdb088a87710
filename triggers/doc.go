// Package triggers decides what should run, and answers the questions that
// span triggers, runs and versions.
//
// A [Binding] is one trigger as of one position of the log. It says which
// partitions are ready, what they read, and what a backfill would do. A
// [Consumer] evaluates each event for the triggers that it concerns, and hands
// the resulting [Decision] values to whoever records them. A [Reader] says what
// a run reads, what is stale, and what came from what. Nothing here writes.
//
// An event is always evaluated as of its own position, and a run's id follows
// from its cause, so evaluating an event again after a crash gives the same
// runs. A run stores only its partitions and position. Its inputs are read from
// the index again as of that position.
package triggers
