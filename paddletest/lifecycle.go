package paddletest

// changeable puts the checks that all of a subscription's actions share before one of them.
func changeable(action func(*call, object) error) func(*call, object) error {
	return func(c *call, sub object) error {
		if hasStatus(sub, "canceled") {
			return refuse(400, "subscription_is_canceled_action_invalid", "the subscription is canceled")
		}
		if c.locked[str(sub["id"])] {
			return lockedForRenewal()
		}
		return action(c, sub)
	}
}

func (c *call) cancel(sub object) error {
	if c.body["effective_from"] == "immediately" || hasStatus(sub, "paused") {
		c.cancelNow(sub)
		return nil
	}
	return c.stopAtPeriodEnd(sub, "cancel", nil)
}

func (c *call) cancelNow(sub object) {
	sub["canceled_at"] = stamp(c.now)
	setPeriod(sub, "canceled", nil)
	c.save(sub, "updated", "canceled")
}

func (c *call) pause(sub object) error {
	switch {
	case hasStatus(sub, "past_due"):
		return pastDue()
	case hasStatus(sub, "paused"):
		return notActive(sub)
	case hasStatus(sub, "trialing"):
		return refuse(400, "subscription_cannot_be_paused", "a subscription cannot be paused during its trial")
	case c.body["effective_from"] != "immediately":
		return c.stopAtPeriodEnd(sub, "pause", utc(c.body["resume_at"]))
	case scheduledAction(sub) == "cancel":
		return pendingChange(sub)
	}
	c.pauseNow(sub, utc(c.body["resume_at"]))
	return nil
}

func (c *call) pauseNow(sub object, resumeAt any) {
	sub["paused_at"] = stamp(c.now)
	setPeriod(sub, "paused", nil)
	if resumeAt != nil {
		schedule(sub, change("resume", resumeAt, nil))
	}
	c.save(sub, "updated", "paused")
}

func (c *call) stopAtPeriodEnd(sub object, action string, resumeAt any) error {
	if sub["scheduled_change"] != nil {
		return pendingChange(sub)
	}
	schedule(sub, change(action, sub["next_billed_at"], resumeAt))
	c.save(sub, "updated")
	return nil
}

func (c *call) resume(sub object) error {
	at := utc(c.body["effective_from"])
	switch {
	case scheduledAction(sub) == "cancel":
		return pendingChange(sub)
	case scheduledAction(sub) == "pause" && at != nil:
		schedule(sub, change("pause", obj(sub["scheduled_change"])["effective_at"], at))
	case !hasStatus(sub, "paused"):
		return refuse(400, "subscription_must_be_paused", "the subscription is %s, not paused", sub["status"])
	case at != nil:
		schedule(sub, change("resume", at, nil))
	default:
		c.startPeriod(sub)
		if c.body["on_resume"] != "continue_existing_billing_period" {
			c.bill(sub, "subscription_update", arr(sub["items"]))
		}
		c.save(sub, "resumed")
	}
	c.save(sub, "updated")
	return nil
}

func (c *call) activate(sub object) error {
	if !hasStatus(sub, "trialing") {
		return refuse(400, "subscription_cannot_activate", "the subscription is %s, not trialing", sub["status"])
	}
	if sub["scheduled_change"] != nil {
		return pendingChange(sub)
	}
	c.startPeriod(sub)
	c.billPeriod(sub, "updated", "activated")
	return nil
}

// renew does what Paddle does when a period ends or a scheduled change falls due.
func (c *call) renew(sub object) error {
	switch action := scheduledAction(sub); {
	case action == "cancel":
		c.cancelNow(sub)
	case action == "pause":
		c.pauseNow(sub, obj(sub["scheduled_change"])["resume_at"])
	case action == "resume":
		c.startPeriod(sub)
		c.billPeriod(sub, "updated", "resumed")
	case hasStatus(sub, "paused", "canceled"):
		return notActive(sub)
	default:
		next := period(instant(sub["next_billed_at"]), sub["billing_cycle"])
		c.startPeriod(sub)
		setPeriod(sub, "active", next)
		c.billPeriod(sub, "updated")
	}
	delete(c.locked, str(sub["id"]))
	return nil
}

func (c *call) billPeriod(sub object, events ...string) {
	c.bill(sub, "subscription_recurring", c.nextItems(sub))
	delete(c.deferred, str(sub["id"]))
	c.save(sub, events...)
}

func change(action string, effectiveAt, resumeAt any) object {
	return object{"action": action, "effective_at": effectiveAt, "resume_at": resumeAt}
}

// utc respells a time as Paddle does. Anything else is null.
func utc(v any) any {
	if t := instant(v); !t.IsZero() {
		return stamp(t)
	}
	return nil
}

func lockedForRenewal() *refusal {
	return refuse(409, "subscription_locked_renewal", "the subscription is about to renew")
}

func pastDue() *refusal {
	return refuse(400, "subscription_update_when_past_due", "the subscription is past due")
}

func notActive(sub object) *refusal {
	return refuse(400, "subscription_not_active", "the subscription is %s", sub["status"])
}

func pendingChange(sub object) *refusal {
	return refuse(400, "subscription_locked_pending_changes", "a %s is scheduled", scheduledAction(sub))
}
