package paddletest

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"time"
)

// Complete has the customer pay a ready, billed or past_due transaction. If it has recurring
// items, its subscription_id then names a subscription with its custom_data.
// Like the other controls, it makes events but no entry in the ledger.
func (s *Server) Complete(transactionID string) error {
	return s.change("txn", transactionID, func(c *call, txn object) error {
		if !hasStatus(txn, "ready", "billed", "past_due") {
			return fmt.Errorf("transaction %s is %s, so it cannot be paid", transactionID, txn["status"])
		}
		c.issue(txn, "completed")
		c.save(txn, "completed")
		return nil
	})
}

// ApproveRefunds approves every pending refund and returns their number.
func (s *Server) ApproveRefunds() (n int) {
	_ = s.atomically(func(c *call) error {
		for _, r := range c.store.where("adj", "status", "pending_approval") {
			adj := r.object()
			adj["status"] = "approved"
			c.save(adj, "updated")
			n++
		}
		return nil
	})
	return n
}

// Renew ends a subscription's period and its lock. A scheduled change takes effect; without
// one, the next period is billed, with any deferred charges. The clock alone renews nothing.
func (s *Server) Renew(subscriptionID string) error {
	return s.change("sub", subscriptionID, (*call).renew)
}

// LockForRenewal refuses writes to a subscription with subscription_locked_renewal, until
// [Server.Renew] or [Server.Unlock].
func (s *Server) LockForRenewal(subscriptionID string) error { return s.setLock(subscriptionID, true) }

// Unlock ends a subscription's lock without renewing it.
func (s *Server) Unlock(subscriptionID string) error { return s.setLock(subscriptionID, false) }

func (s *Server) setLock(id string, locked bool) error {
	return s.change("sub", id, func(c *call, _ object) error {
		c.locked[id] = locked
		return nil
	})
}

func (s *Server) change(prefix, id string, apply func(*call, object) error) error {
	return s.atomically(func(c *call) error {
		o, err := c.load(prefix, id)
		if err != nil {
			return err
		}
		return apply(c, o)
	})
}

// Sign returns the Paddle-Signature header for a webhook body sent at that time.
func Sign(secret string, at time.Time, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d:%s", at.Unix(), body)
	return fmt.Sprintf("ts=%d;h1=%x", at.Unix(), mac.Sum(nil))
}
