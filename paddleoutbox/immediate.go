package paddleoutbox

import (
	"context"
	"encoding/json"
	"time"
)

const immediateTimeout = 30 * time.Second

// Do sends a call to Paddle now, once, and returns the entity in the reply, or nil
// for a delete. It gives up after 30 seconds unless ctx has a deadline.
//
// There is no row, so there is no retry, look-up, order, [Ref] or rate limit. An
// answer that is not a success gives an [*Error]. If the error is
// [ErrUnknownOutcome], sending the call again can refund or charge twice: queue
// the calls that move money.
func (p *Paddle) Do(ctx context.Context, call Call) (json.RawMessage, error) {
	name, payload, err := encodeCall(call)
	if err != nil {
		return nil, err
	}
	if _, has := ctx.Deadline(); !has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, immediateTimeout)
		defer cancel()
	}
	result, err := p.client.Call(ctx, name, payload)
	if err != nil {
		return nil, explainReply(err, p.client.Secrets())
	}
	return result, nil
}
