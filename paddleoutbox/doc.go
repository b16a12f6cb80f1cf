// Package paddleoutbox is Paddle Billing for an outbox: typed calls, the route
// that delivers them, and the events that come back.
//
// Each call is a struct, such as [CustomerCreate] or [AdjustmentRefund], and goes
// one of three ways:
//
//   - [Queue.Enqueue] writes it in the caller's transaction.
//   - [Queue.EnqueueAlone] writes it in a transaction of its own.
//   - [Paddle.Do] sends it at once, with no row and no second try.
//
// A relay with [Paddle.Route] delivers queued calls, and looks each one up after
// a lost answer so that it takes effect once. [Queue.Wait] and an outbox.Hook
// bring the result back.
package paddleoutbox
