package paddle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/literelay/literelay/internal/paddle/operation"
	"github.com/literelay/literelay/internal/retry"
)

func idOf(entity string) string { return gjson.Get(entity, "id").Str }

// afterRefusal decides whether a refusal means "already done". No code proves
// that, so it reads the entity.
func (s *sending) afterRefusal(refusal error) (f finding, err error) {
	maybeDone := slices.Contains(s.MaybeDone, codeOf(refusal))
	switch {
	case maybeDone && s.Makes:
		f, err = s.readDuplicate(refusal)
	case maybeDone && s.Look == operation.ByGoal:
		f, err = s.confirmGoal(refusal)
	case s.inDoubt && s.Risky():
		// The earlier send may have landed after the look-up, and be why this one failed.
		f, err = s.look()
	}
	if f.found {
		return f, nil
	}
	if why := retry.Classify(err); err != nil && (why.Kind != retry.Refused || errors.Is(err, refusal)) {
		why.Doubt = false
		return f, &why
	}
	return f, s.explainNotFound(refusal)
}

// readDuplicate reads the entity that a create collided with.
func (s *sending) readDuplicate(refusal error) (finding, error) {
	e, _ := errors.AsType[*Error](refusal)
	kind, id := operation.Entity(s.Name), anyID.FindString(e.Detail)
	if operation.CheckID(kind+"_id", id) != nil {
		return s.look()
	}
	reply, err := s.get(s.Fill(s.Path) + "/" + id)
	if codeOf(err) == "not_found" { // Paddle has just named it
		return finding{}, retry.As(retry.Transient, fmt.Errorf("%w; reading it gave not_found", refusal))
	}
	if err != nil {
		return finding{}, err
	}
	if s.Marker.TokenOf(reply.Data) == s.token || kind == "customer" && s.client.cfg.AdoptCustomers {
		return finding{found: true, result: reply.Data.Raw}, nil
	}
	advice := fmt.Sprintf("%s exists, and this row did not make it", id)
	if kind == "customer" {
		advice += fmt.Sprintf(". If it is this person's, run `literelay retry --id %d --delivered --paddle-id %s`; "+
			"if all your emails are verified, use --adopt-customers", s.attempt.ID, id)
	}
	return finding{}, fmt.Errorf("%w; %s", refusal, advice)
}

func (s *sending) confirmGoal(refusal error) (finding, error) {
	reply, err := s.get(s.entityPath())
	if err != nil {
		return finding{}, err
	}
	if s.reached(reply.Data) && (s.inDoubt || s.Goal != operation.Revised) {
		return finding{found: true, result: reply.Data.Raw}, nil
	}
	if action := reply.Data.Get("scheduled_change.action").Str; action != "" && action != "resume" {
		return finding{}, fmt.Errorf(`%w; a %s is scheduled. To remove it, enqueue subscription.update with {"subscription_id":%q,"scheduled_change":null}`,
			refusal, action, s.IDs[s.Own])
	}
	return finding{}, nil
}
