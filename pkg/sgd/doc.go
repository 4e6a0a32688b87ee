// Package sgd is the mathematics of Freshet: losses, models and optimizers for
// mini-batch gradient descent with stale gradients. It does no I/O and reads no clock.
//
// To learn in one process, start with a [Learner]. The rest of the package is
// what it is made of, for learning in batches and across machines.
//
// Learning has two sides. A [Table] holds weights and their history. A [Model]
// holds nothing but scratch space, and turns a [Batch] and the [Params] pulled
// from tables into a [Gradient]:
//
//	table.Pull(&params, &marks, keys, shape)
//	model.Gradient(&gradient, &metrics, &batch, &params)
//	table.Step(&gradient, &marks)
//
// Any number of pulls may be outstanding, and their steps may come in any order.
//
// For rows that are all in memory, a [Solver] finds the minimum itself.
//
// The structs that travel between a table and a model may gain fields, so name
// the fields in a literal.
package sgd
