// Package shard divides a model among parameter servers and a stream among
// workers, and is the state machine of one part of a model.
//
// A [Shard] keeps, beside its weights, a cursor into each partition of the
// stream. It applies a push only if the push starts at that cursor, and saves
// both together, so every row counts once however messages are lost, repeated
// or reordered, and whichever snapshot it restarts from. It does no I/O and
// reads no clock.
//
// A worker's side of the exchange is one [Request] to each shard for each batch,
// as in the example. To use a running cluster, see package client instead.
package shard
